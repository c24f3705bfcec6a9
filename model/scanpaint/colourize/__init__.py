"""From pictures to coloured points, and from those to files."""

from scanpaint.colourize.colours import ColourSource, PointColours
from scanpaint.colourize.pipeline import colourize_cloud

__all__ = ["ColourSource", "PointColours", "colourize_cloud"]
