"""Inference: a scene, edits and a month in; an image, or the colours of points, out."""

import hashlib
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from threading import Lock
from weakref import WeakKeyDictionary

import numpy as np
import torch

from scanpaint.camera.camera import Camera
from scanpaint.camera.viewpoints import opening_view, view_from_above
from scanpaint.cloud.cloud import Cloud
from scanpaint.cloud.objects import find_objects
from scanpaint.cloud.samples import Samples
from scanpaint.cloud.scene import Scene, as_scene
from scanpaint.edits import Edit
from scanpaint.edits.effect import Channels
from scanpaint.generator.descriptors import describe_points
from scanpaint.generator.inputs.channels import GeneratorInput
from scanpaint.generator.inputs.perspective import PerspectiveInput
from scanpaint.generator.inputs.points import Style
from scanpaint.generator.materials import MaterialNetwork, label_materials
from scanpaint.generator.model_file import (
    DEFAULT_MODEL,
    INPUTS,
    LENDING_MODEL,
    ModelCard,
    read_material_network,
    read_model,
)
from scanpaint.generator.networks.network import Network
from scanpaint.generator.networks.neural_points import NeuralPoints
from scanpaint.generator.networks.seasons import leaf_cover
from scanpaint.generator.point_colours import PointColours
from scanpaint.generator.point_views import PointView
from scanpaint.generator.resolution import needs_tiles
from scanpaint.generator.tiling import in_tiles
from scanpaint.generator.views import ImageNetwork, ImageView, View
from scanpaint.months import DEFAULT, parse_month
from scanpaint.progress import Progress, silent
from scanpaint.provenance import Provenance
from scanpaint.raster.raster import Raster, rasterize
from scanpaint.raster.shown import shown_scene
from scanpaint.runtime.devices import choose_device
from scanpaint.runtime.threads import Mapper

Month = float | str | None
"""A number or a name. None is "as scanned": no change of season where colour was measured, and otherwise June."""

_labelled = WeakKeyDictionary[Scene, Scene]()
"""Each scene as the latest model labelled it."""
_labelling = Lock()


