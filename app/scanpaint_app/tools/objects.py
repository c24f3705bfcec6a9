"""The tools that work on a whole object with one click."""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import ClassVar, NamedTuple

import numpy as np

from scanpaint.cloud import LocalBox, Material, Scene, on_ground
from scanpaint.edits import PRESETS, Action, Box, Edit, Effect, Region, Target, object_region, to_local
from scanpaint_app.tools.pointer import Pointer
from scanpaint_app.tools.shapes import Lasso
from scanpaint_app.tools.tool import EditTool, Outline, ToolHost, presets_where
from scanpaint_app.workers.worker import Worker

_PLANTS = Material.FOLIAGE, Material.EVERGREEN, Material.WOOD
_REMOVAL = dict(Effect(action=Action.REMOVE))


class ObjectPart(NamedTuple):
    """An object's points of one material, such as a house's walls; or all of them."""

    scene: Scene
    object_id: int
    material: Material
    told: Material
    is_whole: bool


class ObjectTool(EditTool):
    """A tool that outlines the object under the mouse, and gives it the template's effect on a click."""

    no_object: ClassVar[str]
    """What it says of a click beside any."""

    def __init__(self, toolbox: ToolHost) -> None:
        super().__init__(toolbox)
        self._outlined: tuple[ObjectPart, Region] | None = None
        self._worker = Worker(lambda part: (part, _region_of(part)), self.document)  # it searches the whole cloud
        self._worker.done.connect(self._take_outline)
        self.document.opened.connect(self._start_afresh)

    @property
    def is_available(self) -> bool:
        return self.document.scene.objects is not None

    def hover(self, at: Pointer) -> None:
        if part := self.part_under(at):
            self._worker.submit(part)

    def press(self, at: Pointer) -> None:
        if part := self.part_under(at):
            self.toolbox.searches.add(partial(_filled, part, self.make()))
        else:
            self.toolbox.said.emit(self.no_object)

    def outlines(self) -> Iterator[Outline]:
        """The prism that a click would fill, by its floor and its top."""
        at = self.toolbox.pointer
        if at and self._outlined and self._outlined[0] == self.part_under(at):
            yield from _prism(*self._outlined)

    def part_under(self, at: Pointer) -> ObjectPart | None:
        shown = at.surface.scene
        if (pick := at.pick()) is None or shown.objects is None or shown.material is None:
            return None
        point = at.surface.samples.point_of(pick.sample)
        object_id = int(shown.objects[point])
        materials = Material(shown.material[point]), Material(int(at.channels.material[pick.sample]))
        is_whole = self.template.action == Action.REMOVE
        return ObjectPart(shown.scanned, object_id, *materials, is_whole) if object_id else None

    def _start_afresh(self) -> None:
        self._outlined = self._worker.request = None  # they would keep the last cloud in memory
        _prism.cache_clear()
        _region_of.cache_clear()

    def _take_outline(self, outlined: tuple[ObjectPart, Region]) -> None:
        self._outlined = outlined
        self.toolbox.pointed.emit()


class ObjectFill(ObjectTool):
    title, icon, key = "Object fill", "format-color-fill", "J"
    hint = "Click a house's wall or roof, a tree or a car to fill all of it."
    no_object = "There is no building, tree or vehicle here. Use the polygon fill (P) for the ground."
    template = Edit(name="Brick", **PRESETS["Brick"])
    fields = ("action", "reflectance", "colour", "material")
    presets = presets_where(lambda preset: not preset.is_on_ground)


class Tree(ObjectTool):
    title, icon, key = "Tree", "tree-outline", "Shift+J"
    hint = "Choose what to do, and click a tree."
    no_object = "There is no tree here. If one was taken for something else, use the foliage brush (G) or a lasso."
    template = Edit(name="Thin foliage", **PRESETS["Thin foliage"])
    fields = ("reflectance",)
    presets: ClassVar = {
        name: PRESETS[name] for name in ("Thin foliage", "Dense foliage", "Evergreen", "Broadleaf")
    } | {
        "Recolour tree": dict(Effect(colour="#6e3038")),
        "Fell tree": _REMOVAL,
    }

    def part_under(self, at: Pointer) -> ObjectPart | None:
        part = super().part_under(at)
        return part if part and part.material in _PLANTS else None


class RemoveObject(ObjectTool):
    title, icon, key = "Remove object", "car-off", "Q"
    hint = "Click a car, a tree or a building to remove its points."
    no_object = "There is no vehicle, tree or building here. Draw round it with Remove points (Shift+Q)."
    template = Edit(action=Action.REMOVE)
    fields = ()


class RemovePoints(Lasso):
    title, icon, key = "Remove points", "selection-remove", "Shift+Q"
    hint = "Drag round what to remove. To spare the trees over it, set the plan to “Below 3 m”."
    template = Edit(action=Action.REMOVE, on=Target.ABOVE_GROUND)
    fields = ("on", "classes")
    presets: ClassVar = {}

    _ceiling = np.inf

    def press(self, at: Pointer) -> None:
        self._ceiling = at.ceiling
        super().press(at)

    def build(self, vertices: list[np.ndarray]) -> Edit:
        """The area, which leaves alone what is too high for the plan to show."""
        area = super().build(vertices)
        if self._ceiling == np.inf:
            return area
        scene = self.document.scene
        low, high = scene.bounds.astype(float)
        high[2] = on_ground(scene, vertices)[:, 2].max() + self._ceiling
        return area.changed(box=_overlap(scene.frame.to_file([low - 1, high]).tolist(), area.box, scene))


@lru_cache(8)
def _region_of(part: ObjectPart) -> Region:
    if not part.is_whole:
        return object_region(part.scene, part.object_id, part.material, part.told)
    whole = object_region(part.scene, part.object_id)
    return whole.changed(on=Target.VEGETATION) if part.material in _PLANTS else whole  # not the car under it


def _filled(part: ObjectPart, template: Edit) -> Edit:
    region = _region_of(part)
    box = _overlap(region.box, template.box, part.scene)
    return template.changed(shape=region.shape, parts=region.parts, on=region.on, box=box)


def _overlap(box: Box | None, clip_box: Box | None, scene: Scene) -> Box | None:
    if box is None or clip_box is None:
        return box
    corners = LocalBox.of(box, scene.frame).corners.clip(*LocalBox.of(clip_box, scene.frame).corners)
    low, high = scene.frame.to_file(corners).tolist()
    return tuple(low), tuple(high)


@lru_cache(1)
def _prism(part: ObjectPart, region: Region) -> list[Outline]:
    frame = part.scene.frame
    heights = LocalBox.of(region.box or (), frame).corners[:, 2]
    rings = [to_local([*ring, ring[0]], frame)[:, :2] for ring in region.parts]
    return [Outline(np.column_stack([ring, np.full(len(ring), z)])) for ring in rings for z in heights]
