"""The view of a model that colours points: a neural rendering of them, in layers where leaves are missing.

Leaves are geometry. Where a month or an edit has taken them, the image shows the trees behind, then the limbs, and then
the scene without its crowns. Those layers are generated once, when a gap first opens, so a new month only blends them.
"""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from scanpaint.cloud.materials import Material
from scanpaint.cloud.samples import Samples
from scanpaint.edits import Edit, apply_edits
from scanpaint.edits.apply import Replay
from scanpaint.edits.effect import Action, Channels
from scanpaint.generator.inputs.noise import view_noise
from scanpaint.generator.inputs.perspective import PerspectiveInput
from scanpaint.generator.inputs.points import IS_CROWN, Surfaces, has_leaf, leaf_order
from scanpaint.generator.limbs import REACH, limb_coverage
from scanpaint.generator.networks.neural_points import guidance
from scanpaint.generator.networks.seasons import Conditions, leaf_cover, may_snow, recoloured
from scanpaint.generator.point_colours import PointColours
from scanpaint.generator.views import WHOLE, Crop, Decoder, ImageNetwork, View, as_image
from scanpaint.raster.filters import double
from scanpaint.raster.hole_filling import FilledRaster, fill_from_nearest
from scanpaint.raster.peeling import rasterize_behind
from scanpaint.raster.raster import Raster
from scanpaint.runtime.threads import cached_property

_CROWN_REACH = 16
"""Half-size pixels from a scanned crown within which the leaves that the renderer adds belong to it."""
_CROWN_EDGE = 0.12, 0.5
"""The shares of foliage between which a pixel becomes crown. They are low, so that a bare one leaves no outline."""
_SPRAY = 0.3  # metres: when a pixel is this large, single leaves give way to their mean
_NEAR_TWIGS, _FAR_TWIGS, _SHRUB_TWIGS = 0.1, 0.55, 0.7
"""The opacity of the twigs that are too fine to be drawn as limbs."""
_SHRUB, _TREE = 1.2, 2.8  # metres above the ground
_SHADED_LEAF = 0.12
"""The grey level that the season network makes the colour of limbs from."""


class PointView(View):
    """A view through the renderer of a `NeuralPoints` model."""

    def __init__(self, network: ImageNetwork, colours: PointColours, inputs: PerspectiveInput) -> None:
        self.inputs = inputs
        self._colours = colours
        self._layer_of = partial(_Layer, network, colours)
        self._front = self._layer_of(inputs.filled)
        self._peeled_by: Sequence[Edit] = ()
        self._behind: dict[bool, _Layer] = {}

    def channels(self, edits: Sequence[Edit]) -> Channels:
        return self._front.channels(edits)

    def encode(self, edits: Sequence[Edit], crop: Crop = WHOLE) -> Decoder:
        front = _Rendering(self._front, edits, crop)
        if crop == WHOLE:  # a draft makes do with the layers that there are
            self._peel_by(edits)

        @cache
        def behind(has_trees: bool) -> _Rendering:
            return _Rendering(self._layer_behind(has_trees), edits, crop)

        @torch.inference_mode()
        def decode(month: float | None) -> np.ndarray:
            leaves = front.leaves(month)
            if leaves is None:
                return as_image(front.image(month))
            limbs = self._limb_colour()
            background = behind(False).with_limbs(behind(False).image(month, behind(False).leaves(month)), limbs)
            if month is None or leaf_cover(torch.tensor(month), torch.tensor([-1, 0, 1])).any():
                trees = behind(True)
                opacity = trees.broadleaf if (own := trees.leaves(month)) is None else trees.broadleaf * own
                background.lerp_(trees.with_limbs(trees.image(month), limbs), opacity)
            gaps = front.crown * (1 - leaves) * (1 - front.twigs)
            return as_image(front.image(month, leaves, front.twigs).lerp_(background, gaps))

        return decode

    def _peel_by(self, edits: Sequence[Edit]) -> None:
        """Drops the layers behind, if these edits change which points can be seen through."""
        channels = self.channels(edits)
        is_evergreen = channels.material_over(self.inputs.samples.material) == Material.EVERGREEN
        if not channels.thinning[is_evergreen].any():
            edits = [edit for edit in edits if edit.material or edit.action == Action.RESTORE]
        if list(edits) != list(self._peeled_by):
            self._peeled_by = edits
            self._behind = {}

    def _layer_behind(self, has_trees: bool) -> "_Layer":
        """The view without the nearest crown of each pixel, or without any."""
        if has_trees not in self._behind:
            filled = self._front.inputs.filled
            nearest = self._crown_labels(filled.samples, self.channels(self._peeled_by)) if has_trees else None
            raster = rasterize_behind(Raster(filled.scene, filled.camera, filled.zbuffer), self._labels_of, nearest)
            self._behind[has_trees] = self._layer_of(raster.filled)
        return self._behind[has_trees]

    def _labels_of(self, points: np.ndarray) -> np.ndarray:
        samples = Samples.of_points(self.inputs.scene.whole, points)
        return self._crown_labels(samples, apply_edits(self._peeled_by, samples))

    @staticmethod
    def _crown_labels(samples: Samples, channels: Channels) -> np.ndarray:
        """A label for each tree's samples that can lose their leaves, and 0 for all others."""
        assert samples.scene.objects is not None
        material = channels.material_over(samples.material)
        can_open = (material == Material.FOLIAGE) | (IS_CROWN.take(material) & (channels.thinning > 0))
        return (samples.scene.objects[samples.points] | 1) * can_open

    def _limb_colour(self) -> Tensor:
        grey = torch.full((3, 1, 1), _SHADED_LEAF, device=self._colours.device)
        shares = F.one_hot(torch.full_like(grey[0], Material.FOLIAGE).long(), len(Material)).movedim(-1, 0)
        return recoloured(grey, self._colours.change(grey, shares, 1, Conditions(fallen=1)))


