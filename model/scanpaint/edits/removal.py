"""Which points edits remove."""

from collections.abc import Sequence

import numpy as np

from scanpaint.cloud.samples import Samples
from scanpaint.cloud.scene import Scene
from scanpaint.cloud.voxels import BLOCK, points_of
from scanpaint.edits.apply import apply_edits
from scanpaint.edits.edit import Edit
from scanpaint.edits.effect import Action
from scanpaint.edits.footprints import FootprintIndex, blocks_under, plan_bounds

_latest: tuple[tuple[Edit, ...], tuple[Edit, ...]] = (), ()


def deciding_removal(edits: Sequence[Edit]) -> tuple[Edit, ...]:
    """The edits up to the last that can remove or restore points. It is empty if none removes any."""
    global _latest
    known, deciding = _latest
    if edits is not known:  # the window asks several times for each frame
        _latest = tuple(edits), (deciding := _up_to_the_last_removal(edits))
    return deciding


def _up_to_the_last_removal(edits: Sequence[Edit]) -> tuple[Edit, ...]:
    actions = [None if edit.hidden else edit.action for edit in edits]
    if Action.REMOVE not in actions:
        return ()
    last = max(number for number, action in enumerate(actions) if action in (Action.REMOVE, Action.RESTORE))
    return tuple(edits[: last + 1])


def removed_points(scene: Scene, edits: Sequence[Edit]) -> np.ndarray:
    """The sorted indices of the scene's points that the edits remove."""
    edits = deciding_removal(edits)
    reaches = plan_bounds([edit for edit in edits if not edit.hidden and edit.action == Action.REMOVE], scene.frame)
    index = FootprintIndex(edits, scene.frame)
    removed = [np.zeros(0, np.int64)]
    for batch in scene.scratch.index_batches(blocks_under(scene, reaches), BLOCK):
        points = points_of(batch, len(scene))
        near = index.over(scene.block_bounds[batch])
        removed.append(points[apply_edits(near, Samples.of_points(scene, points)).removed > 0])
    return np.concatenate(removed)
