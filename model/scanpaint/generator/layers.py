"""One layer of a neural rendering of points: the renderer's image of a filled raster, and that image in a month."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from scanpaint.cloud.materials import Material
from scanpaint.edits import Edit
from scanpaint.edits.apply import Replay
from scanpaint.edits.effect import Channels
from scanpaint.generator.inputs.noise import view_noise
from scanpaint.generator.inputs.perspective import PerspectiveInput
from scanpaint.generator.inputs.points import IS_CROWN, Surfaces, has_leaf, leaf_order, lushness, material_mask
from scanpaint.generator.limbs import REACH, limb_coverage
from scanpaint.generator.networks.neural_points import guidance
from scanpaint.generator.networks.seasons import SEASONAL, Conditions, may_snow, recoloured
from scanpaint.generator.point_colours import PointColours
from scanpaint.generator.views import Crop, ImageNetwork
from scanpaint.raster.filters import box_blur, double
from scanpaint.raster.hole_filling import FilledRaster, fill_from_nearest
from scanpaint.runtime.threads import cached_property

_IS_SEASONLESS = material_mask(*set(Material) - {*SEASONAL, Material.WOOD})
"""To the seasons, these are all like a wall. Wood is left out, since it lies among leaves."""
_SCANNED = 0.3
"""The density of hits from which a pixel shows the scan, and not a guess."""
_CROWN_REACH = 16
"""Half-size pixels from a scanned crown within which the renderer may have drawn its leaves."""
_SOME, _MOSTLY = 0.15, 0.6  # shares of a material in a pixel
_LEAF_TO_SKY = 0.25, 0.7  # of the blue channel
_SKY_GREY = 0.8
_SPRAY = 0.3  # metres: when a pixel is this large, single leaves give way to their mean
_GROWTH = 0.7  # metres by which the lushest crown grows
_NEAR_TWIGS, _FAR_TWIGS, _SHRUB_TWIGS = 0.06, 0.5, 0.7
"""The opacity of the twigs that are too fine to be drawn as limbs."""
_SHRUB, _TREE = 1.2, 2.8  # metres above the ground


class Layer:
    """A filled raster, with what no edit or month changes about its image."""

    def __init__(self, network: ImageNetwork, colours: PointColours, filled: FilledRaster) -> None:
        self.network = network
        self.colours = colours
        self.filled = filled
        self.channels = Replay(filled.samples)
        height, width = filled.hit.shape
        self.pixels = np.arange(height * width, dtype=np.int32).reshape(height, width)
        self._geometry = PerspectiveInput(filled, (width, height)).geometry
        self._noise = view_noise(filled)

    def render(self, channels: Channels, crop: Crop) -> list[Tensor]:
        """A crop's late-summer image, and its half-size shares of materials. Only edited pixels are decoded anew."""
        samples = self.filled.samples
        pixels = self.pixels[crop]
        colours = self._unedited.take(pixels, axis=0)
        is_edited = self._as_image(channels.painted + channels.material + channels.hinted > 0)[crop]
        colours[is_edited] = self.colours.in_summer(samples, channels, pixels[is_edited])
        material = channels.material_over(samples.material)
        is_crown = IS_CROWN.take(material)  # where reflectance stands for the amount of leaves
        arrays = material, channels.painted * ~is_crown, np.where(is_crown, samples.reflectance, channels.reflectance)
        codes, painted, reflectance = (self.on_device(self._as_image(values)[crop]) for values in arrays)
        guides = guidance(self.on_device(colours) / 255, codes.long(), painted, self.on_device(self.filled.valid[crop]))
        image, shares = self.network.encode(self._geometry[:, *crop], reflectance[None], self._noise[:, *crop], guides)
        height, width = pixels.shape
        return [image[0, :, :height, :width], shares[0, :, : (height + 1) // 2, : (width + 1) // 2]]

    @cached_property
    def _unedited(self) -> np.ndarray:
        """(H × W, 3) uint8: the late-summer colour of each pixel's nearest point."""
        samples = self.filled.samples
        hits = np.flatnonzero(self.filled.index >= 0)
        colours = np.zeros((self.pixels.size, 3), np.uint8)
        colours[hits] = self.colours.in_summer(samples, Channels.unedited(samples.reflectance), hits)
        return colours.take(self.filled.nearest_hit.ravel(), axis=0)

    @cached_property
    def is_scanned(self) -> np.ndarray:
        return (self.filled.density > _SCANNED).cpu().numpy()

    @cached_property
    def pixel_size(self) -> Tensor:
        """Metres."""
        return self.on_device(self.filled.distance / self.filled.camera.lens.fx)

    @cached_property
    def leaf_order(self) -> Tensor:
        return self.on_device(self._as_image(leaf_order(self.filled.scene, self.filled.samples.position)))

    @cached_property
    def limbs(self) -> Tensor:
        """The share of each pixel that limbs cover."""
        return self.on_device(limb_coverage(self.filled, self.is_scanned))

    def on_device(self, image: np.ndarray | Tensor) -> Tensor:
        return torch.as_tensor(image, device=self.network.device)

    def _as_image(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(self.pixels.shape)


class Rendering:
    """A crop of a layer after the edits. Its materials come at half size, so its seasons are found at half size too."""

    @torch.inference_mode()
    def __init__(self, layer: Layer, edits: Sequence[Edit], crop: Crop) -> None:
        self._layer = layer
        self._crop = crop
        self._channels = channels = layer.channels(edits)
        self._summer, self._shares = layer.render(channels, crop)
        samples = layer.filled.samples
        material = channels.material_over(samples.material)
        blocks = layer.pixels[crop][::2, ::2]
        found, is_scanned = material.take(blocks), layer.is_scanned[crop][::2, ::2]
        is_crown = IS_CROWN.take(found) & is_scanned
        self._correct_materials(channels.material.take(blocks), is_crown, _IS_SEASONLESS.take(found) & is_scanned)
        if channels.painted.any():
            self._grow(lushness(material, channels.reflectance, samples.reflectance))
        self._halved = _halved(self._summer)

        # The leaves around a scanned crown belong to it, whatever point is nearest to them.
        nearest, squared = fill_from_nearest(np.where(is_crown, blocks, -1))
        in_crowns = np.where(squared <= _CROWN_REACH**2, nearest, blocks)
        self._by_crown = torch.maximum(
            _ramp(layer.on_device(squared).sqrt(), _CROWN_REACH, _CROWN_REACH / 2),
            _ramp(self._crown_share, _SOME, _MOSTLY),
        )
        surfaces_of = partial(Surfaces, samples, channels, style=layer.colours.style)
        self._crowns = surfaces_of(in_crowns.ravel()).crowns(layer.network.device)
        has_leaves = (self._crown_share > _SOME).cpu().numpy()
        surfaces = surfaces_of(np.where(has_leaves, in_crowns, blocks).ravel())
        self._conditions = cache(partial(surfaces.conditions, layer.network.device))
        crown = self._crown_share
        self._shares[Material.FOLIAGE] = crown * self._crowns.is_broadleaf.view(crown.shape)
        self._shares[Material.EVERGREEN] = crown - self._shares[Material.FOLIAGE]

    @property
    def _crown_share(self) -> Tensor:
        return self._shares[Material.FOLIAGE] + self._shares[Material.EVERGREEN]

    def _correct_materials(self, told: np.ndarray, is_crown: np.ndarray, is_wall: np.ndarray) -> None:
        """Overrules the renderer, but for its sky, where an edit told the material, and amid a crown or a wall."""
        solid = 1 - self._shares[Material.SKY]
        amid = _ramp(box_blur(self._layer.on_device(np.stack([is_crown, is_wall])).float(), 2), _MOSTLY, 1)
        self._shares[1:] *= 1 - amid.sum(0)
        self._shares[[Material.FOLIAGE, Material.WALL]] += amid * solid
        if told.any():
            codes = self._layer.on_device(told)
            wanted = codes == torch.arange(1, len(Material), device=codes.device)[:, None, None]
            self._shares[1:] = (wanted * solid).where(codes > 0, self._shares[1:])

    def _grow(self, lush: np.ndarray) -> None:
        """Adds leaves around lush crowns and in their gaps, by mirroring those inside at the outline."""
        layer, crop = self._layer, self._crop
        lush = lush.take(layer.pixels[crop])
        is_source = (lush > 0) & (double(box_blur(self._crown_share, 2), self._summer) > 1 - _SOME).cpu().numpy()
        if not is_source.any():
            return
        own = np.arange(lush.size, dtype=np.int32).reshape(lush.shape)
        nearest, squared = fill_from_nearest(np.where(is_source, own, -1))
        opposite = (2 * nearest - own).clip(0, own.size - 1)
        mirrored = np.where(is_source.take(opposite), opposite, nearest)
        pixel_size = layer.pixel_size[crop]
        its_size = pixel_size.take(layer.on_device(nearest).long())
        cover = layer.on_device(lush.take(nearest)) - layer.on_device(squared).sqrt() * its_size / _GROWTH
        is_behind = (pixel_size > 0.95 * its_size) | layer.on_device(~layer.is_scanned[crop])
        added = has_leaf(cover, layer.leaf_order[crop]) * is_behind
        self._summer = self._summer.lerp(self._summer.flatten(1)[:, layer.on_device(mirrored)], added)
        share = _halved(added[None])[0]
        self._shares *= 1 - share
        self._shares[Material.FOLIAGE] += share

    def leaves(self, month: float | None) -> Tensor | None:
        """From 0 to 1: whether each pixel in and around a crown has its leaf, and 1 elsewhere. None if all have."""
        cover = self._crowns.cover(month).view(self._by_crown.shape).where(self._by_crown > 0, 1)
        if cover.min() == 1:
            return None
        cover = double(cover, self._summer)
        leaves = has_leaf(cover, self._layer.leaf_order[self._crop])
        leaves.lerp_(cover, (self._layer.pixel_size[self._crop] / _SPRAY).clamp_(max=1))
        return 1 - (1 - leaves) * double(self._by_crown, self._summer)

    @cached_property
    def broadleaf(self) -> Tensor:
        """From 0 to 1: whether each pixel shows a broadleaf crown."""
        return _ramp(double(self._shares[Material.FOLIAGE], self._summer, "bilinear"), _MOSTLY, 1)

    @cached_property
    def twigs(self) -> Tensor:
        """The opacity of each pixel's crown without its leaves, apart from its limbs."""
        layer, crop = self._layer, self._crop
        distance, height = (layer.on_device(image[crop]) for image in (layer.filled.distance, layer.filled.height))
        in_trees = _NEAR_TWIGS + (_FAR_TWIGS - _NEAR_TWIGS) * _ramp(distance, REACH / 3, REACH)
        opacity = in_trees + (_SHRUB_TWIGS - in_trees) * _ramp(height, _TREE, _SHRUB)
        return opacity * (1.4 - 0.8 * layer.leaf_order[crop]) * double(self._crown_share, self._summer, "bilinear")

    def image(self, month: float | None, leaves: Tensor | None = None, twigs: Tensor | float = 1.0) -> Tensor:
        """(3, H, W) in a month. Between its `leaves`, a crown has the colour of twigs, as far as they are opaque."""
        if month is None and not self._channels.painted.any():
            return self._summer.clone()
        fallen = torch.zeros_like(self._by_crown)
        if leaves is not None:
            in_leaf, bare = _halved(torch.stack([leaves, (1 - leaves) * (twigs + 1e-3)]))
            fallen = bare / (bare + in_leaf)
        given = self._conditions(may_snow(month))._replace(fallen=fallen)
        conditions = Conditions(*(torch.as_tensor(values).view_as(fallen) for values in given))
        change = self._layer.colours.change(self._halved, self._shares, month, conditions)
        of_sky = self._layer.colours.change_of(Material.SKY, _SKY_GREY, month)
        return recoloured(self._summer, double(change, self._summer, "bilinear").lerp_(of_sky, self._sky_among_leaves))

    @cached_property
    def _sky_among_leaves(self) -> Tensor:
        """The sky's share of each pixel at a crown's outline, by its brightness. Half-size shares leave a halo."""
        crown, sky = _ramp(box_blur(torch.stack([self._crown_share, self._shares[Material.SKY]]), 3), 0, _SOME / 3)
        return double(crown * sky, self._summer) * _ramp(self._summer[2], *_LEAF_TO_SKY)

    def with_limbs(self, image: Tensor, colour: Tensor) -> Tensor:
        return image.lerp_(colour, self._layer.limbs[self._crop])


def _halved(image: Tensor) -> Tensor:
    return F.avg_pool2d(image, 2, ceil_mode=True)


def _ramp(values: Tensor, low: float, high: float) -> Tensor:
    return ((values - low) / (high - low)).clamp_(0, 1)
