"""Image filters for (..., H, W) tensors, written as shifted sums: on a CPU, torch's pooling is several times slower."""

import torch
import torch.nn.functional as F
from torch import Tensor


def box_blur(image: Tensor, radius: int) -> Tensor:
    """The mean over a square window, of the pixels that are inside the image."""
    rows, columns = (_window_sum(image.new_ones(size), radius, -1) for size in image.shape[-2:])
    return _window_sum(_window_sum(image, radius, -1), radius, -2) / (rows[:, None] * columns)


def _window_sum(image: Tensor, radius: int, axis: int) -> Tensor:
    """Sums of 1, 2, 4... neighbours are each made from the last, and those that make up the window are added."""
    size, window = image.shape[axis], 2 * radius + 1
    run = F.pad(image, (radius, radius) if axis == -1 else (0, 0, radius, radius))
    total, covered, length = run.narrow(axis, 0, size), 1, 1
    while covered < window:
        run = run.narrow(axis, 0, run.shape[axis] - length) + run.narrow(axis, length, run.shape[axis] - length)
        length *= 2
        if window & length:
            total, covered = total + run.narrow(axis, covered, size), covered + length
    return total


def _quarters(image: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    height, width = image.shape[-2:]
    if height % 2 or width % 2:
        image = F.pad(image, (0, width % 2, 0, height % 2))
    return image[..., ::2, ::2], image[..., ::2, 1::2], image[..., 1::2, ::2], image[..., 1::2, 1::2]


def halve_by_maximum(image: Tensor) -> Tensor:
    a, b, c, d = _quarters(image)
    return torch.maximum(torch.maximum(a, b), torch.maximum(c, d))


def double(image: Tensor, like: Tensor, mode: str = "nearest") -> Tensor:
    """Back to the size of `like`, which was halved to give `image`."""
    height, width = like.shape[-2:]
    doubled = F.interpolate(image.reshape(1, -1, *image.shape[-2:]), scale_factor=2, mode=mode)
    return doubled[0, :, :height, :width].reshape(*image.shape[:-2], height, width)


def pull_push(values: Tensor, weight: Tensor) -> Tensor:
    """Fill (C, H, W) values where the (H, W) weight is below 1, from ever coarser averages."""
    if max(weight.shape) <= 2:
        return ((values * weight).sum((-1, -2), keepdim=True) / (weight.sum() + 1e-9)).expand_as(values)
    total = _halve_smoothly(torch.cat([values * weight, weight[None]]))
    coarse = pull_push(total[:-1] / (total[-1] + 1e-9), (total[-1] * 5).clamp(max=1))
    return torch.lerp(double(coarse, weight, "bilinear"), values, weight)


def _halve_smoothly(image: Tensor) -> Tensor:
    """Weights 1 2 2 1 along each axis."""
    height, width = image.shape[-2:]
    image = F.pad(image, (1, 1 + width % 2, 1, 1 + height % 2))
    image = (image[:, :-3:2] + image[:, 3::2]).add_(image[:, 1:-2:2] + image[:, 2:-1:2], alpha=2)
    return (image[..., :-3:2] + image[..., 3::2]).add_(image[..., 1:-2:2] + image[..., 2:-1:2], alpha=2).div_(36)
