"""A depth for each pixel of a labelled photo: level ground, with upright things standing where they touch it.

This is the idea of Hoiem, Efros and Hebert's "Automatic Photo Pop-up" (2005). The camera is level, so depth is constant
up a vertical surface, and inverse depth is linear across any plane.
"""

from enum import IntEnum

import numpy as np
from scipy import ndimage

from scanpaint.camera import Lens
from scanpaint.cloud.materials import CROWNS, GROUND, Material

FARTHEST = 80.0  # metres


class Layer(IntEnum):
    """The kinds of surface that are placed alike."""

    NONE = 0
    GROUND = 1
    BUILDING = 2
    PLANT = 3
    VEHICLE = 4
    POST = 5
    """Anything slender: a pole, a trunk or a person."""


_MEMBERS = {
    Layer.GROUND: GROUND,
    Layer.BUILDING: (Material.WALL, Material.ROOF, Material.GLASS),
    Layer.PLANT: CROWNS,
    Layer.VEHICLE: (Material.VEHICLE, Material.TYRE),
    Layer.POST: (Material.FURNITURE, Material.WOOD, Material.PERSON),
}
_TALLEST = {Layer.BUILDING: 11.0, Layer.VEHICLE: 3.2, Layer.POST: 10.0, Layer.PLANT: 14.0}
"""Metres. A thing that would be taller must be nearer, as is a crown that hangs over a distant road."""
_GAP = 2.5  # metres between a thing and the one that shows above it
_HIDDEN_FOOT_WEIGHT = 0.05  # how much that guess counts, beside a foot that is seen on the ground
_CROWN_RADIUS = 3.0  # metres
_ROOF_RUN = 1.5  # metres back for each metre up


def depth_of(photo: np.ndarray, materials: np.ndarray, lens: Lens, camera_height: float) -> np.ndarray:
    """H×W metres along the optical axis, NaN for the sky and the camera's own car. The horizon is at `lens.cy`."""
    below = (np.arange(lens.height) + 0.5 - lens.cy)[:, None] / lens.fy  # the tangent of the angle below the horizon
    ground = np.broadcast_to(camera_height / below.clip(camera_height / FARTHEST), materials.shape)
    layers = _layers(materials, is_beyond_ground=ground >= FARTHEST)
    guess, weight = _stacked(layers, ground)
    depth = np.where(layers == Layer.GROUND, ground, np.nan)
    for layer, tallest in _TALLEST.items():
        mask = layers == layer
        if layer == Layer.PLANT:
            guess = np.minimum(guess, _crowns_on_trunks(materials == Material.WOOD, depth, lens.fx))
        farthest = np.minimum(ground, (tallest - camera_height) / (-below).clip(1e-3))
        depth[mask] = _smoothed(layer, mask, guess, weight, farthest)[mask]
    depth *= 1 + _ROOF_RUN * _rows_above_foot(materials == Material.ROOF).clip(max=0.2 * lens.fy) / lens.fy
    depth += _rounding(layers == Layer.VEHICLE, depth / lens.fx, radius=0.6)
    depth += _crown_relief(photo, layers == Layer.PLANT, depth / lens.fx)
    return np.where(below > 0, np.minimum(depth, camera_height / below.clip(1e-6)), depth)  # nothing is underground


def masked_blur(image: np.ndarray, weight: np.ndarray, sigma: float | tuple[float, float]) -> np.ndarray:
    """A Gaussian blur in which each pixel counts by its weight."""
    weight = weight.astype(np.float32)
    weighted = np.where(weight > 0, image * weight, 0).astype(np.float32)
    return ndimage.gaussian_filter(weighted, sigma) / ndimage.gaussian_filter(weight, sigma).clip(1e-12)


def _layers(materials: np.ndarray, is_beyond_ground: np.ndarray) -> np.ndarray:
    layers = np.zeros(materials.shape, np.uint8)
    for layer, members in _MEMBERS.items():
        layers[np.isin(materials, members)] = layer
    layers[(layers == Layer.GROUND) & is_beyond_ground] = Layer.PLANT  # a bank or a hill
    vehicles, walls = (ndimage.uniform_filter(1.0 * (materials == m), 21) for m in (Material.VEHICLE, Material.WALL))
    layers[(materials == Material.GLASS) & (vehicles > walls + 0.01)] = Layer.VEHICLE
    for body in (Layer.BUILDING, Layer.VEHICLE):  # signs and hubs lie on what surrounds them
        layers[ndimage.binary_fill_holes(layers == body) & (layers != Layer.NONE)] = body
    regions, _ = ndimage.label(layers == Layer.VEHICLE)
    height, width = regions.shape
    for number, (rows, columns) in enumerate(ndimage.find_objects(regions), 1):
        if rows.stop == height and rows.start > 0.75 * height and columns.stop - columns.start > 0.6 * width:
            layers[regions == number] = Layer.NONE  # the bonnet
    return layers


