"""Each point's descriptor: what the point decoder needs to know of it and its surroundings."""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from scanpaint.cloud.partition import Part
from scanpaint.cloud.scene import Scene
from scanpaint.generator.inputs.noise import point_noise
from scanpaint.generator.networks.points import DESCRIPTOR, PointEncoder
from scanpaint.progress import Progress, silent
from scanpaint.runtime.threads import Mapper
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
    scene: Scene, encoder: PointEncoder, device: torch.device, progress: Progress = silent, mapper: Mapper | None = None
) -> np.ndarray:
    """(N, DESCRIPTOR) int8, in LEVELS to the unit, for a scene that has its materials."""
    descriptors = scene.scratch.zeros((len(scene), DESCRIPTOR), np.int8)
    work = partial(_describe_part, scene, encoder, device)
    scene.partition.fill(descriptors, work, _HALO, "Describing surfaces", progress, mapper)
    return descriptors


@torch.inference_mode()
def _describe_part(scene: Scene, encoder: PointEncoder, device: torch.device, part: Part) -> np.ndarray:
    assert scene.material is not None
    height, reflectance, material = map(part.take, (scene.height, scene.reflectance, scene.material))
    cloud = EncoderInput.of(part.points, height, reflectance, material, encoder.unet.depth)
    levels = [Voxels.of(level, device) for level in cloud.pyramid.levels]
    learned = encoder(levels, torch.from_numpy(cloud.voxel_material).to(device).long()).cpu()
    descriptors = torch.empty((len(part), DESCRIPTOR), dtype=torch.int8)
    for start in range(0, len(part), _POINTS_AT_ONCE):
        span = slice(start, min(start + _POINTS_AT_ONCE, len(part)))
        at_points = interpolate(learned, *map(torch.from_numpy, cloud.pyramid.corners(span)))
        fixed = torch.from_numpy(cloud.fixed_channels(span, scene.frame.anchor_metres))
        descriptors[span] = torch.cat([at_points, fixed], 1).mul_(LEVELS).round_()
    return descriptors.numpy()
