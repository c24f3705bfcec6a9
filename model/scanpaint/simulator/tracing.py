"""A street ready for rays: its things in a bounding volume hierarchy."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scanpaint.kernels import kernel
from scanpaint.simulator.ground import hit_ground
from scanpaint.simulator.shapes import hit_thing
from scanpaint.simulator.things import Hit, Layout, Shape
from scanpaint.simulator.vectors import Vector

MAX_DEPTH = 64


class Street(NamedTuple):
    """Node n of the hierarchy has children 2n and 2n + 1; node len(things) + i is thing i."""

    layout: Layout
    things: NDArray[np.void]
    boxes: NDArray[np.float64]  # per node: lowest and highest corner


def _bounds(things: NDArray[np.void]) -> NDArray[np.float64]:
    half_x, half_y, half_z = (np.abs(things[name]) for name in ("half_x", "half_y", "half_z"))
    cos, sin = np.abs(things["cos"]), np.abs(things["sin"])
    half = np.stack([cos * half_x + sin * half_y, sin * half_x + cos * half_y, half_z], axis=1)
    half += np.where(things["shape"] == Shape.ROD, things["detail"], 0)[:, None]
    centre = np.stack([things["x"], things["y"], things["z"]], axis=1)
    return np.stack([centre - half, centre + half], axis=1)


def assemble(layout: Layout, things: NDArray[np.void]) -> Street:
    """Sort the things into a complete binary tree, halving each group along its longest axis."""
    levels = int(np.ceil(np.log2(max(len(things), 2))))
    things = things[np.arange(2**levels) * len(things) // 2**levels]  # repeats fill the tree
    centres, order = _bounds(things).mean(axis=1), np.arange(len(things))
    for level in range(levels):
        groups = order.reshape(2**level, -1)
        members = centres[groups]
        axis = np.ptp(members, axis=1).argmax(axis=1)
        ranks = members[np.arange(len(groups)), :, axis].argsort(axis=1, kind="stable")
        order = np.take_along_axis(groups, ranks, axis=1).ravel()
    tiers = [_bounds(things[order])]
    while len(tiers[0]) > 1:
        pairs = tiers[0].reshape(-1, 4, 3)
        tiers.insert(0, np.stack([pairs.min(axis=1), pairs.max(axis=1)], axis=1))
    return Street(layout, things[order], np.concatenate([tiers[0], *tiers]))


@kernel
def _entry(boxes: NDArray[np.float64], node: int, origin: Vector, inverse: Vector) -> float:
    """Where a ray enters a node's box; very far if it never does."""
    near, far = 0.0, 1e9
    for axis in range(3):
        low = (boxes[node, 0, axis] - origin[axis]) * inverse[axis]
        high = (boxes[node, 1, axis] - origin[axis]) * inverse[axis]
        near, far = max(near, min(low, high)), min(far, max(low, high))
    return near if near <= far else 1e9


@kernel
def trace(
    street: Street,
    origin: Vector,
    direction: Vector,
    leaves: float,
    stack: NDArray[np.int64],
) -> Hit:
    """The first surface along a unit ray. `stack` is scratch space of MAX_DEPTH entries."""
    layout, things, boxes = street
    best = hit_ground(layout, origin, direction)
    inverse = (1 / (direction[0] + 1e-12), 1 / (direction[1] + 1e-12), 1 / (direction[2] + 1e-12))
    stack[0], waiting = 1, 1
    while waiting:
        waiting -= 1
        node = stack[waiting]
        if node >= len(things):
            index = node - len(things)
            distance, normal = hit_thing(things[index], origin, direction, best.distance, leaves)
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
