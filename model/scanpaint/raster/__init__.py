"""Images of a cloud: rasterizing, hole filling and picking."""

from scanpaint.raster.picking import PerspectiveImage, Pick, Pickable
from scanpaint.raster.plan import GROUND_CEILING, Plan, plan_axes
from scanpaint.raster.raster import Raster, rasterize
from scanpaint.raster.shown import shown_scene
from scanpaint.raster.views import MAX_RENDERED
