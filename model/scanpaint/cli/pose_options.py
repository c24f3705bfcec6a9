"""The options that say how to read a pose file."""

from pathlib import Path
from typing import Annotated, Any

from scanpaint.cli.options import text_option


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
) -> dict[str, Any]:
    """The fields of PoseOptions that were given."""
    return {
        name.removeprefix("pose_"): str(value.resolve()) if isinstance(value, Path) else value
        for name, value in locals().items()
        if value is not None
    }