class _Layer:
    """One filled raster, with what no edit or month changes about it."""

    def __init__(self, network: ImageNetwork, colours: PointColours, filled: FilledRaster) -> None:
        self.network = network
        self.colours = colours
        self.inputs = PerspectiveInput(filled, filled.hit.shape[::-1])
        self.channels = Replay(filled.samples)
        self.pixels = np.arange(filled.hit.numel(), dtype=np.int32).reshape(filled.hit.shape)

    @cached_property
    def unedited(self) -> np.ndarray:
        """(H × W, 3) uint8: the late-summer colour of each pixel's nearest point."""
        filled = self.inputs.filled
        hits = np.flatnonzero(filled.index >= 0)
        colours = np.zeros((self.pixels.size, 3), np.uint8)
        colours[hits] = self.colours.in_summer(filled.samples, Channels.unedited(filled.samples.reflectance), hits)
        return colours.take(filled.nearest_hit.ravel(), axis=0)

    @cached_property
    def noise(self) -> Tensor:
        return view_noise(self.inputs.filled)

    @cached_property
    def leaf_order(self) -> Tensor:
        return self.as_image(leaf_order(self.inputs.scene, self.inputs.samples.position))

    @cached_property
    def limbs(self) -> Tensor:
        return self.as_image(limb_coverage(self.inputs.filled))

    def as_image(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).view(self.pixels.shape).to(self.network.device)


