"""Point clouds as plain data, and the scenes that are prepared from them."""

from scanpaint.cloud.cloud import Cloud
from scanpaint.cloud.colours import ColourSource, PointColours
from scanpaint.cloud.frame import Axes, LocalBox, LocalFrame
from scanpaint.cloud.ground_level import on_ground
from scanpaint.cloud.level_of_detail import thinned
from scanpaint.cloud.materials import Material
from scanpaint.cloud.options import CloudOptions, IntensityScale, Unit, UpAxis
from scanpaint.cloud.overhead import pixel_size_for
from scanpaint.cloud.samples import Samples
from scanpaint.cloud.scene import Scene
