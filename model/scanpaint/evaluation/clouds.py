"""Scoring a model's materials and exported colours against a cloud's labels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from scanpaint.cloud import Cloud
from scanpaint.cloud.materials import Material
from scanpaint.cloud.scene import Scene, prepare_scene
from scanpaint.colourize.pipeline import colourize_cloud
from scanpaint.datasets.index import CloudFiles
from scanpaint.datasets.labels import material_set, material_sets
from scanpaint.errors import ScanpaintError
from scanpaint.generator.generator import Generator, northern_month
from scanpaint.io.clouds.read import read_cloud
from scanpaint.months import wrap

KINDS = {
    "paving": (Material.ROAD, Material.PAVEMENT, Material.MARKING),
    "grass": (Material.GRASS,),
    "building": (Material.WALL, Material.GLASS, Material.ROOF),
    "foliage": (Material.FOLIAGE, Material.EVERGREEN),
    "vehicle": (Material.VEHICLE, Material.TYRE),
}
COLOURED_KINDS = ("foliage", "grass", "building", "paving")
_FEWEST_POINTS = 2000  # of a kind in a cloud; fewer would make its scores a matter of luck
_JANUARY, _JULY = 1, 7  # in the north


class CloudScores(BaseModel):
    """The scores of a labelled cloud, or their means over several. Kinds with too few points are left out."""

    iou: dict[str, float]
    mean_iou: float
    green: dict[str, float]
    """The share of each kind that is green in the midsummer export."""
    winter: dict[str, float]
    """The shares of foliage that are `sky` coloured and `green` in the midwinter export."""


class LabelledScene(NamedTuple):
    scene: Scene
    """Without its classes."""
    labels: np.ndarray
    """The `material_set` that each point may be."""


def without_classes(cloud: Cloud) -> Scene:
    """The cloud's scene with no ASPRS classes, which would tell a model the answers."""
    unclassified = replace(cloud, classification=np.zeros_like(cloud.classification), classes=(0,))
    return prepare_scene(unclassified, fit_planes=False)


def read_labelled(files: CloudFiles) -> LabelledScene:
    cloud = read_cloud(files.paths, files.options)
    scene = without_classes(cloud)
    # Labels that were guessed from colour are fit to train on, but not to judge by.
    labels = material_sets(replace(scene, classification=cloud.classification, classes=cloud.classes, rgb=None)).bits
    if not _true_kinds(labels):
        raise ScanpaintError(
            f"{files.paths[0]}: scores need photos or labels, so give --poses that name photos, or a cloud in which "
            f"{_FEWEST_POINTS:,} points are labelled as one of {', '.join(KINDS)}"
        )
    return LabelledScene(scene, labels)


def exported_colours(scene: Scene, generator: Generator, month: float) -> np.ndarray:
    """The (N, 3) uint8 colours of `colourize --replace-colour` with no poses."""
    return colourize_cloud(scene, [], generator, month, replace_colour=True).rgb


def score_cloud(labelled: LabelledScene, generator: Generator) -> CloudScores:
    scene = generator.prepare(labelled.scene)
    assert scene.material is not None

    def export(season: float) -> np.ndarray:
        return exported_colours(scene, generator, wrap(northern_month(scene, season)))

    winter = export(_JANUARY) if "foliage" in _true_kinds(labelled.labels) else None
    return compare_with_labels(labelled.labels, scene.material, export(_JULY), winter)


def compare_with_labels(
    labels: np.ndarray, materials: np.ndarray, summer: np.ndarray, winter: np.ndarray | None
) -> CloudScores:
    kinds = _true_kinds(labels)
    is_judged = labels & material_set(*(material for members in KINDS.values() for material in members)) != 0
    iou = {}
    for kind, is_true in kinds.items():
        is_false = is_judged & (labels & material_set(*KINDS[kind]) == 0)
        is_found = np.isin(materials, KINDS[kind])
        iou[kind] = float(np.sum(is_true & is_found) / np.sum(is_true | (is_false & is_found)))
    green = {kind: _green_share(summer[kinds[kind]]) for kind in COLOURED_KINDS if kind in kinds}
    crowns = {} if winter is None else _crown_shares(winter[kinds["foliage"]])
    return _scores(iou, green, crowns)


def mean_scores(clouds: Sequence[CloudScores]) -> CloudScores:
    """Each score's mean over the clouds that have it, so that a large cloud counts no more than a small one."""

    def means(tables: list[dict[str, float]]) -> dict[str, float]:
        names = dict.fromkeys(name for table in tables for name in table)
        return {name: float(np.mean([table[name] for table in tables if name in table])) for name in names}

    return _scores(*(means([getattr(cloud, field) for cloud in clouds]) for field in ("iou", "green", "winter")))


def _scores(iou: dict[str, float], green: dict[str, float], winter: dict[str, float]) -> CloudScores:
    return CloudScores(iou=iou, mean_iou=float(np.mean(list(iou.values()))), green=green, winter=winter)


def _true_kinds(labels: np.ndarray) -> dict[str, np.ndarray]:
    """For each kind that has enough of them, a mask of the points whose label allows that kind and no other."""
    allows = {kind: labels & material_set(*members) != 0 for kind, members in KINDS.items()}
    is_certain = np.sum(list(allows.values()), axis=0, dtype=np.uint8) == 1
    masks = {kind: mask & is_certain for kind, mask in allows.items()}
    return {kind: mask for kind, mask in masks.items() if np.count_nonzero(mask) >= _FEWEST_POINTS}


def _green_share(colours: np.ndarray) -> float:
    red, green, blue = colours.T
    return float(np.mean(green > 1.05 * np.maximum(red, blue)))


def _crown_shares(colours: np.ndarray) -> dict[str, float]:
    red, _, blue = colours.T.astype(np.int16)
    return {"sky": float(np.mean((blue > red + 6) & (colours.mean(1) > 120))), "green": _green_share(colours)}
