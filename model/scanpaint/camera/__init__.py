"""Cameras and lenses, and in `poses` the files that hold them."""

from scanpaint.camera.camera import Camera
from scanpaint.camera.lens import MAX_SIDE, Lens
from scanpaint.camera.misplacement import why_blind
from scanpaint.camera.motion import (
    EYE_HEIGHT,
    FREE_VIEW,
    drive_through,
    height_above_ground,
    moved,
    tour_through,
    turned,
)
from scanpaint.camera.photos import has_photo, read_photo
from scanpaint.camera.poses.options import AmbiguousPoses, AngleUnit, CameraAxes, Convention, North, PoseOptions
from scanpaint.camera.poses.read import POSE_SUFFIXES, load_cameras, read_poses
