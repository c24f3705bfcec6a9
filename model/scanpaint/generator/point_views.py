"""The view of a model that colours points: a neural rendering of them, in layers where leaves are missing.

Leaves are geometry. Where a month or an edit has taken them, the image shows the trees behind, then the limbs, and then
the scene without its crowns. Those layers are generated once, when a gap first opens, so a new month only blends them.
"""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor

from scanpaint.cloud.materials import Material
from scanpaint.cloud.samples import Samples
from scanpaint.edits import Edit, apply_edits
from scanpaint.edits.effect import Action, Channels
from scanpaint.generator.inputs.perspective import PerspectiveInput
from scanpaint.generator.inputs.points import IS_CROWN
from scanpaint.generator.layers import Layer, Rendering
from scanpaint.generator.networks.seasons import leaf_cover, recoloured
from scanpaint.generator.point_colours import PointColours
from scanpaint.generator.views import WHOLE, Crop, Decoder, ImageNetwork, View, as_image
from scanpaint.raster.peeling import rasterize_behind
from scanpaint.raster.raster import Raster

_SHADED_LEAF = 0.12
"""The grey level that the season network makes the colour of limbs from."""
_MIDWINTER = 1.0


class PointView(View):
    """A view through the renderer of a `NeuralPoints` model."""

    SHOWS_HIDDEN_POINTS = True

    def __init__(self, network: ImageNetwork, colours: PointColours, inputs: PerspectiveInput) -> None:
        self.inputs = inputs
        self._colours = colours
        self._layer_of = partial(Layer, network, colours)
        self._front = self._layer_of(inputs.filled)
        self._peeled_by: Sequence[Edit] = ()
        self._behind: dict[bool, Layer] = {}

    def channels(self, edits: Sequence[Edit]) -> Channels:
        return self._front.channels(edits)

    def encode(self, edits: Sequence[Edit], crop: Crop = WHOLE) -> Decoder:
        front = Rendering(self._front, edits, crop)
        if crop == WHOLE:  # a draft makes do with the layers that there are
            self._peel_by(edits)

        @cache
        def behind(has_trees: bool) -> Rendering:
            return Rendering(self._layer_behind(has_trees), edits, crop)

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
            gaps = (1 - leaves) * (1 - front.twigs)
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

    def _layer_behind(self, has_trees: bool) -> Layer:
        """The view without the nearest crown of each pixel, or without any."""
        if has_trees not in self._behind:
            filled = self._front.filled
            nearest = self._crown_labels(filled.samples, self.channels(self._peeled_by)) if has_trees else None
            raster = rasterize_behind(Raster(filled.scene, filled.camera, filled.zbuffer), self._labels_of, nearest)
            self._behind[has_trees] = self._layer_of(raster.filled)
        return self._behind[has_trees]

    def _labels_of(self, points: np.ndarray) -> np.ndarray:
        scene = self.inputs.scene.whole
        assert scene.objects is not None and scene.material is not None
        if not self._peeled_by:  # which spares gathering all that an edit would need
            return (scene.objects.take(points) | 1) * (scene.material.take(points) == Material.FOLIAGE.value)
        samples = Samples.of_points(scene, points)
        return self._crown_labels(samples, apply_edits(self._peeled_by, samples))

    @staticmethod
    def _crown_labels(samples: Samples, channels: Channels) -> np.ndarray:
        """A label for each tree's samples that can lose their leaves, and 0 for all others."""
        assert samples.scene.objects is not None
        material = channels.material_over(samples.material)
        can_open = (material == Material.FOLIAGE) | (IS_CROWN.take(material) & (channels.thinning > 0))
        return (samples.scene.objects[samples.points] | 1) * can_open

    def _limb_colour(self) -> Tensor:
        change = self._colours.change_of(Material.FOLIAGE, _SHADED_LEAF, _MIDWINTER, fallen=1)
        return recoloured(torch.full_like(change[:3], _SHADED_LEAF), change)
