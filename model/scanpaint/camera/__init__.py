"""Cameras, and the files that hold them."""

from scanpaint.camera.camera import Camera
from scanpaint.camera.lens import Lens
from scanpaint.camera.read import read_poses

__all__ = ["Camera", "Lens", "read_poses"]
