"""Placing edits on a cloud: converting their coordinates, fitting drawn ones to it, and naming those that miss it."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
import shapely

from scanpaint.cloud.cloud import Cloud
from scanpaint.cloud.materials import Material
from scanpaint.cloud.samples import Samples
from scanpaint.cloud.scene import Scene, as_scene
from scanpaint.cloud.voxels import BLOCK
from scanpaint.edits.apply import apply_edits, touched_by, with_flat_parts_draped
from scanpaint.edits.coordinates import AnyRegion, in_cloud_coordinates, to_local
from scanpaint.edits.edit import Edit
from scanpaint.edits.footprints import FootprintIndex, blocks_under, footprint, overlapping
from scanpaint.edits.region import Region, Shape, Target
from scanpaint.progress import Notify, silent

_MOST_NAMED = 5  # edits in one notice
_FEW = 50  # edits that are quicker to test one by one
_SAMPLE = 150_000  # points of each chunk
_MARGIN = 0.5  # metres before and behind an object that its area still covers
_LEAST_SPREAD = 4.0  # metres from the median distance that always belong to the object: the radius of a crown
_BESIDE = 0.4  # metres to each side of a stroke in which the road is sampled
_touching = WeakKeyDictionary[Scene, set[Edit]]()
"""The edits that were found to touch each scene, so that an export does not test them again."""


def place_edits(edits: Sequence[Edit], cloud: Cloud, notify: Notify = silent) -> tuple[Edit, ...]:
    """The edits in the cloud's coordinates. `notify` is told which of them touch no point, filters included."""
    if not edits:
        return ()
    scene = as_scene(cloud)
    placed = tuple(with_flat_parts_draped(in_cloud_coordinates(edit, scene.frame), scene) for edit in edits)
    if missing := touching_nothing(placed, scene):
        notify(describe_missing(placed, missing, cloud.frame.crs is not None))
    return placed


def describe_missing(edits: Sequence[Edit], missing: Sequence[int], has_crs: bool) -> str:
    """The notice that the edits at these indices touch no point."""
    names = [_name_of(edits[number], number) for number in missing[:_MOST_NAMED]]
    more = f"; and {len(missing) - len(names):,} more" if len(missing) > len(names) else ""
    advice = "Check their coordinates, heights and filters."
    if not has_crs:
        advice += " The cloud names no CRS, so edits cannot be reprojected to it; --crs gives it one."
    return f"{len(missing):,} of {len(edits):,} edits touch no point: {'; '.join(names)}{more}. {advice}"


def fitted_in_depth(area: AnyRegion, pixels: Samples, valid: np.ndarray) -> AnyRegion:
    """The area, limited to the depth of the main object inside it, so that it leaves alone what stands behind."""
    assert area.seen_from
    eye = to_local(area.seen_from, pixels.frame)
    inside = touched_by(area, pixels, pixels.reflectance)[0]
    distance = np.linalg.norm(pixels.position[:, inside[valid[inside]]].T - eye, axis=1)
    if not len(distance):
        return area.changed(depth=(0, 0))
    middle = np.percentile(distance, 50, method="nearest")
    apart = np.abs(distance - middle)
    main = distance[apart <= max(_LEAST_SPREAD, 3 * np.median(apart))]
    # The vertices move along their rays to that distance, so that the outline is in its place from other views too.
    rays = [to_local(ring, pixels.frame) - eye for ring in area.parts]
    parts = [pixels.frame.to_file(eye + ray * middle / np.linalg.norm(ray, axis=1)[:, None]).tolist() for ray in rays]
    return area.changed(parts=parts, depth=(max(main.min().item() - _MARGIN, 0), main.max().item() + _MARGIN))


