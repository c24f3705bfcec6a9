"""Differentiable operations on the rows of a pyramid's level. None reads a value back, so CUDA graphs can hold them."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from scanpaint.sparse import kernels
from scanpaint.sparse.kernels import padded


def _gathered(rows: Tensor, index: Tensor) -> Tensor:
    """`rows[index]`. On a GPU, a row must be a multiple of 16 bytes."""
    if not rows.is_cuda:
        return rows.index_select(0, index.flatten()).view(*index.shape, -1)
    # index_select spends a whole thread block on each row, however short. `take` spends a thread on each 16 bytes.
    words = rows.contiguous().view(torch.complex128)
    places = torch.arange(words.shape[1], device=rows.device).add(index[..., None], alpha=words.shape[1])
    return words.take(places).view(rows.dtype)


class _TakeRows(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, index: Tensor) -> Tensor:
        ctx.save_for_backward(index)
        ctx.shape = rows.shape
        return _gathered(rows, index)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:  # type: ignore[override]
        (index,) = ctx.saved_tensors
        total = gradient.new_zeros(ctx.shape, dtype=torch.float32)
        return total.index_add_(0, index.flatten(), gradient.reshape(-1, ctx.shape[1]).float()), None


class _Convolution(torch.autograd.Function):
    """Being neighbours is symmetric, so the gradient is a gather too, with the offsets reversed."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, kernel: Tensor, neighbours: Tensor) -> Tensor:
        around = _gathered(rows, neighbours).flatten(1)
        ctx.save_for_backward(around, kernel, neighbours)
        return around @ kernel.flatten(0, 1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:  # type: ignore[override]
        around, kernel, neighbours = ctx.saved_tensors
        # Multiplied before it is gathered, while it is wide, to move less memory.
        given = (gradient @ kernel.flatten(0, 1).T).view(-1, kernel.shape[1])
        of_rows = _gathered(given, neighbours * 27 + torch.arange(26, -1, -1, device=given.device)).sum(1)
        return of_rows, (around.T @ gradient).view_as(kernel), None


class _CompiledConvolution(torch.autograd.Function):
    """`_Convolution` on a CPU, in float32."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, kernel: Tensor, neighbours: Tensor) -> Tensor:
        ctx.save_for_backward(rows, kernel, neighbours)
        return _convolved(rows, kernel, neighbours)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:  # type: ignore[override]
        rows, kernel, neighbours = ctx.saved_tensors
        of_kernel = kernels.kernel_gradient(rows.detach().numpy(), padded(gradient), neighbours.numpy())
        of_rows = _convolved(gradient, kernel.flip(0).transpose(1, 2), neighbours)
        return of_rows, torch.from_numpy(of_kernel[..., : kernel.shape[2]]), None


def _convolved(rows: Tensor, kernel: Tensor, neighbours: Tensor) -> Tensor:
    out = kernels.convolve(rows.detach().contiguous().numpy(), padded(kernel), neighbours.numpy())
    return torch.from_numpy(out[:, : kernel.shape[2]])


def take_rows(rows: Tensor, index: Tensor) -> Tensor:
    return _TakeRows.apply(rows, index)


def convolve(rows: Tensor, kernel: Tensor, neighbours: Tensor) -> Tensor:
    """A submanifold convolution with a (27, inputs, outputs) kernel. EMPTY's row, and its gradient, must be 0."""
    if rows.is_cpu and rows.dtype == torch.float32 and rows.shape[1] % 4 == 0:
        return _CompiledConvolution.apply(rows, kernel, neighbours)
    return _Convolution.apply(rows, kernel.to(rows.dtype), neighbours)


def mean_of_children(rows: Tensor, parents: Tensor, count: int) -> Tensor:
    sums = rows.new_zeros(count, rows.shape[1]).index_add(0, parents, rows)
    return sums / rows.new_zeros(count).index_add_(0, parents, rows.new_ones(len(rows))).clamp_(min=1)[:, None]


def interpolate(rows: Tensor, corners: Tensor, weights: Tensor) -> Tensor:
    """Voxels' float32 rows at points, from `Pyramid.corners`."""
    if rows.requires_grad and not rows.is_cpu:  # there, embedding_bag's gradient reads values back
        return (take_rows(rows, corners) * weights[..., None]).sum(-2)
    return F.embedding_bag(corners, rows, per_sample_weights=weights, mode="sum")
