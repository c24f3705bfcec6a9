"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

Given = dict[str, Any]
"""The options of one group that the user gave, by name."""

Poses = Annotated[Path | None, Option(metavar="FILE", help="Camera poses, such as a transforms.json.")]
Model = Annotated[
    str | None, Option(metavar="NAME|FILE", help="street, street-open, aerial or a model file.  [default: what suits]")
]
Device = Annotated[
    str | None, Option(metavar="D", help="cpu, cuda, cuda:1 or mps.  [default: CUDA where there is one]")
]
ModelFile = Annotated[Path, Option("--output", "-o", help="The model file, ending in .safetensors.")]
Minutes = Annotated[float, Option(help="How long to train, with what a stopped run has used.")]
Seed = Annotated[int, Option(min=0, help="Of all that is random.")]
Credit = Annotated[list[str] | None, Option(help="A source to name in the model's card. Repeatable.")]
Licence = Annotated[str | None, Option(help="The licence to state in the model's card.")]


def text_option(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help)


def cloud_options(
    units: Annotated[str | None, text_option("UNIT", "Of the cloud: m, cm, mm, ft, us-ft or deg.")] = None,
    vertical_units: Annotated[str | None, text_option("UNIT", "Of the cloud's heights, where they differ.")] = None,
    up: Annotated[str | None, text_option("AXIS", "The file's axis that points up: z, y, -y, x, -x or -z.")] = None,
    crs: Annotated[str | None, text_option("CODE", "The cloud's coordinate system, such as EPSG:25832.")] = None,
    intensity: Annotated[str | None, text_option("NAME", "The dimension to take reflectance from.")] = None,
    intensity_scale: Annotated[str | None, text_option("SCALE", "Of that dimension: linear or db.")] = None,
    columns: Annotated[str | None, text_option("NAMES", "Of a text or .bin cloud, such as x,y,z,-,intensity.")] = None,
) -> Given:
    return {name: value for name, value in locals().items() if value is not None}


def edit_options(
    edits: Annotated[
        list[Path] | None, text_option("FILE", "Edits to apply: GeoJSON, DXF, GeoPackage or Shapefile. Repeatable.")
    ] = None,
    styles: Annotated[Path | None, text_option("FILE", "JSON that gives each of their layers its properties.")] = None,
    without: Annotated[list[str] | None, text_option("GROUP", "Leave out a group of edits. Repeatable.")] = None,
    threshold: Annotated[bool, Option("--threshold", help="Set all reflectance to 0.5 before the edits.")] = False,
) -> Given:
    return locals()


def look_options(
    seed: Annotated[
        int | None, Option(metavar="N", min=0, max=2**31 - 1, help="Another set of objects' colours.  [default: 0]")
    ] = None,
    snow: Annotated[
        bool | None, Option("--snow/--no-snow", help="Whether midwinter has snow.  [default: snow]")
    ] = None,
    replace_colour: Annotated[
        bool | None,
        Option("--replace-colour/--keep-colour", help="Generate colour also where the cloud has measured colour."),
    ] = None,
) -> Given:
    """The fields of Project that were given."""
    return {name: value for name, value in locals().items() if value is not None}


def pose_options(
    pose_crs: Annotated[
        str | None, text_option("CODE", "The poses' coordinate system, where it is not the cloud's.")
    ] = None,
    pose_columns: Annotated[
        str | None, text_option("NAMES", "Of a pose table, such as name,x,y,z,roll,pitch,yaw.")
    ] = None,
    angle_unit: Annotated[str | None, text_option("UNIT", "Of a pose table: deg, rad or gon.")] = None,
    convention: Annotated[str | None, text_option("NAME", "Of roll, pitch and yaw: survey, robotics or nadir.")] = None,
    camera_axes: Annotated[
        str | None, text_option("NAME", "Of quaternions or matrices: opencv, opengl or vehicle.")
    ] = None,
    north: Annotated[str | None, text_option("NAME", "What headings count from: grid or true.")] = None,
    lens: Annotated[
        str | None, text_option("SPEC", "Such as 1920x1080,90deg or 1920x1080,960 or 8000x4000,panorama.")
    ] = None,
    picture_width: Annotated[int | None, text_option("PIXELS", "Scale every camera's picture to this width.")] = None,
    photos: Annotated[Path | None, text_option("DIR", "The folder of the cameras' photos.")] = None,
    photo_times: Annotated[Path | None, text_option("FILE", "For an SBET: each photo's name and time.")] = None,
    spacing: Annotated[float | None, text_option("M", "Keep one camera for every so many metres travelled.")] = None,
    height_offset: Annotated[float | None, text_option("M", "Raise the cameras.")] = None,
    shift: Annotated[str | None, text_option("E,N", "Move the cameras east and north, in metres.")] = None,
    lever_arm: Annotated[str | None, text_option("F,R,U", "Move each camera forward, right and up, in metres.")] = None,
    turn: Annotated[str | None, text_option("R,P,Y", "Turn each camera by degrees of roll, pitch and yaw.")] = None,
) -> Given:
    """The fields of PoseOptions that were given."""
    return {
        name.removeprefix("pose_"): str(value.resolve()) if isinstance(value, Path) else value
        for name, value in locals().items()
        if value is not None
    }


def with_groups(**groups: Callable[..., Given]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """A decorator that turns each named parameter into the options of a group's function, whose result it receives."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        members = {name: inspect.signature(group).parameters for name, group in groups.items()}
        own = [option for name, option in inspect.signature(command).parameters.items() if name not in groups]
        options = [*own, *(option for group in members.values() for option in group.values())]

        @functools.wraps(command)
        def gathering(**values: Any) -> None:
            given = {name: groups[name](**{key: values.pop(key) for key in keys}) for name, keys in members.items()}
            command(**values, **given)

        keywords = [option.replace(kind=option.KEYWORD_ONLY) for option in options]
        gathering.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
        gathering.__annotations__ = {option.name: option.annotation for option in options}
        return gathering

    return decorate
