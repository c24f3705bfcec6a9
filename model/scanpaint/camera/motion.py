"""Moving a camera: turning, walking, flying, and interpolating along a path."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from scanpaint.camera.camera import Camera
from scanpaint.camera.lens import Lens
from scanpaint.cloud.frame import LocalFrame
from scanpaint.cloud.ground_level import on_ground
from scanpaint.cloud.scene import Scene

FREE_VIEW = "Free view"
EYE_HEIGHT = 1.8
"""Metres."""
_METRES_A_DEGREE = 0.1
"""The travel that takes a tour as long as a degree of turning."""


def height_above_ground(camera: Camera, scene: Scene) -> float:
    eye = scene.frame.to_local(camera.position)
    return float(eye[2] - on_ground(scene, eye)[0, 2])


def turned(camera: Camera, right: float, up: float) -> Camera:
    """The camera turned by degrees."""
    roll, pitch, yaw = camera.angles
    return Camera.from_angles(FREE_VIEW, camera.position, roll, min(max(pitch + up, -89), 89), yaw + right, camera.lens)


def moved(camera: Camera, scene: Scene, right: float, forward: float, up: float, *, walking: bool) -> Camera:
    """The camera moved by metres. Walking keeps the height above the ground; flying goes where it looks."""
    start = scene.frame.to_local(camera.position)
    roll, pitch, yaw = camera.angles
    axes = Camera.from_angles("", start, 0, 0 if walking else pitch, yaw, camera.lens).rotation
    end = start + axes @ [right, 0, -forward] + [0, 0, up]
    if walking:
        end[2] += np.diff(on_ground(scene, [start, end])[:, 2])[0]
    return Camera.from_angles(FREE_VIEW, scene.frame.to_file(end), roll, pitch, yaw, camera.lens)


def drive_through(cameras: Sequence[Camera], lens: Lens, count: int) -> Iterator[Camera]:
    """`count` cameras on a path through two or more."""
    matrices = np.array([camera.camera_to_world for camera in cameras])
    steps = np.linspace(0, len(cameras) - 1, count)
    poses = interpolate_poses(np.arange(len(cameras)), matrices[:, :3, 3], matrices[:, :3, :3], steps)
    for number, (position, rotation) in enumerate(zip(*poses, strict=True)):
        yield Camera(f"drive-{number}", np.block([[rotation, position[:, None]], [0, 0, 0, 1]]), lens)


def tour_through(viewpoints: Sequence[Camera], frame: LocalFrame, lens: Lens, count: int) -> list[Camera]:
    """`count` cameras on a smooth path through two or more, at an even pace that eases in and out.

    The interpolation is monotone, so the path does not swing out into a wall or under the road.
    """
    from scipy.interpolate import PchipInterpolator  # which would slow the window's start

    positions = frame.to_local([camera.position for camera in viewpoints])
    angles = np.unwrap([camera.angles for camera in viewpoints], period=360, axis=0)
    legs = np.linalg.norm(np.diff(np.hstack([positions, angles * _METRES_A_DEGREE]), axis=0), axis=1)
    reached = np.r_[0, np.maximum(legs, 1e-3).cumsum()]
    steps = reached[-1] * (1 - np.cos(np.linspace(0, np.pi, count))) / 2
    path = PchipInterpolator(reached, np.hstack([positions, angles]))(steps)
    return [
        Camera.from_angles(f"frame {number}", frame.to_file(pose[:3]), pose[3], pose[4], pose[5], lens)
        for number, pose in enumerate(path, 1)
    ]


def interpolate_poses(
    times: np.ndarray, positions: np.ndarray, rotations: np.ndarray, at: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Positions and rotation matrices at other times: linear, and by slerp."""
    between = np.column_stack([np.interp(at, times, axis) for axis in positions.T])
    return between, Slerp(times, Rotation.from_matrix(rotations))(at).as_matrix()