class Generator:
    """A model, ready for inference. It either colours points and renders them, or generates images alone."""

    def __init__(
        self, network: Network, card: ModelCard, device: torch.device, materials: MaterialNetwork | None = None
    ) -> None:
        """Takes the network over, so that it cannot be trained further. Without `materials`, it borrows them."""
        self.card = card
        self.device = device
        self.style = Style()
        self._images = ImageNetwork(network, device)
        self._points = network if isinstance(network, NeuralPoints) else None
        self._materials = materials or read_material_network(LENDING_MODEL)
        self._fingerprint = _fingerprint(self._materials, *([self._points.encoder] if self._points else []))

    @property
    def colours_points(self) -> bool:
        """Whether it has `point_colours`. Other models colour a cloud through images of it."""
        return self._points is not None

    def styled(self, *, seed: int = 0, snow: bool = True) -> "Generator":
        """The same model with another set of objects' colours, or with a winter without snow."""
        styled = copy(self)
        styled.style = Style(seed, snow)
        return styled

    def first_view(self, scene: Scene) -> Camera:
        """The camera that the window opens on, where there are no poses."""
        return view_from_above(scene) if self.card.is_aerial else opening_view(scene)

    def provenance(self, month: float | None) -> Provenance:
        return Provenance(model=self.card.name, licence=self.card.licence, month=month)

    def prepare(self, cloud: Cloud, progress: Progress = silent, mapper: Mapper | None = None) -> Scene:
        """The cloud's scene with this model's materials, objects and descriptors. The work is done once."""
        scene = as_scene(cloud, progress)
        if scene.labelled_by == self._fingerprint:
            return scene
        with _labelling:
            if _labelled.get(scene, scene).labelled_by != self._fingerprint:
                _labelled[scene] = self._label(scene, progress, mapper)
            return _labelled[scene]

    def _label(self, scene: Scene, progress: Progress, mapper: Mapper | None) -> Scene:
        scene = replace(scene, material=label_materials(scene, self._materials, self.device, progress, mapper))
        descriptors = None
        if self._points:
            descriptors = describe_points(scene, self._points.encoder, self.device, progress, mapper)
        objects = find_objects(scene, progress)
        return replace(scene, objects=objects, descriptors=descriptors, labelled_by=self._fingerprint)

    def summer_colours(self, samples: Samples, channels: Channels) -> np.ndarray:
        """The first half of `point_colours`, which the month has no part in."""
        return self._point_colours.in_summer(samples, channels)

    def point_colours(
        self, samples: Samples, channels: Channels, month: Month, summer: np.ndarray | None = None
    ) -> np.ndarray:
        """(N, 3) uint8 colours of a prepared scene's samples. `summer` is their `summer_colours`, if those are kept."""
        summer = self.summer_colours(samples, channels) if summer is None else summer
        return self._point_colours.in_month(samples, channels, summer, season_of(samples.scene, month))

    @property
    def _point_colours(self) -> PointColours:
        assert self._points, f"{self.card.name} colours images, not points"
        return PointColours(self._points, self.device, self.style)

    def render(self, raster: Raster, month: Month = None, edits: Sequence[Edit] = ()) -> np.ndarray:
        """The camera's image: H×W×3 uint8."""
        if self.card.projection == "perspective" and needs_tiles(raster.camera.lens):
            scene, device = raster.scene.whole, raster.zbuffer.device
            return in_tiles(raster.camera, lambda part: self.render(rasterize(scene, part, device), month, edits))
        return self.generate(self.inputs_of(self.prepared(raster, edits)), edits, month)

    def prepared(self, raster: Raster, edits: Sequence[Edit] | None = None) -> Raster:
        """The same view of the scene as this model labels it, and without the points that any edits remove."""
        scene = (
            self.prepare(raster.scene.whole)
            if edits is None
            else shown_scene(self.prepare(raster.scene.scanned), edits)
        )
        if scene is raster.scene.whole:
            return raster
        if raster.scene.points is scene.points:
            return replace(raster, cloud=scene)
        return rasterize(scene, raster.camera, raster.zbuffer.device)

    def inputs_of(self, raster: Raster) -> GeneratorInput:
        return INPUTS[self.card.projection].of(raster)

    def generate(self, inputs: GeneratorInput, edits: Sequence[Edit], month: Month) -> np.ndarray:
        return inputs.postprocess(self.view_of(inputs).encode(edits)(season_of(inputs.scene, month)))

    def view_of(self, inputs: GeneratorInput) -> View:
        if not self._points:
            return ImageView(self._images, inputs, len(self.card.edited_inputs))
        assert isinstance(inputs, PerspectiveInput)
        return PointView(self._images, self._point_colours, inputs)


def load_generator(model: str | Path | None = None, device: str | torch.device | None = None) -> Generator:
    """A shipped model by name, or a model file. The default is `street`."""
    model = model or DEFAULT_MODEL
    return Generator(*read_model(model), choose_device(device), read_material_network(model))


def northern_month(cloud: Cloud, month: float | str) -> float:
    """The month of the northern hemisphere that has this month's season, which is what networks are trained on."""
    return parse_month(month) + 6 * cloud.frame.is_southern


def season_of(scene: Scene, month: Month) -> float | None:
    """The northern month to generate, or None if measured colour stays as it was scanned."""
    if month is None and scene.measured is not None:
        return None
    return northern_month(scene, DEFAULT if month is None else month)


def lacks_leaves(scene: Scene, month: Month) -> bool:
    """Whether any tree is short of leaves, so that an image has layers behind its crowns."""
    season = season_of(scene, month)
    return season is not None and bool(leaf_cover(torch.tensor(season), torch.tensor([-1, 0, 1])).min() < 1)


def _fingerprint(*networks: torch.nn.Module) -> str:
    digest = hashlib.sha256()
    for network in networks:
        for values in network.state_dict().values():
            digest.update(values.cpu().numpy().tobytes())
    return digest.hexdigest()
