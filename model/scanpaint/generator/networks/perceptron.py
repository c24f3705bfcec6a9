"""A small MLP over many samples. For inference on a CPU it is one kernel, which keeps the hidden layers in the cache.

That kernel's result for a sample does not depend on which others are with it, to the last bit.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from scanpaint.runtime.kernels import kernel
from scanpaint.runtime.threads import parallel_for
from scanpaint.sparse.simd import LANES, add_scaled, filled, load, relu, store

_TILE = 8 * LANES
"""Samples that go through the layers together."""
_OUTPUTS = 4
"""The outputs whose sums are kept in registers."""
_GRAIN = 256
"""The fewest tiles that are worth a thread."""


def perceptron(x: Tensor, layers: Sequence[tuple[Tensor, Tensor]]) -> Tensor:
    """(outputs, N) from (inputs, N), with ReLU between the layers. Each is an (outputs, inputs) matrix and a bias."""
    if not x.is_cpu or torch.is_grad_enabled():
        for depth, (matrix, bias) in enumerate(layers):
            x = torch.addmm(bias[:, None], matrix, x.relu() if depth else x)
        return x.float()
    widths = np.array([len(x), *(len(bias) for _, bias in layers)])
    weights = np.zeros((len(layers), widths.max() + _OUTPUTS, widths.max() + 1), np.float32)
    for packed, (matrix, bias) in zip(weights, layers, strict=True):
        packed[: len(bias), : matrix.shape[1] + 1] = torch.column_stack([matrix, bias]).detach().float().numpy()
    inputs, out = x.detach().float().contiguous().numpy(), np.empty((widths[-1], x.shape[1]), np.float32)
    tiles = -(-x.shape[1] // _TILE)
    grain = _GRAIN if torch.get_num_threads() > 1 else tiles + 1
    parallel_for(lambda span: _run(inputs, weights, widths, span.start, span.stop, out), tiles, grain)
    return torch.from_numpy(out)


@kernel
def _run(x: np.ndarray, weights: np.ndarray, widths: np.ndarray, first: int, last: int, out: np.ndarray) -> None:
    """Each row of `weights` ends with its bias, which multiplies a row of ones."""
    before, after = np.zeros((weights.shape[1], _TILE), np.float32), np.zeros((weights.shape[1], _TILE), np.float32)
    for start in range(first * _TILE, last * _TILE, _TILE):
        count = min(_TILE, x.shape[1] - start)
        for row in range(len(x)):
            _copy(x[row, start : start + count], before[row])
        for depth in range(len(weights)):
            matrix, inputs, is_hidden = weights[depth], widths[depth], depth + 1 < len(weights)
            for n in range(_TILE):
                before[inputs, n] = 1
            for row in range(0, widths[depth + 1], _OUTPUTS):
                for column in range(0, _TILE, 2 * LANES):
                    a = b = c = d = e = f = g = h = filled(0)
                    for k in range(inputs + 1):
                        left, right = load(before, k, column), load(before, k, column + LANES)
                        a, b = add_scaled(a, matrix[row, k], left), add_scaled(b, matrix[row, k], right)
                        c, d = add_scaled(c, matrix[row + 1, k], left), add_scaled(d, matrix[row + 1, k], right)
                        e, f = add_scaled(e, matrix[row + 2, k], left), add_scaled(f, matrix[row + 2, k], right)
                        g, h = add_scaled(g, matrix[row + 3, k], left), add_scaled(h, matrix[row + 3, k], right)
                    for n, total in enumerate((a, b, c, d, e, f, g, h)):
                        store(after, row + n // 2, column + n % 2 * LANES, relu(total) if is_hidden else total)
            before, after = after, before
        for row in range(len(out)):
            _copy(before[row, :count], out[row, start:])


@kernel
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for n in range(len(source)):
        target[n] = source[n]
