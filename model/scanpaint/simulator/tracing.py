"""The ray tracer: a bounding volume hierarchy (BVH) of a street's primitives, and its traversal."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scanpaint.runtime.kernels import kernel
from scanpaint.simulator.ground import hit_ground
from scanpaint.simulator.primitives import MISS, Hit, RoadLayout, ShapeType
from scanpaint.simulator.shapes import hit_primitive
from scanpaint.simulator.vectors import Floats, Vector

MAX_DEPTH = 64  # entries in the traversal stack


class Street(NamedTuple):
    """A street with its BVH. Node n has children 2n and 2n + 1; node len(primitives) + i is primitive i."""

    layout: RoadLayout
    primitives: NDArray[np.void]
    boxes: Floats  # per node: lowest and highest corner


def _bounds(primitives: NDArray[np.void]) -> Floats:
    half_x, half_y, half_z = (np.abs(primitives[name]) for name in ("half_x", "half_y", "half_z"))
    cos, sin = np.abs(primitives["cos"]), np.abs(primitives["sin"])
    half = np.stack([cos * half_x + sin * half_y, sin * half_x + cos * half_y, half_z], axis=1)
    half += np.where(primitives["shape"] == ShapeType.CYLINDER, primitives["detail"], 0)[:, None]
    centre = np.stack([primitives["x"], primitives["y"], primitives["z"]], axis=1)
    return np.stack([centre - half, centre + half], axis=1)


def build_bvh(layout: RoadLayout, primitives: NDArray[np.void]) -> Street:
    """The street with a complete binary tree over its primitives, by median splits along the longest axis."""
    levels = int(np.ceil(np.log2(max(len(primitives), 2))))
    primitives = primitives[np.arange(2**levels) * len(primitives) // 2**levels]  # repeats fill the tree
    centres = _bounds(primitives).mean(axis=1)
    order = np.arange(len(primitives))
    for level in range(levels):
        groups = order.reshape(2**level, -1)
        members = centres[groups]
        axis = np.ptp(members, axis=1).argmax(axis=1)
        ranks = members[np.arange(len(groups)), :, axis].argsort(axis=1, kind="stable")
        order = np.take_along_axis(groups, ranks, axis=1).ravel()
    tiers = [_bounds(primitives[order])]
    while len(tiers[0]) > 1:
        pairs = tiers[0].reshape(-1, 4, 3)
        tiers.insert(0, np.stack([pairs.min(axis=1), pairs.max(axis=1)], axis=1))
    return Street(layout, primitives[order], np.concatenate([tiers[0], *tiers]))


@kernel
def _entry(boxes: Floats, node: int, origin: Vector, inverse: Vector) -> float:
    """The distance at which a ray enters a node's box, by the slab test; very far if it never does."""
    near, far = 0.0, 1e9
    for axis in range(3):
        low = (boxes[node, 0, axis] - origin[axis]) * inverse[axis]
        high = (boxes[node, 1, axis] - origin[axis]) * inverse[axis]
        near, far = max(near, min(low, high)), min(far, max(low, high))
    return near if near <= far else 1e9


@kernel
def trace(
    street: Street, origin: Vector, direction: Vector, leaves: float, stack: NDArray[np.int64], reach: float
) -> Hit:
    """The first surface within `reach` along a unit ray. `stack` is scratch space of MAX_DEPTH entries."""
    layout, primitives, boxes = street
    best = hit_ground(layout, origin, direction)
    if best.distance > reach:
        best = Hit(reach, MISS, best.normal)
    inverse = (1 / (direction[0] + 1e-12), 1 / (direction[1] + 1e-12), 1 / (direction[2] + 1e-12))
    stack[0] = 1  # the root
    waiting = 1
    while waiting:
        waiting -= 1
        node = stack[waiting]
        if node >= len(primitives):
            index = node - len(primitives)
            distance, normal = hit_primitive(primitives[index], origin, direction, best.distance, leaves)
            if 0 < distance < best.distance:
                best = Hit(distance, index, normal)
            continue
        left = _entry(boxes, 2 * node, origin, inverse)
        right = _entry(boxes, 2 * node + 1, origin, inverse)
        if max(left, right) < best.distance:
            stack[waiting] = 2 * node + (left <= right)
            waiting += 1
        if min(left, right) < best.distance:
            stack[waiting] = 2 * node + (left > right)
            waiting += 1
    return best
