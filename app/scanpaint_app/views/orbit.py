"""The 3D view's camera, which circles a pivot. Positions are local metres."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from scanpaint.camera import Camera, Lens, height_above_ground
from scanpaint.cloud import LocalFrame, Scene

FIELD_OF_VIEW = 60.0
_PIVOT_AHEAD = 14.0
_FOLLOW_DISTANCE = 23.0
"""Metres from a street camera to the pivot, and from there back to the eye, so that the camera is in sight."""
_LOOKING_DOWN = -30.0
"""The pitch, in degrees, below which a camera may be an aerial one."""


@dataclass(frozen=True, eq=False)
class Orbit:
    pivot: np.ndarray
    distance: float
    yaw: float
    pitch: float

    @classmethod
    def following(cls, camera: Camera, scene: Scene) -> Self:
        """The orbit behind a camera in the street, or aslant on the ground that one in the air looks at."""
        eye = scene.frame.to_local(camera.position)
        ahead = -camera.rotation[:, 2]
        _, pitch, yaw = camera.angles
        if pitch < _LOOKING_DOWN and (reach := height_above_ground(camera, scene) / -ahead[2]) > _FOLLOW_DISTANCE:
            return cls(eye + reach * ahead, reach, yaw, -50)
        return cls(eye + _PIVOT_AHEAD * ahead, _FOLLOW_DISTANCE, yaw, -18)

    @property
    def axes(self) -> np.ndarray:
        """The rotation whose columns are right, up and backwards."""
        return Camera.from_angles("", self.pivot, 0, self.pitch, self.yaw, Lens(1, 1, 1, 1, 0, 0)).rotation

    @property
    def eye(self) -> np.ndarray:
        return self.pivot + self.axes[:, 2] * self.distance

    def camera(self, frame: LocalFrame, width: int, height: int) -> Camera:
        lens = Lens.from_field_of_view(width, height, FIELD_OF_VIEW)
        return Camera.from_angles("3D view", frame.to_file(self.eye), 0, self.pitch, self.yaw, lens)

    def world_to_clip(self, width: float, height: float) -> np.ndarray:
        """The 4×4 projection, for column vectors. The far plane is at infinity."""
        focal = 1 / np.tan(np.radians(FIELD_OF_VIEW) / 2)
        near = max(self.distance / 300, 0.05)
        lens = np.array([[focal, 0, 0, 0], [0, focal * width / height, 0, 0], [0, 0, -1, -2 * near], [0, 0, -1, 0]])
        view = np.eye(4)
        view[:3] = np.column_stack([self.axes.T, -self.axes.T @ self.eye])
        return lens @ view

    def to_screen(self, positions: np.ndarray, width: float, height: float) -> tuple[np.ndarray, np.ndarray]:
        """(N, 2) pixels, infinite behind the eye, and each position's depth."""
        matrix = self.world_to_clip(width, height).astype(np.float32)[[0, 1, 3]]
        x, y, depth = matrix[:, :3] @ positions.T + matrix[:, 3:]
        ahead = np.maximum(depth, 1e-6)
        pixels = np.column_stack([(1 + x / ahead) * width / 2, (1 - y / ahead) * height / 2])
        return np.where(depth[:, None] > 0.05, pixels, np.inf), depth

    def turned(self, right: float, down: float) -> Self:
        return replace(self, yaw=self.yaw + right, pitch=min(max(self.pitch - down, -89.5), 89.5))

    def panned(self, right: float, down: float) -> Self:
        """This orbit, moved by shares of the view's width."""
        return replace(self, pivot=self.pivot + self._across(-right, -down))

    def zoomed(self, factor: float, right: float, down: float) -> Self:
        """This orbit, zoomed towards a place given in shares of the view's width from its middle."""
        factor = min(max(self.distance * factor, 0.3), 1e5) / self.distance
        pivot = self.pivot + self._across(right, down) * (1 - factor)
        return replace(self, pivot=pivot, distance=self.distance * factor)

    def about(self, pivot: np.ndarray) -> Self:
        """The orbit with the same eye, facing a new pivot."""
        x, y, z = pivot - self.eye
        yaw, pitch = np.degrees([np.arctan2(x, y), np.arctan2(z, np.hypot(x, y))])
        return replace(self, pivot=pivot, distance=float(np.linalg.norm([x, y, z])), yaw=yaw, pitch=pitch)

    def _across(self, right: float, down: float) -> np.ndarray:
        return self.axes @ [right, -down, 0] * 2 * self.distance * np.tan(np.radians(FIELD_OF_VIEW) / 2)
