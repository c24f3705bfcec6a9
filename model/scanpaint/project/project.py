"""The project model. Its annotations are also the schema of its file."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, Field, FiniteFloat, PlainSerializer, PlainValidator

from scanpaint.camera import Camera, Lens
from scanpaint.camera.lens import checked_lens
from scanpaint.camera.poses.options import PoseOptions
from scanpaint.cloud.options import CloudOptions
from scanpaint.edits import Box, Edit
from scanpaint.months import FIRST, LAST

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
    viewpoints: tuple[_Camera, ...] = ()
    """The views that the analyst saved. `render` draws them; they take no part in colouring the cloud."""
    month: Annotated[float, Field(ge=FIRST, le=LAST)] | None = None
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
    clip_box: Box | None = None
    clips_export: bool = False
    view: _Camera | None = None

    @property
    def export_box(self) -> Box | None:
        return self.clip_box if self.clips_export else None

    def with_options(self, poses: Path | None, cloud_options: dict[str, Any], pose_options: dict[str, Any]) -> Self:
        """A copy in which the poses and reading options that a user gave override its own."""
        return replace(
            replace(self, poses=poses, view=None) if poses else self,
            cloud_options=self.cloud_options.changed(**cloud_options),
            pose_options=self.pose_options.changed(**pose_options),
        )
