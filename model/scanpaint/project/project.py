"""The project model. Its annotations are also the schema of its file."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, Field, FiniteFloat, PlainSerializer, PlainValidator

from scanpaint.camera import Camera, Lens
from scanpaint.camera.lens import checked_lens
from scanpaint.camera.poses.options import PoseOptions
from scanpaint.cloud.options import CloudOptions
from scanpaint.edits import Box, Edit, groups_of
from scanpaint.errors import ScanpaintError
from scanpaint.project.deliverable import Deliverable, Month

SUFFIX = ".scanpaint"
LAST_SEED = 2**31 - 1
_Row = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]


class _StoredCamera(BaseModel):
    name: str
    camera_to_world: tuple[_Row, _Row, _Row, _Row]
    lens: Annotated[Lens, AfterValidator(checked_lens)]


def _read_camera(content: Any) -> Camera:
    stored = _StoredCamera.model_validate(content)
    return Camera(stored.name, np.array(stored.camera_to_world), stored.lens)


def _store_camera(camera: Camera) -> _StoredCamera:
    return _StoredCamera(name=camera.name, camera_to_world=camera.camera_to_world.tolist(), lens=camera.lens)


_Camera = Annotated[Camera, PlainValidator(_read_camera), PlainSerializer(_store_camera)]


@dataclass(frozen=True)
class Project:
    """Everything that decides a job's result, and where the analyst left off."""

    clouds: Annotated[tuple[Path, ...], Field(min_length=1)] = ()
    poses: Path | None = None
    cloud_options: CloudOptions = field(default_factory=CloudOptions)
    pose_options: PoseOptions = field(default_factory=PoseOptions)
    edits: tuple[Edit, ...] = ()
    hidden_groups: tuple[str, ...] = ()
    """The groups of edits that are switched off."""
    corrections: tuple[str, ...] = ()
    """The groups that correct the scan, and so belong to a deliverable's "before" too."""
    styles: dict[str, dict[str, Any] | None] = field(default_factory=dict)
    """By layer, how drawings were last imported, so that a revision looks the same."""
    deliverables: tuple[Deliverable, ...] = ()
    viewpoints: tuple[_Camera, ...] = ()
    """The views that the analyst saved. `render` draws them; they take no part in colouring the cloud."""
    month: Month = None
    """None is "as scanned": no change of season where the scene has measured colour, and otherwise June."""
    model: str | None = None
    """A shipped name, or the path of a model file. None chooses the shipped one that suits the cloud."""
    seed: Annotated[int, Field(ge=0, le=LAST_SEED)] = 0
    """Which set of colours the objects get."""
    snow: bool = True
    replace_colour: bool = False
    """Whether to generate colour also for the points that have a measured one."""
    from_photos: bool = False
    from_orthophoto: Path | None = None
    measured_only: bool = False
    """Whether to generate no colour at all."""
    add_viewpoints: bool = False
    """Whether a model without a point decoder also colours what the poses' cameras miss."""
    replace_intensity: bool = False
    drop_removed: bool = False
    """Whether an export leaves removed points out, in place of flagging them as withheld."""
    clip_box: Box | None = None
    clips_export: bool = False
    view: _Camera | None = None

    @property
    def groups(self) -> tuple[str, ...]:
        """The names of the edits' groups, in the order of their first edits."""
        return tuple(groups_of(self.edits))

    @cached_property
    def shown_edits(self) -> tuple[Edit, ...]:
        """The edits as pictures and exports apply them: those of a group that is switched off are hidden."""
        if not self.hidden_groups:
            return self.edits
        hide = {"hidden": True}
        return tuple(edit.model_copy(update=hide) if edit.group in self.hidden_groups else edit for edit in self.edits)

    @property
    def exports_without_model(self) -> bool:
        """Whether its cloud's export needs no network: nothing is generated, and no edit needs materials."""
        return self.measured_only and not self.edits and not self.from_photos

    @property
    def export_box(self) -> Box | None:
        return self.clip_box if self.clips_export else None

    def without(self, *groups: str) -> Self:
        """A copy in which these groups are switched off too."""
        if unknown := [name for name in groups if name not in self.groups]:
            known = ", ".join(f'"{group}"' for group in self.groups)[:300] or "none"
            raise ScanpaintError(f'There is no group of edits called "{unknown[0]}". The groups are: {known}')
        return replace(self, hidden_groups=tuple(dict.fromkeys(self.hidden_groups + groups)))

    def group_renamed(self, old: str, new: str) -> dict[str, Any]:
        """The fields that change when a group gets another name."""
        return {
            "edits": tuple(edit.changed(group=new) if edit.group == old else edit for edit in self.edits),
            "hidden_groups": _renamed(self.hidden_groups, old, new),
            "corrections": _renamed(self.corrections, old, new),
            "deliverables": tuple(one.changed(options=_renamed(one.options, old, new)) for one in self.deliverables),
        }

    def viewpoint_renamed(self, old: str, new: str) -> dict[str, Any]:
        """The fields that change when a viewpoint gets another name."""
        return {
            "viewpoints": tuple(replace(one, name=new) if one.name == old else one for one in self.viewpoints),
            "deliverables": tuple(
                one.changed(viewpoints=_renamed(one.viewpoints, old, new)) for one in self.deliverables
            ),
        }

    def with_options(self, poses: Path | None, cloud_options: dict[str, Any], pose_options: dict[str, Any]) -> Self:
        """A copy in which the poses and reading options that a user gave override its own."""
        return replace(
            replace(self, poses=poses, view=None) if poses else self,
            cloud_options=self.cloud_options.changed(**cloud_options),
            pose_options=self.pose_options.changed(**pose_options),
        )


def _renamed(names: tuple[str, ...], old: str, new: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(new if name == old else name for name in names))
