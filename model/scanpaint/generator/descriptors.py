"""Each point's descriptor: what the point decoder needs to know of it and its surroundings."""

from typing import NamedTuple

import numpy as np
import torch

from scanpaint.cloud.partition import Part
from scanpaint.cloud.scene import Scene
from scanpaint.generator.inputs.noise import point_noise
from scanpaint.generator.networks.points import DESCRIPTOR, PointEncoder
from scanpaint.progress import Progress, silent
from scanpaint.sparse.operations import interpolate
from scanpaint.sparse.pyramid import Pyramid, build_pyramid
from scanpaint.sparse.unet import Voxels

LEVELS = 127
"""The steps of a stored descriptor between 0 and 1."""
_HALO = 9.6  # metres: the encoder's receptive field, in whole columns
_POINTS_AT_ONCE = 1 << 15


class EncoderInput(NamedTuple):
    """A cloud as the encoder reads it, with what its descriptors hold besides."""

    pyramid: Pyramid
    voxel_material: np.ndarray
    height: np.ndarray
    smoothed: np.ndarray
    """Each point's reflectance without the noise of a single return."""

    @classmethod
    def of(
        cls, points: np.ndarray, height: np.ndarray, reflectance: np.ndarray, material: np.ndarray, depth: int
    ) -> "EncoderInput":
        pyramid = build_pyramid(points, height, reflectance, depth)
        voxel_material = np.zeros(len(pyramid.levels[0].features), np.uint8)
        voxel_material[pyramid.voxel_of] = material
        return cls(pyramid, voxel_material, height, pyramid.local_means(reflectance))

    def fixed_channels(self, chosen: slice | np.ndarray, origin: np.ndarray) -> np.ndarray:
        """(n, 4): the channels that are not learned. `origin` is the local frame's, in metres."""
        height = self.height[chosen]
        noise = point_noise(self.pyramid.points[:, chosen], origin)
        return np.column_stack([2 * self.smoothed[chosen] - 1, height / (np.abs(height) + 0.7), *noise])


def describe_points(
    scene: Scene, encoder: PointEncoder, device: torch.device, progress: Progress = silent
) -> np.ndarray:
    """(N, DESCRIPTOR) int8, in LEVELS to the unit, for a scene that has its materials."""
    assert scene.material is not None
    attributes = scene.height, scene.reflectance, scene.material
    origin = scene.frame.anchor_metres
    descriptors = scene.scratch.zeros((len(scene), DESCRIPTOR), np.int8)

    @torch.inference_mode()
    def describe(part: Part) -> None:
        height, reflectance, material = map(part.take, attributes)
        cloud = EncoderInput.of(part.points, height, reflectance, material, encoder.unet.depth)
        levels = [Voxels.of(level, device) for level in cloud.pyramid.levels]
        learned = encoder(levels, torch.from_numpy(cloud.voxel_material).to(device).long()).cpu()
        own = torch.from_numpy(descriptors[part.own])
        for start in range(0, len(part), _POINTS_AT_ONCE):
            span = slice(start, min(start + _POINTS_AT_ONCE, len(part)))
            at_points = interpolate(learned, *map(torch.from_numpy, cloud.pyramid.corners(span)))
            own[span] = (
                torch.cat([at_points, torch.from_numpy(cloud.fixed_channels(span, origin))], 1).mul_(LEVELS).round_()
            )

    for _ in scene.partition.map(describe, _HALO, "Describing surfaces", progress):
        pass
    return descriptors
