"""Labelled scans, real and simulated, in the form that crops are cut from."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from scanpaint.cloud import Cloud
from scanpaint.cloud.materials import Material
from scanpaint.cloud.scene import Scene, prepare_scene
from scanpaint.datasets.index import CloudFiles
from scanpaint.datasets.labels import material_set, material_sets
from scanpaint.errors import ScanpaintError
from scanpaint.generator.materials import MATERIALS
from scanpaint.simulator.surveys import random_scan
from scanpaint.sparse.pyramid import build_pyramid

POINT = np.dtype([("xyz", "f4", 3), ("height", "f4"), ("reflectance", "f4"), ("share", "f4"), ("label", "u4")])
"""A scan's record. `share` is 1 over the number of points in its voxel, and `label` a `material_set`."""
_STREET_WEIGHT = 3
"""How much more often a scan from the ground is drawn than an airborne one of its size. It has more to teach."""


class StoredScan(NamedTuple):
    """A file of `POINT` records, which every worker maps."""

    path: Path
    weight: float
    """How often it is drawn, relative to the others."""


def store_scans(files: CloudFiles, stem: Path) -> tuple[list[StoredScan], str]:
    """Stores a labelled cloud part by part. Also gives a line that says where its labels came from."""
    scene = files.read()
    labels = material_sets(scene)
    if not labels.bits.any():
        raise ScanpaintError(
            f"{files.paths[0]}: it has no labels to learn from. It needs a dimension named material, "
            "material codes or SemanticKITTI labels in user_data, or ASPRS classes"
        )
    is_street = not scene.density.is_airborne and (labels.bits & material_set(Material.ROAD)).any()
    stored = []
    for number, part in enumerate(scene.partition.parts(0)):
        if labelled := np.count_nonzero(labels.bits[part.own]):
            np.save(path := stem.with_name(f"{stem.name}-{number}.npy"), _records(scene, labels.bits, part.own))
            stored.append(StoredScan(path, labelled**0.5 * (_STREET_WEIGHT if is_street else 1)))
    share = np.count_nonzero(labels.bits) / len(scene)
    return stored, f"{files.paths[0].name}: {share:.0%} of it is labelled, by {' and '.join(labels.origins)}"


def simulated_scan(rng: np.random.Generator) -> np.ndarray:
    """A random scan. Its heights and reflectance are derived as a real one's are, with the same mistakes."""
    scan = random_scan(rng)
    scene = prepare_scene(Cloud.from_points(scan.xyz, scan.intensity), fit_planes=False)
    sets = np.array([0, *map(material_set, MATERIALS)], np.uint32)
    return _records(scene, sets[scan.material[scene.order]], slice(None))


def _records(scene: Scene, labels: np.ndarray, chosen: slice) -> np.ndarray:
    records = np.empty(len(labels[chosen]), POINT)
    height, reflectance = scene.height[chosen], scene.reflectance[chosen]
    voxel_of = build_pyramid(np.ascontiguousarray(scene.points[chosen].T), height, reflectance, 0).voxel_of
    records["xyz"] = scene.points[chosen]
    records["height"] = height
    records["reflectance"] = reflectance
    records["share"] = 1 / np.bincount(voxel_of)[voxel_of]
    records["label"] = labels[chosen]
    return records
