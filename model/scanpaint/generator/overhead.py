"""The aerial network's subject. Rows run north, and pixels lie on one grid that starts at the cloud's origin."""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import ArrayLike
from torch import Tensor

from scanpaint.cloud import Cloud
from scanpaint.cloud.samples import Samples
from scanpaint.edits import Edit, Shape
from scanpaint.generator.network import STRIDE
from scanpaint.generator.subject import Subject
from scanpaint.raster import Raster
from scanpaint.raster.filters import box_blur, cover_within
from scanpaint.raster.plan import GROUND_CEILING, Plan

CONTEXT = 2 * STRIDE
"""Pixels that the network gets to see around those that are wanted."""
FINEST, COARSEST = 0.25, 2.0
"""Metres. The network knows pixels of these sizes."""
PLANES = ("scale", "seen", "cover", "wide_cover", "relief", "shade", "height", "roughness", "gaps", "up", "sunward")
"""As many as a street view has, with the same names in the same places."""
_SUN_SLOPE = 1.7  # it stands in the south, 60° high
_THINNEST_LINE = 2.5  # pixels
_BACKDROP = 48


def pixel_for(cloud: Cloud) -> float:
    """Metres: the power of two that gives a pixel about one point."""
    return max(FINEST, 2.0 ** round(math.log2(0.85 / math.sqrt(cloud.spread.density))))


class Overhead(Subject):
    def __init__(self, cloud: Cloud, pixel: float, low: ArrayLike, high: ArrayLike, ground_only: bool = False) -> None:
        """From the column and row `low` up to `high`."""
        self.cloud, self.pixel, self.low, high = cloud, pixel, np.asarray(low), np.asarray(high)
        self.grain_corner = int(self.low[1]), int(self.low[0])
        box = np.array([[*self.low * pixel, -np.inf], [*(high - 1e-3) * pixel, np.inf]])
        self._top, self._ground = Plan(cloud, box, pixel), Plan(cloud, box, pixel, GROUND_CEILING)
        self.plan = self._ground if ground_only else self._top

    @property
    def samples(self) -> Samples:
        return self.plan.samples

    @cached_property
    def seen(self) -> Tensor:
        return torch.from_numpy(self.plan.seen).float()

    @cached_property
    def roughness(self) -> Tensor:
        """Metres. It is high in crowns, but not along the edge of a roof, which runs straight one way."""
        z = F.pad(self.image(self.samples.position[2])[None], (1, 1, 1, 1), mode="replicate")[0]
        sides = (
            z[:-2, 1:-1] + z[2:, 1:-1],
            z[1:-1, :-2] + z[1:-1, 2:],
            z[:-2, :-2] + z[2:, 2:],
            z[2:, :-2] + z[:-2, 2:],
        )
        bends = (torch.stack(sides) / 2 - z[1:-1, 1:-1]).abs().clamp(max=3)
        return box_blur(bends.amin(0), 2)

    @cached_property
    def geometry(self) -> Tensor:
        """PLANES, in their order."""
        z, height = self.image(self.samples.position[2]), self.image(self.samples.height)
        scale = min(self.pixel, COARSEST)
        north, east = torch.gradient(box_blur(z, 1), spacing=self.pixel)
        up = (east * east + north * north + 1).rsqrt()
        slope = _SUN_SLOPE * self.pixel * torch.arange(len(z))[:, None]
        shadows_top = (self.image(self._top.samples.position[2]) + slope).cummax(0).values - slope
        shade = box_blur((shadows_top - z).clamp(0, 2), 1)
        is_pierced = torch.from_numpy(self._ground.seen) & (height > 1)
        cover, wide_cover = cover_within(self.seen, 2), cover_within(self.seen, 8)
        planes = (
            torch.full_like(z, math.log(2 * scale)),
            self.seen,
            cover,
            wide_cover,
            ((z - box_blur(z, 4)) * (0.4 / scale)).tanh(),
            shade,
            (height * 3).asinh() * 0.5,
            (self.roughness * 20).log1p() * 0.6,
            (box_blur(is_pierced.float(), 2) / (cover * cover + 0.05)).sqrt(),
            up,
            north * up * 2,
        )
        return torch.stack(planes) * (wide_cover * 8).clamp(max=1)

    def image(self, values: np.ndarray) -> Tensor:
        """Of one value for each sample."""
        return torch.from_numpy(values).view(self.seen.shape)

    def resolved(self, edits: Sequence[Edit]) -> Sequence[Edit]:
        return [_at_least(edit, _THINNEST_LINE * self.pixel) for edit in edits]

    def at(self, picture: np.ndarray, xy: np.ndarray) -> np.ndarray:
        """(N, 3) uint8 colours of its picture at (2, N) local metres."""
        height, width = self.seen.shape
        grid = (xy.T / np.float32(self.pixel) - self.low.astype("f4")) * np.array([2 / width, 2 / height], "f4") - 1
        image = torch.from_numpy(picture).permute(2, 0, 1)[None].float()
        colours = F.grid_sample(image, torch.from_numpy(grid)[None, None], "bilinear", "border", align_corners=False)
        return colours[0, :, 0].T.round().byte().numpy()


class Draped(Overhead):
    """A camera's view of the orthophoto, laid over the surface that the camera sees."""

    def __init__(self, raster: Raster) -> None:
        self._surface, cloud = raster.surface, raster.cloud.whole or raster.cloud
        shown = raster.cloud.points[raster.index[raster.index >= 0], :2] if not raster.is_empty else np.zeros((1, 2))
        pixel, corners = pixel_for(cloud), np.array([shown.min(0), shown.max(0)])
        while np.prod(np.diff(corners, axis=0) / pixel) > 3 * raster.distance.size:  # finer than the view can show
            pixel *= 2
        super().__init__(cloud, pixel, *with_context(*np.floor(corners / pixel).astype(int)))

    def framed(self, picture: np.ndarray) -> np.ndarray:
        known = self._surface.known.cpu().numpy()[..., None]
        colours = self.at(picture, self._surface.samples.position[:2]).reshape(*known.shape[:2], 3)
        return (colours * known + _BACKDROP * (1 - known)).astype(np.uint8)


def with_context(first: np.ndarray, last: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The corners of an Overhead for these pixels. They lie on the network's grid, so that any two agree."""
    return first // STRIDE * STRIDE - CONTEXT, (last // STRIDE + 1) * STRIDE + CONTEXT


@lru_cache(4096)
def _at_least(edit: Edit, width: float) -> Edit:
    return edit.changed(width=width) if edit.shape == Shape.LINE and edit.width < width <= 1000 else edit
