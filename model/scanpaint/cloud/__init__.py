"""Point clouds: reading them, and what is worked out from them once."""

from scanpaint.cloud.cloud import Cloud
from scanpaint.cloud.frame import LocalFrame
from scanpaint.cloud.options import CloudOptions
from scanpaint.cloud.read import read_cloud

__all__ = ["Cloud", "CloudOptions", "LocalFrame", "read_cloud"]
