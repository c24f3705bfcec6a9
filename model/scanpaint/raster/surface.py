"""A raster made continuous: what shows through is dropped, and the holes are filled."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from scanpaint.camera import Camera
from scanpaint.camera.lens import pixel_rays
from scanpaint.camera.projection import MAX_DISTANCE
from scanpaint.cloud import Cloud
from scanpaint.cloud.samples import Samples
from scanpaint.raster.filters import box_blur, pull_push
from scanpaint.raster.nearest import spread_into_holes
from scanpaint.raster.occlusion import shows_through


@dataclass(frozen=True, eq=False)
class Surface:
    """(H, W) tensors on the raster's device. The filled ones mean little where `known` is low."""

    cloud: Cloud
    camera: Camera
    index: np.ndarray
    """The point seen in each pixel; -1 where the pixel is filled."""
    seen: Tensor
    """1 where `index` has a point, otherwise 0."""
    distance: Tensor
    reflectance: Tensor
    height: Tensor
    scatter: Tensor
    flatness: Tensor

    @classmethod
    def from_nearest_points(
        cls, cloud: Cloud, camera: Camera, distance: np.ndarray, index: np.ndarray, device: torch.device
    ) -> Surface:
        nearness = torch.from_numpy(distance).to(device).reciprocal().nan_to_num(posinf=0)
        per_point = cloud.reflectance, cloud.height, cloud.scatter, cloud.flatness
        attributes = torch.from_numpy(np.stack([values.take(index) for values in per_point])).to(device)
        seen = (nearness > 0) & ~shows_through(nearness, attributes[2], camera.lens.fx)
        # Nearness is filled, not distance, because it is close to linear across a plane.
        filled = pull_push(torch.cat([nearness[None], attributes]), seen.float())
        seen_index = np.where(seen.cpu().numpy(), index, -1)
        return cls(cloud, camera, seen_index, seen.float(), 1 / filled[0].clamp(min=1 / MAX_DISTANCE), *filled[1:])

    @cached_property
    def cover(self) -> Tensor:
        """How densely points lie within a few pixels, 0..1."""
        return box_blur(box_blur(self.seen, 2), 2).sqrt()

    @cached_property
    def wide_cover(self) -> Tensor:
        """The same within about 16 pixels."""
        return box_blur(box_blur(self.seen, 8), 8).sqrt()

    @cached_property
    def known(self) -> Tensor:
        """1 among points, fading to 0 in the sky and past the scanner's reach."""
        return (self.wide_cover * 8).clamp(max=1)

    @cached_property
    def rays(self) -> Tensor:
        """(3, H, W) unit vectors in world axes."""
        rays = torch.from_numpy(pixel_rays(self.camera.lens)).to(self.seen.device)
        return (rays.new_tensor(self.camera.rotation) @ rays.flatten(1)).view(rays.shape)

    @cached_property
    def samples(self) -> Samples:
        """The filled pixels, row by row, as places in the scene that edits apply to."""
        eye = self.rays.new_tensor(self.cloud.frame.to_local(self.camera.position))
        position = torch.addcmul(eye[:, None, None], self.rays, self.distance).flatten(1)
        planes = (self.reflectance, self.height, self.scatter, self.flatness)
        reflectance, height, scatter, flatness = (plane.flatten().cpu().numpy() for plane in planes)
        nearest = self.nearest_index.ravel()
        return Samples(self.cloud, nearest, position.cpu().numpy(), reflectance, height, scatter, flatness)

    @cached_property
    def nearest_index(self) -> np.ndarray:
        """`index`, with each hole given to a close pixel that has a point."""
        return spread_into_holes(self.index)[0]