class _Rendering:
    """A crop of a layer after the edits, as the renderer draws it in late summer.

    The renderer gives materials at half size, so the season network works at half size too.
    """

    @torch.inference_mode()
    def __init__(self, layer: _Layer, edits: Sequence[Edit], crop: Crop) -> None:
        self._layer = layer
        self._crop = crop
        self._device = layer.network.device
        channels = layer.channels(edits)
        material = channels.material_over(layer.inputs.samples.material)
        image, shares = self._rendered(channels, material)
        height, width = layer.pixels[crop].shape
        self._summer = image[0, :, :height, :width]
        self._halved = _halved(self._summer)
        blocks = layer.pixels[crop][::2, ::2]
        self._shares = shares[0, :, : blocks.shape[0], : blocks.shape[1]]
        self._obey(channels.material.take(blocks))
        self._surfaces = self._surfaces_of(blocks, channels, material)
        self._crowns = self._surfaces.crowns(self._device)
        self._conditions = cache(partial(self._surfaces.conditions, self._device))
        # The scan and the edits say which kind of crown it is.
        crown = self._shares[Material.FOLIAGE] + self._shares[Material.EVERGREEN]
        self._shares[Material.FOLIAGE] = crown * self._crowns.is_broadleaf.view(crown.shape)
        self._shares[Material.EVERGREEN] = crown - self._shares[Material.FOLIAGE]

    def _rendered(self, channels: Channels, material: np.ndarray) -> list[Tensor]:
        layer, crop = self._layer, self._crop
        samples, filled = layer.inputs.samples, layer.inputs.filled
        colours = layer.unedited
        is_edited = layer.pixels[crop][
            (channels.painted + channels.material + channels.hinted > 0).reshape(layer.pixels.shape)[crop]
        ]
        if len(is_edited):
            colours = colours.copy()
            colours[is_edited] = layer.colours.in_summer(samples, channels, is_edited)
        is_crown = IS_CROWN.take(material)  # where reflectance stands for the amount of leaves
        arrays = material, channels.painted * ~is_crown, np.where(is_crown, samples.reflectance, channels.reflectance)
        codes, painted, reflectance = (layer.as_image(values)[crop] for values in arrays)
        shown = torch.from_numpy(colours).view(*layer.pixels.shape, 3)[crop].to(self._device) / 255
        guides = guidance(shown, codes.long(), painted, filled.valid[crop].to(self._device))
        return layer.network.encode(layer.inputs.geometry[:, *crop], reflectance[None], layer.noise[:, *crop], guides)

    def _obey(self, told: np.ndarray) -> None:
        """Puts the materials that edits told in place of the renderer's, but for its sky."""
        if told.any():
            codes = torch.from_numpy(told).to(self._device)
            wanted = (codes == torch.arange(1, len(Material), device=self._device)[:, None, None]) * (
                1 - self._shares[0]
            )
            self._shares[1:] = wanted.where(codes > 0, self._shares[1:])

    def _surfaces_of(self, blocks: np.ndarray, channels: Channels, material: np.ndarray) -> Surfaces:
        """The sample for each half-size pixel. Where the renderer drew leaves, it is the nearest of a scanned crown."""
        inputs = self._layer.inputs
        is_scanned = (inputs.filled.density[self._crop][::2, ::2] > 0.3).cpu().numpy()
        nearest, squared = fill_from_nearest(np.where(IS_CROWN.take(material.take(blocks)) & is_scanned, blocks, -1))
        has_leaves = (self._shares[Material.FOLIAGE] + self._shares[Material.EVERGREEN] > _CROWN_EDGE[0]).cpu().numpy()
        chosen = np.where(has_leaves & (squared <= _CROWN_REACH**2), nearest, blocks)
        return Surfaces(inputs.samples, channels, chosen.ravel(), self._layer.colours.style)

    @cached_property
    def crown(self) -> Tensor:
        return self._mask_of(self._shares[Material.FOLIAGE] + self._shares[Material.EVERGREEN])

    @cached_property
    def broadleaf(self) -> Tensor:
        return self._mask_of(self._shares[Material.FOLIAGE])

    def _mask_of(self, share: Tensor) -> Tensor:
        return _ramp(double(share, self._summer, "bilinear"), *_CROWN_EDGE)

    @cached_property
    def twigs(self) -> Tensor:
        """The opacity of a crown that has no leaves, apart from its limbs."""
        filled = self._layer.inputs.filled
        distance, height = (image[self._crop].to(self._device) for image in (filled.distance, filled.height))
        in_trees = _NEAR_TWIGS + (_FAR_TWIGS - _NEAR_TWIGS) * _ramp(distance, REACH / 4, REACH)
        return in_trees.lerp(in_trees.new_tensor(_SHRUB_TWIGS), _ramp(height, _TREE, _SHRUB))

    def leaves(self, month: float | None) -> Tensor | None:
        """From 0 to 1: whether each pixel has its leaf, if it is a crown's. None if every crown is in full leaf."""
        cover = self._crowns.cover(month).view(self._halved.shape[1:])
        if cover.min() == 1 or ((1 - double(cover, self._summer)) * self.crown).max() == 0:
            return None
        cover = double(cover, self._summer)
        filled = self._layer.inputs.filled
        pixel_size = filled.distance[self._crop].to(self._device) / filled.camera.lens.fx
        return has_leaf(cover, self._layer.leaf_order[self._crop]).lerp_(cover, _ramp(pixel_size, 0, _SPRAY))

    def image(self, month: float | None, leaves: Tensor | None = None, twigs: Tensor | float = 1.0) -> Tensor:
        """(3, H, W) in a month. Between its `leaves`, a crown has the colour of twigs as far as they are opaque."""
        if leaves is None and month is None and not self._surfaces.channels.painted.any():
            return self._summer.clone()
        shape = self._halved.shape[1:]
        fallen = torch.zeros_like(self._halved[0])
        if leaves is not None:
            in_leaf, bare = _halved(torch.stack([leaves, (1 - leaves) * (1 - self.crown * (1 - twigs))]))
            fallen = bare / (bare + in_leaf + 1e-6)
        given = self._conditions(may_snow(month))._replace(fallen=fallen)
        conditions = Conditions(*(torch.as_tensor(values).view(shape) for values in given))
        change = self._layer.colours.change(self._halved, self._shares, month, conditions)
        return recoloured(self._summer, double(change, self._summer, "bilinear"))

    def with_limbs(self, image: Tensor, colour: Tensor) -> Tensor:
        return image.lerp_(colour, self._layer.limbs[self._crop])


def _halved(image: Tensor) -> Tensor:
    return F.avg_pool2d(image, 2, ceil_mode=True)


def _ramp(values: Tensor, low: float, high: float) -> Tensor:
    return ((values - low) / (high - low)).clamp_(0, 1)
