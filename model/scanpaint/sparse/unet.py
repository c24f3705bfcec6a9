"""A sparse U-Net on a voxel pyramid."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from scanpaint.runtime.threads import parallel_for
from scanpaint.sparse import kernels
from scanpaint.sparse.operations import convolve, mean_of_children, take_rows
from scanpaint.sparse.pyramid import FEATURES, Level
from scanpaint.sparse.simd import LANES

_GRAIN = 4096
"""The fewest voxels that are worth a thread."""


class Voxels(NamedTuple):
    """A `Level` as tensors. Several clouds' levels may be joined, and padded with copies of EMPTY."""

    features: Tensor
    neighbours: Tensor
    parents: Tensor

    @classmethod
    def of(cls, level: Level, device: torch.device | str = "cpu") -> "Voxels":
        return cls(*(torch.from_numpy(array).to(device) for array in level))


class _Block(nn.Module):
    """A residual bottleneck. Gathering costs more than multiplying, so only a few channels are gathered."""

    def __init__(self, width: int, gathered: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.narrow = nn.Linear(width, gathered)
        self.kernel = nn.Parameter(torch.randn(27, gathered, width) / math.sqrt(4 * gathered))
        self.mix = nn.Linear(width, width)

    def forward(self, x: Tensor, voxels: Voxels) -> Tensor:
        narrow = self.narrow(self.norm(x))
        is_occupied = voxels.features[:, :1].to(narrow.dtype)
        around = convolve(narrow * is_occupied, self.kernel, voxels.neighbours)
        return x + self.mix(F.relu(torch.addcmul(x.to(around.dtype), around, is_occupied)))

    def infer(self, x: Tensor, voxels: Voxels) -> None:
        """`forward` in place, on a CPU."""
        narrow = _linear(x, self.narrow, self.norm).mul_(voxels.features[:, :1]).numpy()
        rows, neighbours = x.numpy(), voxels.neighbours.numpy()
        weights = [kernels.padded(each) for each in (self.kernel, self.mix.weight.T, self.mix.bias)]
        parallel_for(
            lambda span: kernels.convolve_and_mix(rows[span], neighbours[span], narrow, *weights), len(x), _GRAIN
        )


def _linear(x: Tensor, layer: Any, norm: Any = None) -> Tensor:
    """`layer(norm(x))` on a CPU, `padded` with columns of zeros."""
    matrix, bias = layer.weight, torch.zeros(layer.out_features) if layer.bias is None else layer.bias
    if norm:
        matrix, bias = matrix * norm.weight, bias + (matrix * norm.bias).sum(1)
    weights = kernels.padded(matrix.T), kernels.padded(bias), norm.eps if norm else 0.0
    rows, out = x.numpy(), np.empty((len(x), weights[1].size), np.float32)
    parallel_for(lambda span: kernels.dense_layer(rows[span], *weights, out[span]), len(x), _GRAIN)
    return torch.from_numpy(out)


class SparseUNet(nn.Module):
    """A U-Net that gives each of the finest voxels some outputs. Every level also reads its own voxels' features."""

    def __init__(self, outputs: int, widths: Sequence[int], gathered: Sequence[int], depths: Sequence[int]) -> None:
        """For each level: its channels, those that are gathered, and its blocks each way."""
        super().__init__()
        if any(width % LANES for width in widths):
            raise ValueError(f"a sparse network's widths must be multiples of {LANES}")
        self.read = nn.ModuleList(nn.Linear(FEATURES, width) for width in widths)
        self.widen = nn.ModuleList(nn.Linear(a, b, bias=False) for a, b in pairwise(widths))
        self.narrow = nn.ModuleList(nn.Linear(b, a, bias=False) for a, b in pairwise(widths))
        shapes = list(zip(widths, gathered, depths, strict=True))
        self.down, self.up = (
            nn.ModuleList(nn.ModuleList(_Block(width, few) for _ in range(depth)) for width, few, depth in shapes)
            for _ in range(2)
        )
        self.out = nn.Sequential(nn.LayerNorm(widths[0]), nn.Linear(widths[0], outputs))

    @property
    def depth(self) -> int:
        """The number of levels that its pyramid must have."""
        return len(self.read)

    def forward(self, levels: Sequence[Voxels], added: Tensor | float = 0) -> Tensor:
        """(V, outputs) float32. `added` is further input: (V, widths[0])."""
        if levels[0].features.is_cpu and not torch.is_grad_enabled():
            norm, layer = self.out
            return _linear(self._infer_from_level(0, levels, added), layer, norm)[:, : len(layer.get_parameter("bias"))]
        return self.out(self._from_level(0, levels, added)).float()

    def _from_level(self, n: int, levels: Sequence[Voxels], added: Tensor | float) -> Tensor:
        voxels = levels[n]
        x = self.read[n](voxels.features).float() + added
        for block in self.down[n].children():
            x = block(x, voxels)
        if n + 1 < self.depth:
            pooled = mean_of_children(x, voxels.parents, len(levels[n + 1].features))
            x = x + take_rows(self.narrow[n](self._from_level(n + 1, levels, self.widen[n](pooled))), voxels.parents)
        for block in self.up[n].children():
            x = block(x, voxels)
        return x

    def _infer_from_level(self, n: int, levels: Sequence[Voxels], added: Tensor | float) -> Tensor:
        """`_from_level` for inference on a CPU, where a new array of the finest voxels costs as much as a layer."""
        voxels = levels[n]
        x = _linear(voxels.features, self.read[n]).add_(added)
        down, up = (cast(list[_Block], blocks[n]) for blocks in (self.down, self.up))
        for block in down:
            block.infer(x, voxels)
        if n + 1 < self.depth:
            parents = voxels.parents.numpy()
            pooled = torch.from_numpy(kernels.mean_of_children(x.numpy(), parents, len(levels[n + 1].features)))
            coarse = self._infer_from_level(n + 1, levels, _linear(pooled, self.widen[n]))
            kernels.add_parents(x.numpy(), _linear(coarse, self.narrow[n]).numpy(), parents)
        for block in up:
            block.infer(x, voxels)
        return x
