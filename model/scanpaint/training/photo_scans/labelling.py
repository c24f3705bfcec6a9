"""The materials and the horizon of each photo, by a probe that adapts to the photos through self-training."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from scanpaint.cloud.materials import GROUND, Material
from scanpaint.datasets.labels import UNLABELLED
from scanpaint.pretrained.backbones import ConvNeXt
from scanpaint.progress import Progress
from scanpaint.raster.filters import box_blur
from scanpaint.training.photo_scans.labelled_images import LabelledImage, simulated_image
from scanpaint.training.photo_scans.probe import Features, Probe, Samples, features_of, refined, sample

PAVING = (Material.ROAD, Material.MARKING, Material.PAVEMENT)
_SURE = 0.7  # the probability above which a label is trusted
_STEPS_PER_IMAGE = 10
_REAL_WEIGHT = 4  # a labelled photo counts as this many simulated ones
_ROAD_END = 0.025  # of the image's height: how far below the horizon a road is last seen
_SPECK = 12  # pixels; a smaller patch of one material joins its surroundings
_LOW = (Material.VEHICLE, Material.TYRE, Material.PERSON)
_RARER = {Material.GLASS: 0.3, Material.PERSON: 0.2, Material.VEHICLE: 0.5, Material.TYRE: 0.5, Material.MARKING: 0.6}
"""Factors on probabilities. Sampling favours these materials, and the probe sees them in any deep shade or glare."""
_PAINT_CONTRAST = 1.15  # how much brighter than the paving beside it paint is, at the least


class Labels(NamedTuple):
    materials: np.ndarray
    """H×W uint8."""
    horizon: float
    """Its row."""
    doubt: float
    """The share of the pixels outside the sky whose material is unsure."""


def label_photos(
    photos: Sequence[np.ndarray], real: Sequence[LabelledImage], simulated: int, seed: int, progress: Progress
) -> list[Labels]:
    """The labels of photos from one camera, by a probe fitted to the real images and that many simulated ones."""
    rng = np.random.default_rng(seed)
    backbone = ConvNeXt().pretrained(torch.float32).eval()
    known = [sample(features_of(backbone, pixels), materials, rng, _REAL_WEIGHT) for pixels, materials in real]
    for number in range(simulated):
        progress("Simulating streets", number / simulated)
        pixels, materials = simulated_image(np.random.default_rng([seed, number]))
        known.append(sample(features_of(backbone, pixels), materials, rng))
    features = []
    for number, photo in enumerate(photos):
        progress("Reading photos", number / len(photos))
        features.append(features_of(backbone, photo))

    probe = _fitted_probe(known, rng)
    horizon = usual_horizon([probe(levels).argmax(0).numpy() for levels in features])
    own = []
    for number, (levels, photo) in enumerate(zip(features, photos, strict=True)):
        progress("Adapting to the photos", number / len(photos))
        confidence, best = _probabilities(probe, levels, photo, horizon).max(0)
        own.append(sample(levels, torch.where(confidence > _SURE, best, UNLABELLED).byte().numpy(), rng))
    probe = _fitted_probe(known + own, rng)

    labels = []
    for number, (levels, photo) in enumerate(zip(features, photos, strict=True)):
        progress("Labelling photos", number / len(photos))
        labels.append(labels_from(_probabilities(probe, levels, photo, horizon).numpy(), photo, horizon))
    return labels


def _fitted_probe(samples: Sequence[Samples], rng: np.random.Generator) -> Probe:
    torch.manual_seed(rng.integers(1 << 31))
    probe = Probe()
    probe.fit(Samples.joined(samples), _STEPS_PER_IMAGE * max(len(samples), 20), rng)
    return probe


def _probabilities(probe: Probe, features: Features, photo: np.ndarray, horizon: float) -> Tensor:
    """The probe's probabilities at the photo's size, without the materials that cannot be at a pixel's height."""
    probabilities = probe(features) + 1e-6
    probabilities[list(_RARER)] *= torch.tensor(list(_RARER.values()))[:, None, None]
    frame = probabilities[Material.WALL] + probabilities[Material.VEHICLE]
    probabilities[Material.GLASS] *= (3 * box_blur(frame, 5)).clamp(max=1) ** 2  # a pane is set in something
    above = horizon - torch.linspace(0, 1, probabilities.shape[1])
    probabilities[list(GROUND)] *= torch.where(above > 0.12, 1e-3, torch.where(above > 0.03, 0.2, 1))[:, None]
    probabilities[list(_LOW)] *= torch.where(above > 0.2, 1e-3, 1)[:, None]
    probabilities[[Material.SKY, Material.ROOF]] *= torch.where(above < -0.06, 1e-3, 1)[:, None]
    return refined(probabilities / probabilities.sum(0), photo)


def usual_horizon(images: Sequence[np.ndarray]) -> float:
    """The camera's horizon, as a share of the height. It shows in the images that look furthest along a road."""
    return float(np.percentile([_paving_top(materials) for materials in images], 25)) - _ROAD_END


def _paving_top(materials: np.ndarray) -> float:
    """Where the paving that begins at the image's foot ends, as a share of the height."""
    regions, _ = ndimage.label(np.isin(materials, PAVING))
    foot = regions[-len(regions) // 10 :]
    wide_rows = np.flatnonzero(np.isin(regions, foot[foot > 0]).mean(1) > 0.02)
    return float(wide_rows[0] / len(materials)) if len(wide_rows) else 1.0


def labels_from(probabilities: np.ndarray, photo: np.ndarray, horizon: float) -> Labels:
    """One material for each pixel. `horizon` is the camera's usual one."""
    materials = _without_specks(probabilities.argmax(0).astype(np.uint8))
    is_paved = np.isin(materials, PAVING)
    confidence = np.where(is_paved, probabilities[list(PAVING)].sum(0), probabilities.max(0))
    materials[materials == Material.MARKING] = Material.ROAD
    materials[is_paved & _is_paint(probabilities[Material.MARKING], photo)] = Material.MARKING
    is_solid = materials != Material.SKY
    doubt = float(np.mean(confidence[is_solid] < 0.5)) if is_solid.any() else 1.0
    return Labels(materials, len(materials) * own_horizon(materials, horizon), doubt)


def own_horizon(materials: np.ndarray, usual: float) -> float:
    """An image's horizon: where its road runs out, unless a wall or a verge cuts the paving off before that."""
    top = _paving_top(materials)
    row = min(int((top + 0.02) * len(materials)), len(materials) - 1)
    runs_out = top < usual + 0.08 and np.isin(materials[row], PAVING).mean() < 0.15
    return top - _ROAD_END if runs_out else min(usual, top - _ROAD_END)


def _is_paint(probability: np.ndarray, photo: np.ndarray) -> np.ndarray:
    """Where the probe suspects paint and a top-hat filter finds a bright line. Either alone is often wrong."""
    brightness = photo[..., :2].mean(2) + 10  # without blue, so that yellow is bright
    return (probability > 0.2) & (brightness > _PAINT_CONTRAST * ndimage.grey_opening(brightness, (15, 25)))


def _without_specks(materials: np.ndarray) -> np.ndarray:
    is_speck = np.zeros(materials.shape, bool)
    for material in set(np.unique(materials)) - {Material.SKY, Material.FOLIAGE, Material.MARKING}:
        regions, _ = ndimage.label(materials == material, np.ones((3, 3)))
        is_speck |= (regions > 0) & (np.bincount(regions.ravel()) < _SPECK)[regions]
    return materials[tuple(ndimage.distance_transform_edt(is_speck, return_distances=False, return_indices=True))]
