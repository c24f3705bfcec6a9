"""Applying edits to points or pixels."""

import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import compress, count
from operator import is_not

import numpy as np

from scanpaint.cloud.frame import LocalBox
from scanpaint.cloud.ground_level import HEADROOM
from scanpaint.cloud.materials import CROWNS, IS_GROUND, PLANTS
from scanpaint.cloud.samples import Samples, blocks_within
from scanpaint.cloud.scene import Scene
from scanpaint.cloud.voxels import BLOCK
from scanpaint.edits.coordinates import CACHED_EDITS, AnyRegion, converted_once, to_local
from scanpaint.edits.coverage import covered_by
from scanpaint.edits.draping import draped
from scanpaint.edits.edit import Edit
from scanpaint.edits.effect import Channels
from scanpaint.edits.footprints import FootprintIndex, overlapping, plan_bounds
from scanpaint.edits.markings import ARROWHEAD_WIDTH, centre_line
from scanpaint.edits.region import Region, Shape, Target
from scanpaint.runtime.threads import parallel_map

BLOCKS_AT_ONCE = 512
"""Enough that each edit is tried on few batches of them, and few enough that their channels stay small."""
KERB = 0.15
"""Metres over which a point is above the ground."""


def apply_edits(
    edits: Iterable[Edit],
    samples: Samples,
    start: Channels | None = None,
    touching: Callable[[Edit], object] | None = None,
) -> Channels:
    """The samples' channels after the edits, in order. `start` is the result of earlier ones.

    Only the channels that change are copied, and if no edit touches a sample, the result is `start` itself.
    `touching` is called with each edit that touches one.
    """
    channels = start = start or Channels.unedited(samples.reflectance)
    edits = [edit for edit in edits if not edit.hidden]
    for edit in compress(edits, edits and overlapping(plan_bounds(edits, samples.frame), samples.run_bounds)):
        index, weight = touched_by(edit, samples, channels.reflectance, channels.material)
        if not len(index):
            continue
        if touching:
            touching(edit)
        under = Channels(*(channel.take(index) for channel in channels))
        over = edit.paint(under, samples.reflectance[index], samples.material[index], weight)
        for number, name in enumerate(Channels._fields):
            if over[number] is not under[number] and (over[number] != under[number]).any():
                if channels[number] is start[number]:
                    channels = channels._replace(**{name: start[number].copy()})
                channels[number][index] = over[number]
    return channels


