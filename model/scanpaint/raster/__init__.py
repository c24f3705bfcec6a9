"""What a camera sees of a cloud."""

from scanpaint.raster.raster import Raster, rasterize

__all__ = ["Raster", "rasterize"]