def _stacked(layers: np.ndarray, ground: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A first depth and its weight, from going up each column: a thing stands on the ground, or behind the last."""
    depths = np.empty(layers.shape)
    weights = np.empty(layers.shape)
    last = np.full(layers.shape[1], Layer.GROUND)
    depth = 0.85 * ground[-1]  # what the image's edge cuts off stands a little nearer
    weight = np.ones(len(last))
    for row in reversed(range(len(layers))):
        layer = layers[row]
        is_behind = (layer != last) & (last != Layer.GROUND) & (layer != Layer.NONE)
        gap = np.where(last == Layer.POST, 0.1, _GAP)
        depth = np.where(layer == Layer.GROUND, ground[row], np.minimum(depth + gap * is_behind, ground[row]))
        weight = np.where(layer == Layer.GROUND, 1, np.where(is_behind, _HIDDEN_FOOT_WEIGHT, weight))
        last = np.where(layer == Layer.NONE, last, layer)
        depths[row] = depth
        weights[row] = weight
    return depths, weights


def _crowns_on_trunks(wood: np.ndarray, depth: np.ndarray, focal: float) -> np.ndarray:
    """The depth of the nearest trunk whose crown could cover each pixel, or infinity."""
    crowns = np.full(wood.shape, np.inf)
    regions, _ = ndimage.label(wood, np.ones((3, 3)))
    for number, (rows, columns) in enumerate(ndimage.find_objects(regions), 1):
        if rows.stop - rows.start > max(15, 1.5 * (columns.stop - columns.start)):
            trunk = np.median(depth[rows, columns][regions[rows, columns] == number])
            reach = int(np.nan_to_num(_CROWN_RADIUS * focal / trunk))
            crown = crowns[: max(rows.stop - reach // 2, 0), max(columns.start - reach, 0) : columns.stop + reach]
            np.fmin(crown, trunk + 0.5, out=crown)
    return crowns


def _smoothed(layer: Layer, mask: np.ndarray, guess: np.ndarray, weight: np.ndarray, limit: np.ndarray) -> np.ndarray:
    """A layer's depth, smoothed within each of its regions. `limit` is the farthest that each pixel can be."""
    if layer == Layer.PLANT:  # crowns are in many pieces, and lean over
        return 1 / masked_blur(1 / np.minimum(guess, limit), mask * weight, (10, 12)).clip(1 / FARTHEST)
    depth = np.zeros(mask.shape)
    regions, _ = ndimage.label(mask, np.ones((3, 3)))
    for number, box in enumerate(ndimage.find_objects(regions), 1):
        inside = regions[box] == number
        weights = inside * weight[box]
        nearness = (weights / guess[box]).sum(0) / weights.sum(0)
        nearness = np.maximum(nearness, (inside / limit[box]).max(0))
        if layer == Layer.VEHICLE:  # the road shows under a car, so its wheels say where it is
            nearness = ndimage.grey_closing(nearness, 25, mode="nearest")
        if layer == Layer.POST and inside.shape[0] > inside.shape[1]:
            nearness[:] = nearness.max()
        np.copyto(depth[box], 1 / _straightened(nearness, weights.sum(0)), where=inside)
    return depth


def _straightened(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Local linear regression, which leaves a plane's inverse depth as it is and irons out a ragged foot."""
    places = np.arange(len(values))
    offset = places - places[:, None]
    kernel = weights * np.exp(-0.5 * (offset / np.clip(len(values) / 6, 4, 18)) ** 2)
    kernel /= kernel.sum(1, keepdims=True)
    centre = (kernel * offset).sum(1)
    centred = offset - centre[:, None]
    slope = (kernel * centred) @ values / ((kernel * centred**2).sum(1) + 1)
    return (kernel @ values - slope * centre).clip(values.min(), values.max())


def _rows_above_foot(mask: np.ndarray) -> np.ndarray:
    """For each pixel of the mask, how many rows of it lie below without a break."""
    count = np.cumsum(mask[::-1], 0)
    return ndimage.uniform_filter1d((count - np.maximum.accumulate(count * ~mask[::-1], 0))[::-1] * 1.0, 5) * mask


def _rounding(mask: np.ndarray, pixel_size: np.ndarray, radius: float) -> np.ndarray:
    """The metres by which a body falls back towards its outline, along a quarter of a circle."""
    inset = (ndimage.distance_transform_edt(mask) * pixel_size / radius).clip(0, 1)
    return np.where(mask, radius * (1 - np.sqrt(inset * (2 - inset))), 0)


def _crown_relief(photo: np.ndarray, mask: np.ndarray, pixel_size: np.ndarray) -> np.ndarray:
    """The metres to add to foliage: a crown is round, its lit clumps stand out, and its dark hollows lie deep."""
    light = np.log(photo.mean(2) + 12)
    fine, middle, broad = (masked_blur(light, mask, sigma) for sigma in (1, 3.5, 14))
    hollowness = 0.6 * np.tanh(3 * (middle - fine)) + np.tanh(3 * (broad - middle))
    clump = (14 * pixel_size).clip(0.15, 1.2)  # metres
    outline = ndimage.binary_closing(np.pad(mask, 3, "edge"), iterations=2)[3:-3, 3:-3]
    return np.where(mask, clump * hollowness + _rounding(outline, pixel_size, radius=1.8), 0)
