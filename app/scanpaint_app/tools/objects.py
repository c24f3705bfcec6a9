"""The tool that fills a whole object with one click."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from scanpaint.cloud import LocalBox, Material, Scene
from scanpaint.edits import PRESETS, Box, Edit, Region, object_region, to_local
from scanpaint_app.tools.tool import EditTool, Outline, Pointer, ToolHost, presets_where
from scanpaint_app.workers.worker import Worker

_NO_OBJECT = "There is no building, tree or vehicle here. Use the polygon fill (P) for the ground."


class ObjectPart(NamedTuple):
    """An object's points of one material, such as a house's walls."""

    scene: Scene
    object_id: int
    material: Material
    told: Material


class ObjectFill(EditTool):
    title, icon, key = "Object fill", "format-color-fill", "J"
    hint = "Click a house's wall or roof, a tree or a car to fill all of it."
    template = Edit(name="Brick", **PRESETS["Brick"])
    fields = ("action", "reflectance", "colour", "material")
    presets = presets_where(lambda preset: not preset.is_on_ground)

    def __init__(self, toolbox: ToolHost) -> None:
        super().__init__(toolbox)
        self._clicks: list[tuple[ObjectPart, Edit]] = []
        """The fills that wait for their outlines."""
        self._outlined: tuple[ObjectPart, Region] | None = None
        self._worker = Worker(_outline, self.document)  # it searches the whole cloud
        self._worker.done.connect(self._take_outline)
        self.document.opened.connect(self._start_afresh)

    def hover(self, at: Pointer) -> None:
        if not self._clicks and (part := _part_under(at)):
            self._worker.submit(part)

    def press(self, at: Pointer) -> None:
        if part := _part_under(at):
            self._clicks.append((part, self.make()))
            self._fill()
        else:
            self.toolbox.said.emit(_NO_OBJECT)

    def outlines(self) -> Iterator[Outline]:
        """The prism that a click would fill, by its floor and its top."""
        at = self.toolbox.pointer
        if at and self._outlined and self._outlined[0] == _part_under(at):
            yield from _prism(*self._outlined)

    def _start_afresh(self) -> None:
        self._clicks.clear()
        self._outlined = self._worker.request = None  # they would keep the last cloud in memory
        _prism.cache_clear()

    def _take_outline(self, outlined: tuple[ObjectPart, Region]) -> None:
        self._outlined = outlined
        self._fill()
        self.toolbox.pointed.emit()

    def _fill(self) -> None:
        """Add the edits of the clicks, in order, as far as their outlines are known."""
        while self._clicks and self._outlined and self._outlined[0] == self._clicks[0][0]:
            part, template = self._clicks.pop(0)
            region = self._outlined[1]
            box = _overlap(region.box, template.box, part.scene)
            self.document.add(template.changed(shape=region.shape, parts=region.parts, on=region.on, box=box))
        if self._clicks:
            self._worker.submit(self._clicks[0][0])


def _part_under(at: Pointer) -> ObjectPart | None:
    scene = at.surface.scene
    if (pick := at.pick()) is None or scene.objects is None or scene.material is None:
        return None
    point = at.surface.samples.point_of(pick.sample)
    object_id = int(scene.objects[point])
    told = Material(int(at.channels.material[pick.sample]))
    return ObjectPart(scene, object_id, Material(scene.material[point]), told) if object_id else None


def _outline(part: ObjectPart) -> tuple[ObjectPart, Region]:
    return part, object_region(*part)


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
