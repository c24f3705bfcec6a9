"""The options that say how to read a pose file."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option


def _option(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help)


def pose_options(
    pose_crs: Annotated[
        str | None, _option("CODE", "The poses' coordinate system, where it is not the cloud's.")
    ] = None,
    pose_columns: Annotated[str | None, _option("NAMES", "Of a pose table, such as name,x,y,z,roll,pitch,yaw.")] = None,
    angle_unit: Annotated[str | None, _option("UNIT", "Of a pose table: deg, rad or gon.")] = None,
    convention: Annotated[str | None, _option("NAME", "Of roll, pitch and yaw: survey, robotics or nadir.")] = None,
    camera_axes: Annotated[
        str | None, _option("NAME", "Of quaternions or matrices: opencv, opengl or vehicle.")
    ] = None,
    north: Annotated[str | None, _option("NAME", "What headings count from: grid or true.")] = None,
    lens: Annotated[
        str | None, _option("SPEC", "Such as 1920x1080,90deg or 1920x1080,960 or 8000x4000,panorama.")
    ] = None,
    picture_width: Annotated[int | None, _option("PIXELS", "Scale every camera's picture to this width.")] = None,
    photos: Annotated[Path | None, _option("DIR", "The folder of the cameras' photos.")] = None,
    photo_times: Annotated[Path | None, _option("FILE", "For an SBET: each photo's name and time.")] = None,
    spacing: Annotated[float | None, _option("M", "Keep one camera for every so many metres travelled.")] = None,
    height_offset: Annotated[float | None, _option("M", "Raise the cameras.")] = None,
    shift: Annotated[str | None, _option("E,N", "Move the cameras east and north, in metres.")] = None,
    lever_arm: Annotated[str | None, _option("F,R,U", "Move each camera forward, right and up, in metres.")] = None,
    turn: Annotated[str | None, _option("R,P,Y", "Turn each camera by degrees of roll, pitch and yaw.")] = None,
) -> dict[str, Any]:
    """The fields of PoseOptions that were given."""
    return {
        name.removeprefix("pose_"): str(value.resolve()) if isinstance(value, Path) else value
        for name, value in locals().items()
        if value is not None
    }
