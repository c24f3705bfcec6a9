"""The materials of a real cloud's points, from SemanticKITTI labels or ASPRS classes."""

import numpy as np

from scanpaint.cloud import Cloud
from scanpaint.cloud.materials import Material
from scanpaint.errors import parsing
from scanpaint.io.clouds.formats import open_scan

UNLABELLED = 255
SEMANTIC_KITTI = {
    Material.ROAD: (40, 44),
    Material.PAVEMENT: (48,),
    Material.GRASS: (72,),
    Material.WALL: (50, 51, 52),
    Material.FOLIAGE: (70,),
    Material.WOOD: (71,),
    Material.VEHICLE: (10, 13, 18, 20),
    Material.FURNITURE: (11, 15, 80, 99),
    Material.SIGN: (81,),
    Material.MARKING: (60,),
    Material.PERSON: (30, 31, 32),
}
_OTHER_SEMANTIC_KITTI = (0, 1, 16, 49, 252, 253, 254, 255)
ASPRS = {Material.ROAD: (11,), Material.GRASS: (3,), Material.FOLIAGE: (4, 5), Material.WALL: (6,)}


def point_materials(cloud: Cloud) -> np.ndarray:
    """Each point's uint8 material, or UNLABELLED."""
    labels = semantic_kitti_labels(cloud)
    codes, meanings = (cloud.classification, ASPRS) if labels is None else (labels, SEMANTIC_KITTI)
    table = np.full(256, UNLABELLED, np.uint8)
    for material, members in meanings.items():
        table[list(members)] = material
    return table[codes]


def semantic_kitti_labels(cloud: Cloud) -> np.ndarray | None:
    """The LAS field `user_data`, if it holds those labels: several of them, and no other value."""
    is_las = all(path.suffix.lower() in (".las", ".laz") for path in cloud.paths)
    labels = read_dimension(cloud, "user_data") if is_las else None
    if labels is None:
        return None
    present = set(np.flatnonzero(np.bincount(labels)).tolist()) - set(_OTHER_SEMANTIC_KITTI)
    known = {code for members in SEMANTIC_KITTI.values() for code in members}
    return labels if len(present) >= 3 and present <= known else None


def read_dimension(cloud: Cloud, name: str) -> np.ndarray | None:
    """A field of the cloud's files, for each of its points; None if a file lacks it."""
    parts = []
    for path in cloud.paths:
        with parsing(path):
            scan = open_scan(path, cloud.source.options)
        if name not in scan.names:
            return None
        parts += [chunk.fields[name] for chunk in scan.chunks()]
    return np.concatenate(parts)[cloud.order] if parts else None
