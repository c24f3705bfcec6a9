"""The network that turns a raster into a picture."""

from scanpaint.generator.generator import Generator, load_generator

__all__ = ["Generator", "load_generator"]
