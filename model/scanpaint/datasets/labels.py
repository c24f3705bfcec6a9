"""The materials of a real cloud's points, from its labels or its ASPRS classes."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from scanpaint.cloud import Cloud
from scanpaint.cloud.materials import Material
from scanpaint.cloud.overhead import mask_from_above
from scanpaint.cloud.scene import Scene
from scanpaint.errors import parsing
from scanpaint.generator.materials import ASPRS_MATERIALS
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


class MaterialSets(NamedTuple):
    """What a cloud's labels say of its points. Most labels are coarse, and leave several materials open."""

    bits: np.ndarray
    """uint32: the `material_set` that each point may be. 0 if it is unlabelled."""
    origins: list[str]
    """The fields that were used, in order of authority."""


def material_set(*materials: Material) -> np.uint32:
    return np.uint32(sum(1 << material for material in set(materials)))


_PAVING = material_set(Material.ROAD, Material.PAVEMENT, Material.MARKING)
_GRASS = material_set(Material.GRASS)
GROUND = _PAVING | _GRASS | material_set(Material.SOIL)
_LEAVES = material_set(Material.FOLIAGE, Material.EVERGREEN)
_BUILDING = material_set(Material.WALL, Material.GLASS, Material.ROOF)
_GROUND_CODE = 100
"""Beside the materials' own codes: ground of unknown kind."""
_FINER = {
    Material.ROAD: (Material.MARKING,),
    Material.GRASS: (Material.SOIL,),
    Material.WALL: (Material.GLASS, Material.ROOF),
    Material.FOLIAGE: (Material.EVERGREEN, Material.WOOD),
    Material.VEHICLE: (Material.TYRE,),
    Material.FURNITURE: (Material.SIGN,),
}
"""A label also stands for these, if its file never uses them."""
_SEMANTIC_KITTI_SETS = {
    44: material_set(Material.ROAD, Material.PAVEMENT, Material.MARKING),  # parking
    49: GROUND,
    51: material_set(Material.WALL, Material.FURNITURE),  # fence
    52: _BUILDING | material_set(Material.FURNITURE),  # other structure
}
_ASPRS_UNCLASSIFIED, _ASPRS_GROUND = 1, 2
_SWARD = 0.25
"""Metres. Labels draw no firm line between grass and foliage, so each leaves the other open beyond this height."""
_TREETOPS = 4.0
"""Metres. Seen from the air, what stands higher and is no building is a tree, or at times a pole."""


def material_sets(scene: Scene) -> MaterialSets:
    """A scene's labels: its `material` dimension or its `user_data`, and its ASPRS classes where those are silent."""
    bits, origins = _coded_sets(scene)
    if (classed := _classed_sets(scene)).any():
        bits, origins = np.where(bits == 0, classed, bits), [*origins, "ASPRS classes"]
    bits[(bits & _GRASS != 0) & (bits & _PAVING == 0) & (scene.height > _SWARD)] |= _LEAVES
    if scene.density.is_airborne:
        bits[(bits == _BUILDING) & (scene.horizontality > 0.7)] = material_set(Material.ROOF)
    if scene.rgb is not None and (bits == GROUND).any():
        _narrow_ground(bits, scene)
        origins.append("the ground's colour")
    return MaterialSets(bits, origins)


def _coded_sets(scene: Scene) -> MaterialSets:
    table = np.zeros(256, np.uint32)
    if (codes := read_dimension(scene, "material")) is not None and _are_material_codes(codes):
        origin = "the dimension material"
    elif (codes := semantic_kitti_labels(scene)) is not None:
        present = set(point_materials(scene).tolist())
        for material, members in SEMANTIC_KITTI.items():
            table[list(members)] = _with_finer(material, present)
        table[list(_SEMANTIC_KITTI_SETS)] = list(_SEMANTIC_KITTI_SETS.values())
        return MaterialSets(table[codes], ["SemanticKITTI labels"])
    # Scanners number their heads and channels in user_data, from 0 or 1.
    elif (codes := read_dimension(scene, "user_data")) is not None and _are_material_codes(codes) and codes.max() > 3:
        origin = "material codes in user_data"
    else:
        return MaterialSets(np.zeros(len(scene), np.uint32), [])
    present = set(np.unique(codes).tolist())
    table[1 : len(Material)] = [_with_finer(material, present) for material in list(Material)[1:]]
    table[_GROUND_CODE] = GROUND
    bits = table[codes.astype(np.uint8)]
    if Material.GRASS not in present:
        bits[(codes == Material.FOLIAGE) & (scene.height < _SWARD)] |= _GRASS
    return MaterialSets(bits, [origin])


def _are_material_codes(codes: np.ndarray) -> bool:
    return bool(codes.any() and np.isin(codes, [*Material, _GROUND_CODE]).all())


def _with_finer(material: Material, present: set[int]) -> np.uint32:
    return material_set(material, *(finer for finer in _FINER.get(material, ()) if finer not in present))


def _classed_sets(scene: Scene) -> np.ndarray:
    table = np.zeros(256, np.uint32)
    table[list(ASPRS_MATERIALS)] = [material_set(*materials) for materials in ASPRS_MATERIALS.values()]
    table[_ASPRS_GROUND] = GROUND
    bits = table[scene.classification]
    if scene.density.is_airborne and 6 in scene.classes and 5 not in scene.classes:
        is_tall = (scene.classification == _ASPRS_UNCLASSIFIED) & (scene.height > _TREETOPS)
        bits[is_tall] = _LEAVES | material_set(Material.WOOD, Material.FURNITURE)
    return bits


def _narrow_ground(bits: np.ndarray, scene: Scene) -> None:
    """Ground that is clearly green is grass, and ground that is clearly grey is not."""
    assert scene.rgb is not None
    ground = shown = np.flatnonzero(bits == GROUND)
    if scene.density.is_airborne:
        # An orthophoto gives the ground under a crown that crown's colour, so the nearest open ground speaks for it.
        is_open = mask_from_above(scene)[ground]
        if not is_open.any():
            return
        shown = ground.copy()
        nearest = KDTree(scene.points[ground[is_open], :2]).query(scene.points[ground[~is_open], :2])[1]
        shown[~is_open] = ground[is_open][nearest]
    rgb = scene.rgb[shown]
    red, green, blue = rgb.T.astype(np.float32)
    over_blue = 1.05 if scene.density.is_airborne else 1.15  # haze is blue
    bits[ground[(green > 1.08 * red) & (green > over_blue * blue)]] = _GRASS
    bits[ground[(np.ptp(rgb, axis=1) < 0.08 * green) & (green > 90) & (green <= red + 2)]] = _PAVING
