"""Losses between batches of (N, 3, H, W) images in 0..1. Weights are (N, 1, H, W)."""

import torch
import torch.nn.functional as F
from torch import Tensor

from scanpaint.cloud.materials import Material
from scanpaint.datasets.labels import UNLABELLED
from scanpaint.raster.filters import box_blur

_CHROMA_WEIGHT = 2.5  # against brightness, which sun and shadow make unknowable
BUILT = Material.ROAD, Material.MARKING, Material.PAVEMENT, Material.WALL, Material.GLASS, Material.ROOF


def is_one_of(labels: Tensor, materials: tuple[Material, ...]) -> Tensor:
    return torch.stack([labels == material for material in materials]).any(0).float()


def weighted_mean(values: Tensor, weight: Tensor, least: float = 1.0) -> Tensor:
    """The mean over channels and weighted pixels. `least` pixels are added to the count, so a few cannot dominate."""
    return (values.mean(1, keepdim=True) * weight).sum() / (weight.sum() + least)


def colour_loss(pred: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    """L1 loss on the brightness and the chroma of 4×4 blocks."""
    return weighted_mean(_brightness_and_chroma(F.avg_pool2d(pred - target, 4)), F.avg_pool2d(weight, 4))


def detail_loss(pred: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    """L1 loss on high-passed log brightness, which ignores shading."""
    error = _log_brightness(pred) - _log_brightness(target)
    return weighted_mean((error - box_blur(error, 7)).abs(), weight)


def contrast_loss(pred: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    """L1 loss on the amount of fine contrast in 8×8 blocks, which asks for texture but not for its exact place."""
    a, b = (F.avg_pool2d((log - box_blur(log, 2)).abs(), 8) for log in map(_log_brightness, (pred, target)))
    return weighted_mean((a - b).abs(), F.avg_pool2d(weight, 8))


def chroma_noise_loss(pred: Tensor, radius: int = 2, weight: Tensor | float = 1) -> Tensor:
    """A penalty on changes of hue within a few pixels, which the perceptual loss encourages."""
    chroma = pred[:, ::2] - pred[:, 1:2]
    return ((chroma - box_blur(chroma, radius)).abs() * weight).mean()


def preview_loss(image: Tensor, points: Tensor, hit: Tensor) -> Tensor:
    """L1 loss between the broad colours of an image and of the points that fall on its `hit` pixels."""
    cover = F.avg_pool2d(hit, 8, 4)
    error = F.avg_pool2d((image - points) * hit, 8, 4) / (cover + 0.02)
    return weighted_mean(_brightness_and_chroma(error), cover.sqrt())


def green_loss(pred: Tensor, is_plant: Tensor, is_built: Tensor) -> Tensor:
    """A hinge loss that keeps plants green and built things not, whatever shade or overhanging leaves a photo has."""
    red, green, blue = pred.split(1, 1)
    other = red.maximum(blue)
    return weighted_mean(
        is_plant * (1.1 * other - green).relu() + is_built * (green - other).relu(), is_plant + is_built
    )


def dull_ground_loss(pred: Tensor, reflectance: Tensor, is_road: Tensor, is_pavement: Tensor) -> Tensor:
    """A hinge loss that lets paving be white only where its reflectance says so. Else every edge gets a line."""
    grey = pred.mean(1, keepdim=True)
    on_road = (grey - 0.52 - 2.5 * (reflectance - 0.36).relu()).relu()
    on_pavement = (grey - 0.6 - 2 * (reflectance - 0.6).relu()).relu()
    return weighted_mean(is_road * on_road + is_pavement * on_pavement, is_road + is_pavement)


def false_marking_loss(pred: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    """A penalty on pixels that are brighter than their surroundings, where nothing near them is in the target."""
    of_pred, of_target = (grey - box_blur(grey, 11) for grey in (pred.mean(1, True), target.mean(1, True)))
    is_plain = box_blur((of_target > 0.08).float(), 3) < 1e-4
    return weighted_mean(F.relu(of_pred - 0.04), weight * is_plain, least=1000)


def perceptual_losses(pred: list[Tensor], target: list[Tensor], weight: Tensor, standardise: bool = False) -> Tensor:
    """The cosine distance at each level of features, with each channel centred on the target's mean.

    Args:
        pred: It may hold more examples than `target`; those at the end are ignored.
        standardise: Also divide by each channel's deviation, for networks in which a few channels dominate.
    """
    distances = []
    for of_pred, of_target in zip(pred, target, strict=True):
        a, b = (features[: len(of_target)].permute(0, 2, 3, 1).float() for features in (of_pred, of_target))
        deviation, mean = torch.std_mean(b, (0, 1, 2))
        a, b = ((x - mean) / (deviation + 1e-3) if standardise else x - mean for x in (a, b))
        cosine = (a * b).sum(3) * ((a * a).sum(3) * (b * b).sum(3) + 1e-6).rsqrt()
        distances.append(weighted_mean(1 - cosine[:, None], _resized(weight[: len(b)], of_target)))
    return torch.stack(distances)


def gan_loss(logits: list[Tensor], real: bool, weight: Tensor | None = None) -> Tensor:
    """The non-saturating GAN loss for calling every patch `real` or not, averaged over several discriminators."""
    errors = (F.softplus(-patches if real else patches) for patches in logits)
    means = [error.mean() if weight is None else weighted_mean(error, _resized(weight, error)) for error in errors]
    return torch.stack(means).mean()


def segmentation_loss(logits: Tensor, labels: Tensor, weight: Tensor) -> Tensor:
    """Cross-entropy to finer, sparse labels: each block of pixels takes one from its first two rows."""
    step = labels.shape[2] // logits.shape[2]
    first, second = (labels[:, 0, start::step, start::step] for start in (0, 1))
    labels = torch.where(first == UNLABELLED, second, first)
    errors = F.cross_entropy(logits.float(), labels, ignore_index=UNLABELLED, reduction="none")
    importance = (labels != UNLABELLED) * (1.0 + (labels == Material.WALL))  # a green house is worse than a grey bush
    return weighted_mean(errors[:, None], weight * importance[:, None], least=500)


def _brightness_and_chroma(error: Tensor) -> Tensor:
    grey = error.mean(1, keepdim=True)
    return grey.abs() + _CHROMA_WEIGHT * (error - grey).abs()


def _resized(weight: Tensor, like: Tensor) -> Tensor:
    return F.adaptive_avg_pool2d(weight, (like.shape[2], like.shape[3]))


def _log_brightness(images: Tensor) -> Tensor:
    return (images.mean(1, keepdim=True).clamp(min=-0.05) + 0.12).log()