def reflectance_beside(stroke: Region, samples: Samples, reflectance: np.ndarray) -> float | None:
    """The median reflectance beside a stroke, which a marking that crosses there does not move. None if it has none."""
    beside = np.zeros(len(reflectance), bool)
    beside[touched_by(stroke.changed(width=stroke.width + 2 * _BESIDE), samples, reflectance)[0]] = True
    beside[touched_by(stroke, samples, reflectance)[0]] = False
    return float(np.median(reflectance[beside]).clip(0, 1)) if beside.any() else None


def _name_of(edit: Edit, number: int) -> str:
    place = edit.origin.text or f"edit {number + 1}"
    return f'{place} "{edit.name}"' if edit.name else place


def touching_nothing(edits: Sequence[Edit], scene: Scene) -> list[int]:
    """The indices of the edits that miss. Each is tested only on the blocks under it, until it touches a point."""
    known = _touching.setdefault(scene, set())
    first_told = next((number for number, edit in enumerate(edits) if edit.material), len(edits))

    def follows_others(number: int) -> bool:
        """Whether it filters on what the earlier edits left."""
        return bool(edits[number].between) or (number > first_told and edits[number].on != Target.ANYTHING)

    def is_tested(edit: Edit) -> bool:
        can_tell = scene.material is not None or not isinstance(edit.on, Material)
        return can_tell and not edit.hidden and (bool(edit.between) or edit not in known)

    tested = [number for number, edit in enumerate(edits) if is_tested(edit)]
    if not tested:
        return []
    footprints = FootprintIndex(edits, scene.frame)
    reaches = footprints.bounds
    if len(tested) > _FEW:  # one pass over a sample finds nearly all of a drawing's edits
        found = set[Edit]()
        for blocks in scene.scratch.index_batches(blocks_under(scene, reaches[tested]), BLOCK):
            apply_edits(footprints.over(scene.block_bounds[blocks]), _sample_of(scene, blocks), touching=found.add)
        known |= found
        tested = [number for number in tested if edits[number] not in found]
    # Only the blocks within any edit's reach are indexed, so that one new stroke is checked at once.
    low, high = scene.block_bounds[:, 0, :2], scene.block_bounds[:, 1, :2]
    blocks = np.flatnonzero(overlapping(scene.block_bounds, reaches[tested]))
    index = shapely.STRtree(shapely.box(*low[blocks].T, *high[blocks].T))

    def touches(number: int, samples: Samples) -> bool:
        near = footprints.numbers_over(reaches[number, None]) if follows_others(number) else []
        channels = apply_edits([edits[other] for other in near if other < number], samples)
        return len(touched_by(edits[number], samples, channels.reflectance, channels.material)[0]) > 0

    def misses(number: int) -> bool:
        edit = edits[number]
        shape, reach = footprint(edit, scene.frame)
        near = blocks[index.query(shape, "dwithin", reach)]
        if edit.shape == Shape.LINE and edit.has_heights and not (edit.is_on_ground or edit.is_symbol):
            z = shapely.get_coordinates(shape, include_z=True)[:, 2]  # the blocks above and below it are no use
            bottom, top = scene.block_bounds[near, :, 2].T
            near = near[(bottom <= z.max() + reach) & (top >= z.min() - reach)]
        if edit.parts:
            start = to_local(edit.parts[0][0], scene.frame)
            near = near[np.linalg.norm(scene.block_bounds[near].mean(axis=1) - start, axis=1).argsort()]
        return not any(touches(number, samples) for samples in Samples.of_blocks(scene, near))

    missing = [number for number in tested if misses(number)]
    known.update(edits[number] for number in {*tested} - {*missing})
    return missing


def _sample_of(scene: Scene, blocks: np.ndarray) -> Samples:
    """Evenly spaced points of some sorted blocks."""
    step = len(blocks) * BLOCK // _SAMPLE + 1
    points = (blocks[:, None] * BLOCK + np.arange(0, BLOCK, step)).ravel()
    points = points[points < len(scene)]
    return Samples.of_points(scene.subset(points if len(points) else np.zeros(1, np.int64)))  # a cloud is never empty
