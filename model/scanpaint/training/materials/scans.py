"""Labelled scans, real and simulated, in the form that crops are cut from."""

from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scanpaint.cloud import Cloud
from scanpaint.cloud.materials import Material
from scanpaint.cloud.partition import Partition
from scanpaint.cloud.scene import Scene, prepare_scene
from scanpaint.datasets.index import CloudFiles
from scanpaint.datasets.labels import material_set, material_sets
from scanpaint.errors import ScanpaintError
from scanpaint.generator.materials import MATERIALS
from scanpaint.simulator.rendering import gamma_encode
from scanpaint.simulator.surveys import FLYING, random_scan
from scanpaint.sparse.pyramid import build_pyramid

POINT = np.dtype(
    [("xyz", "f4", 3), ("height", "f4"), ("reflectance", "f4"), ("share", "f4"), ("label", "u4"), ("colour", "u1", 3)],
    align=True,
)
"""A scan's record. `share` is 1 over the number of points in its voxel, and `label` a `material_set`.

`colour` is black where it is not known.
"""
MATERIAL_SETS = np.array([0, *map(material_set, MATERIALS)], np.uint32)
"""The label of each material alone, by its code."""
_AIRBORNE_PART = 500_000
"""Points in a stored file. Cutting a crop reads all of one."""
_SUNLIGHT = 1.15  # the gain from albedo to the light of an orthophoto
_STREET_WEIGHT = 3
"""How much more often a scan from the ground is drawn than an airborne one of its size. It has more to teach."""
_CROPS_PER_SCAN = 25
"""Once enough are kept. Simulating a scan costs as much as learning from ten crops on a CPU."""
_KEPT_SCANS = 60


class StoredScan(NamedTuple):
    """A file of `POINT` records, which every worker maps."""

    path: Path
    weight: float
    """How often it is drawn, relative to the others."""


class ScanPool:
    """The stored scans, and the latest simulated ones."""

    def __init__(
        self, stored: Sequence[StoredScan], simulate: Callable[[np.random.Generator], np.ndarray], share: float
    ) -> None:
        """`share` is that of the simulated ones among those that are drawn."""
        self._stored = stored
        self._simulate = simulate
        self._share = share
        self._simulated: deque[np.ndarray] = deque(maxlen=_KEPT_SCANS)
        self._uses_left = 0

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        if self._stored and rng.random() > self._share:
            weights = np.array([scan.weight for scan in self._stored])
            return np.load(self._stored[rng.choice(len(weights), p=weights / weights.sum())].path, mmap_mode="r")
        if not self._uses_left:
            self._simulated.append(self._simulate(rng))
            self._uses_left = min(_CROPS_PER_SCAN, 5 + len(self._simulated))
        self._uses_left -= 1
        return self._simulated[rng.integers(len(self._simulated))]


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
    stored = stored_parts(scene, stem, _STREET_WEIGHT if is_street else 1, label=labels.bits)
    share = np.count_nonzero(labels.bits) / len(scene)
    return stored, f"{files.paths[0].name}: {share:.0%} of it is labelled, by {' and '.join(labels.origins)}"


def stored_parts(scene: Scene, stem: Path, weight: float, **fields: np.ndarray) -> list[StoredScan]:
    """Stores the parts that have labels. The scene is drawn by the root of its size: a small one is another place."""
    labelled = np.count_nonzero(fields["label"])
    partition = (
        Partition(scene.points.T, scene.scratch, _AIRBORNE_PART) if scene.density.is_airborne else scene.partition
    )
    stored = []
    for number, part in enumerate(partition.parts(0)):
        if own := np.count_nonzero(fields["label"][part.own]):
            np.save(path := stem.with_name(f"{stem.name}-{number}.npy"), records_of(scene, part.own, **fields))
            stored.append(StoredScan(path, weight * own / labelled**0.5))
    return stored


def simulated_scan(rng: np.random.Generator, is_aerial: bool = False) -> np.ndarray:
    """A random scan. Its heights and reflectance are derived as a real one's are, with the same mistakes."""
    scan = random_scan(rng, rng.choice(FLYING) if is_aerial else None)
    scene = prepare_scene(Cloud.from_points(scan.xyz, scan.intensity), fit_planes=False)
    colour = gamma_encode(_SUNLIGHT * scan.albedo[scene.order])
    return records_of(scene, slice(None), label=MATERIAL_SETS[scan.material[scene.order]], colour=colour)


def records_of(scene: Scene, chosen: slice, **fields: np.ndarray) -> np.ndarray:
    records = np.zeros(len(scene.height[chosen]), POINT)
    height, reflectance = scene.height[chosen], scene.reflectance[chosen]
    voxel_of = build_pyramid(np.ascontiguousarray(scene.points[chosen].T), height, reflectance, 0).voxel_of
    records["xyz"] = scene.points[chosen]
    records["height"] = height
    records["reflectance"] = reflectance
    records["share"] = 1 / np.bincount(voxel_of)[voxel_of]
    for name, values in fields.items():
        records[name] = values[chosen]
    return records
