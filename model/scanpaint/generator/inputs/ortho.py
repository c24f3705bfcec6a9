"""The input of a model that generates orthophotos. Rows run north, on one grid from the cloud's origin."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import ArrayLike
from torch import Tensor

from scanpaint.cloud.overhead import pixel_size_for
from scanpaint.cloud.samples import Samples
from scanpaint.cloud.scene import Scene
from scanpaint.edits import Edit, Shape
from scanpaint.generator.inputs.channels import STRIDE, GeneratorInput
from scanpaint.raster.filters import box_blur, hit_density
from scanpaint.raster.hole_filling import NEAR_RADIUS, WIDE_RADIUS, validity
from scanpaint.raster.plan import GROUND_CEILING, Plan
from scanpaint.raster.raster import Raster
from scanpaint.runtime.threads import cached_property

CONTEXT = 2 * STRIDE
"""Pixels that the network gets to see around those that are wanted."""
COARSEST = 2.0
"""Metres: the largest pixel size in training."""
_SUN_SLOPE = 1.7  # metres per metre: the sun stands in the south, 60° high
_THINNEST_LINE = 2.5  # pixels
_BACKDROP = 48  # the grey level of a draped view where it shows no points


class OrthoInput(GeneratorInput):
    """The input for a rectangle of the orthophoto."""

    GEOMETRY = (
        *("pixel_size", "hit", "density", "wide_density", "relief", "shade"),
        *("height", "curvature", "gaps", "up", "sunward"),
    )

    def __init__(self, scene: Scene, pixel: float, low: ArrayLike, high: ArrayLike, ground_only: bool = False) -> None:
        """The pixels of `pixel` metres from the column and row `low` up to `high`."""
        self.scene = scene
        self.pixel = pixel
        self.low = np.asarray(low)
        self.noise_origin = int(self.low[1]), int(self.low[0])
        box = np.array([[*self.low * pixel, -np.inf], [*(np.asarray(high) - 1e-3) * pixel, np.inf]])
        self._top, self._ground = Plan(scene, box, pixel), Plan(scene, box, pixel, GROUND_CEILING)
        self.plan = self._ground if ground_only else self._top

    @classmethod
    def of(cls, raster: Raster) -> "OrthoInput":
        return DrapedOrthoInput(raster)

    @property
    def samples(self) -> Samples:
        return self.plan.samples

    @cached_property
    def hit(self) -> Tensor:
        return torch.from_numpy(self.plan.hit).float()

    @cached_property
    def curvature(self) -> Tensor:
        """The least second difference of z, in metres. It is high in crowns, but not along a roof's straight edge."""
        z = F.pad(self.image(self.samples.position[2])[None], (1, 1, 1, 1), mode="replicate")[0]
        along_axes = z[:-2, 1:-1] + z[2:, 1:-1], z[1:-1, :-2] + z[1:-1, 2:]
        along_diagonals = z[:-2, :-2] + z[2:, 2:], z[2:, :-2] + z[:-2, 2:]
        bends = (torch.stack(along_axes + along_diagonals) / 2 - z[1:-1, 1:-1]).abs().clamp(max=3)
        return box_blur(bends.amin(0), 2)

    @cached_property
    def geometry(self) -> Tensor:
        z, height = self.image(self.samples.position[2]), self.image(self.samples.height)
        scale = min(self.pixel, COARSEST)
        north, east = torch.gradient(box_blur(z, 1), spacing=self.pixel)
        up = (east * east + north * north + 1).rsqrt()
        slope = _SUN_SLOPE * self.pixel * torch.arange(len(z))[:, None]
        shadows_top = (self.image(self._top.samples.position[2]) + slope).cummax(0).values - slope
        is_pierced = torch.from_numpy(self._ground.hit) & (height > 1)
        density, wide_density = hit_density(self.hit, NEAR_RADIUS), hit_density(self.hit, WIDE_RADIUS)
        channels = {
            "pixel_size": torch.full_like(z, math.log(2 * scale)),
            "hit": self.hit,
            "density": density,
            "wide_density": wide_density,
            "relief": ((z - box_blur(z, 4)) * (0.4 / scale)).tanh(),
            "shade": box_blur((shadows_top - z).clamp(0, 2), 1),
            "height": (height * 3).asinh() * 0.5,
            "curvature": (self.curvature * 20).log1p() * 0.6,
            "gaps": (box_blur(is_pierced.float(), 2) / (density * density + 0.05)).sqrt(),
            "up": up,
            "sunward": north * up * 2,
        }
        return torch.stack([channels[name] for name in self.GEOMETRY]) * validity(wide_density)

    def image(self, values: np.ndarray) -> Tensor:
        """One value for each sample, as an image."""
        return torch.from_numpy(values).view(self.hit.shape)

    def widen_thin_lines(self, edits: Sequence[Edit]) -> Sequence[Edit]:
        return with_visible_lines(edits, self.pixel)

    def sample(self, image: np.ndarray, xy: np.ndarray) -> np.ndarray:
        """(N, 3) uint8 colours of its generated image at (2, N) local metres, interpolated bilinearly."""
        height, width = self.hit.shape
        grid = (xy.T / np.float32(self.pixel) - self.low.astype("f4")) * np.array([2 / width, 2 / height], "f4") - 1
        batch = torch.from_numpy(image).permute(2, 0, 1)[None].float()
        colours = F.grid_sample(batch, torch.from_numpy(grid)[None, None], "bilinear", "border", align_corners=False)
        return colours[0, :, 0].T.round().byte().numpy()


class DrapedOrthoInput(OrthoInput):
    """The input for a camera's view of the orthophoto, which is draped over the surface that the camera sees."""

    def __init__(self, raster: Raster) -> None:
        self._filled = raster.filled
        shown = raster.cloud.points[raster.index[raster.index >= 0], :2] if not raster.is_empty else np.zeros((1, 2))
        corners = np.array([shown.min(0), shown.max(0)])
        pixel = pixel_size_for(raster.scene)
        while np.prod(np.diff(corners, axis=0) / pixel) > 3 * raster.distance.size:  # finer than the view can show
            pixel *= 2
        super().__init__(raster.scene.whole, pixel, *with_context(*np.floor(corners / pixel).astype(int)))

    def postprocess(self, image: np.ndarray) -> np.ndarray:
        valid = self._filled.valid.cpu().numpy()[..., None]
        colours = self.sample(image, self._filled.samples.position[:2]).reshape(*valid.shape[:2], 3)
        return (colours * valid + _BACKDROP * (1 - valid)).astype(np.uint8)


def with_context(first: np.ndarray, last: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The corners of an input for these pixels. They lie on the network's grid, so that any two inputs agree."""
    return first // STRIDE * STRIDE - CONTEXT, (last // STRIDE + 1) * STRIDE + CONTEXT


def with_visible_lines(edits: Sequence[Edit], pixel: float) -> list[Edit]:
    """The edits, with no line thinner than pixels of this many metres can show."""
    return [_widened(edit, _THINNEST_LINE * pixel) for edit in edits]


@lru_cache(4096)
def _widened(edit: Edit, width: float) -> Edit:
    return edit.changed(width=width) if edit.shape == Shape.LINE and edit.width < width <= 1000 else edit