def touched_by(
    region: Region, samples: Samples, reflectance: np.ndarray, told: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The region's `coverage`, less what its filters leave out. They see the reflectance and `told` material given."""
    if region.has_heights and any(part[0][2] == 0 for part in region.parts):
        region = _draped_once(region, weakref.ref(samples.scene.scanned))
    return _filtered_coverage(region, samples, reflectance, told)


def with_flat_parts_draped(region: AnyRegion, scene: Scene) -> AnyRegion:
    """The region, with each line at z = 0 that touches no point there laid on the ground, as a 2D drawing means."""
    if region.shape != Shape.LINE or not any(region.flat_parts):
        return region
    is_adrift = [
        is_flat and not _touches_as_drawn(region.changed(parts=[part], between=None), scene)
        for part, is_flat in zip(region.parts, region.flat_parts, strict=True)
    ]
    if all(is_adrift):
        return region.without_heights()
    parts = list(region.parts)
    for number in np.flatnonzero(is_adrift):  # the other parts keep their z, so these need one too
        (line,), _ = draped([centre_line(to_local(parts[number], scene.frame), region.curved)], scene, False)
        parts[number] = scene.frame.to_file(line).tolist()
    return region.changed(parts=parts)


@lru_cache(CACHED_EDITS)
def _draped_once(region: Region, reference: weakref.ref[Scene]) -> Region:
    scene = reference()
    assert scene is not None
    return with_flat_parts_draped(converted_once(region, scene.frame), scene)


def _touches_as_drawn(region: Region, scene: Scene) -> bool:
    """Whether a line of one part touches any point at its own z."""
    line = centre_line(to_local(region.parts[0], scene.frame), region.curved)
    reach = ARROWHEAD_WIDTH * region.width + HEADROOM / 2
    blocks = blocks_within(scene.block_bounds, line.min(axis=0) - reach, line.max(axis=0) + reach)
    return any(len(_filtered_coverage(region, near, near.reflectance)[0]) for near in Samples.of_blocks(scene, blocks))


def _filtered_coverage(
    region: Region, samples: Samples, reflectance: np.ndarray, told: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    index, weight = covered_by(region, samples)
    if not len(index):
        return index, weight
    allowed = np.ones(len(index), bool)
    if region.on != Target.ANYTHING:
        allowed &= _is_target(region, samples, index, np.zeros(len(index)) if told is None else told[index])
    if region.classes:
        allowed &= np.isin(samples.classification[index], region.classes)
    if region.between:
        allowed &= (reflectance[index] >= region.between[0]) & (reflectance[index] <= region.between[1])
    if region.box and (box := converted_once(region, samples.frame).box):
        allowed &= LocalBox.between(to_local(box, samples.frame)).contains(samples.position[:, index].T)
    return index[allowed], weight[allowed]


def _is_target(region: Region, samples: Samples, index: np.ndarray, told: np.ndarray) -> np.ndarray:
    """Which of the samples at `index` are what the region is on. A material that an edit told outranks the scan."""
    found = samples.material[index]
    match region.on:
        case Target.ABOVE_GROUND:
            return samples.above_ground[index] > KERB
        case Target.GROUND:
            return np.where(told, IS_GROUND.take(told.astype(np.uint8)), samples.is_ground[index])
        case Target.VEGETATION if region.spares_grass_and_wood:
            is_crown = np.where(found, np.isin(found, CROWNS), samples.above_ground[index] > KERB)
            return np.where(told, np.isin(told, CROWNS), samples.is_vegetation[index] & is_crown)
        case Target.VEGETATION:
            return np.where(told, np.isin(told, PLANTS), samples.is_vegetation[index])
    return np.where(told, told, found) == region.on


def edited_reflectance(scene: Scene, edits: Sequence[Edit]) -> np.ndarray:
    """The reflectance of all of a scene's points after the edits. Do not write to it."""
    if not edits:
        return scene.reflectance
    edited = scene.scratch.zeros(len(scene), np.float32)
    for span, _, channels in edited_spans(scene, edits):
        edited[span] = channels.reflectance
    return edited


def edited_spans(scene: Scene, edits: Sequence[Edit]) -> Iterator[tuple[slice, Samples, Channels]]:
    """A whole scene in spans of consecutive points, each with its samples and their channels after the edits."""
    index = FootprintIndex(edits, scene.frame)

    def edited(first: int) -> tuple[slice, Samples, Channels]:
        span = slice(first * BLOCK, min((first + BLOCKS_AT_ONCE) * BLOCK, len(scene)))
        samples = Samples.of_points(scene, span)
        return span, samples, apply_edits(index.over(scene.block_bounds[first : first + BLOCKS_AT_ONCE]), samples)

    for result in parallel_map(edited, range(0, len(scene.block_bounds), BLOCKS_AT_ONCE)):
        yield result
        scene.scratch.release_pages()


class Replay:
    """`apply_edits` with a checkpoint before the first edit that changed, so that the 500th stroke is as quick."""

    def __init__(self, samples: Samples) -> None:
        self.samples = samples
        self._edits: Sequence[Edit] = ()
        self._unedited = self._result = self._checkpoint = Channels.unedited(samples.reflectance)
        self._checkpoint_length = 0

    def __call__(self, edits: Sequence[Edit]) -> Channels:
        """The edited channels: the same object as last time, if the edits are the same. Do not write to them."""
        changed = compress(count(), map(is_not, edits, self._edits))  # with no loop in Python
        shared = next(changed, min(len(edits), len(self._edits)))
        if shared == len(edits) == len(self._edits):
            return self._result
        if shared == len(self._edits):
            self._checkpoint, self._checkpoint_length = self._result, shared
        elif shared < self._checkpoint_length:
            self._checkpoint, self._checkpoint_length = self._unedited, 0
        checkpoint = apply_edits(edits[self._checkpoint_length : shared], self.samples, self._checkpoint)
        self._edits, self._result = edits, apply_edits(edits[shared:], self.samples, checkpoint)
        self._checkpoint, self._checkpoint_length = checkpoint, shared
        return self._result
