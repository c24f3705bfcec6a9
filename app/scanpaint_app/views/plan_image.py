"""The plan's image, which is drawn on a worker thread."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from scanpaint.cloud import LocalBox, Scene
from scanpaint.colourize import LiveColours
from scanpaint.edits import Box, Channels, Edit, Region, Replay
from scanpaint.generator import Generator
from scanpaint.raster import Plan, shown_scene
from scanpaint_app.ui.shading import (
    VIRIDIS,
    ColourBy,
    Legend,
    colour_image,
    material_image,
    measured_colours,
    reflectance_image,
)

_OPACITY = 0.5
"""Of the edits over the measured intensity."""


class PlanArea(NamedTuple):
    """What is rasterized."""

    sides: tuple[float, float, float, float]
    """Left, bottom, right and top, along the plan's axes."""
    pixel: float
    turn: float
    ceiling: float
    clip_box: Box | None


class PlanStyle(NamedTuple):
    by: ColourBy = ColourBy.REFLECTANCE
    limits: tuple[float, float] = (0, 1)
    """The values at the ends of the colour scale."""


@dataclass(frozen=True)
class PlanRequest:
    scene: Scene
    area: PlanArea
    committed_edits: tuple[Edit, ...]
    """The edits that decide which points are removed: not those of a gesture, which would be too slow."""
    edits: tuple[Edit, ...]
    mask: Region | None
    style: PlanStyle
    look: tuple[Generator, float | None] | None
    """The model and the month, if the plan shows generated colour."""


class PlanFrame(NamedTuple):
    request: PlanRequest
    plan: Plan
    channels: Channels
    pixels: np.ndarray
    legend: Legend


class _PlanCache:
    """The plan, which is kept while only the edits or the style change."""

    def __init__(self, scene: Scene, area: PlanArea) -> None:
        box = np.column_stack([np.reshape(area.sides, (2, 2)), [-np.inf, np.inf]])
        clip = LocalBox.of(area.clip_box, scene.frame).corners if area.clip_box else None
        self.plan = Plan(scene, box, area.pixel, area.ceiling, turn=area.turn, clip=clip)
        self.plan.samples.is_ground  # noqa: B018 - computed here, not at the first mouse move
        self.replay = Replay(self.plan.samples)
        self._replay_drawn = Replay(self.plan.samples)
        self._live = LiveColours(self.plan.samples)

    def image(self, request: PlanRequest, channels: Channels) -> tuple[np.ndarray, Legend]:
        plan = self.plan
        low, high = request.style.limits

        def stretched(values: np.ndarray) -> np.ndarray:
            return values if (low, high) == (0, 1) else (values - low) / np.float32(high - low or 1e-6)

        match request.style.by:
            case ColourBy.GENERATED if request.look:
                generator, month = request.look
                return colour_image(plan, self._live.update(generator, channels, month).rgb, channels, request.mask), ()
            case ColourBy.ORIGINAL if request.scene.rgb is not None:
                return colour_image(plan, measured_colours(plan.samples), channels, request.mask), ()
            case ColourBy.MATERIAL:
                return material_image(plan, channels, request.mask)
            case ColourBy.HEIGHT:
                image = colour_image(plan, VIRIDIS.colours(stretched(plan.samples.height)), channels, request.mask)
                ends = VIRIDIS.colours(np.array([0, 1], np.float32)).tolist()
                return image, ((f"{low:g} m", ends[0]), (f"{high:g} m above the ground", ends[1]))
            case ColourBy.INTENSITY:
                drawn = self._replay_drawn([edit for edit in request.edits if edit.parts and not edit.between])
                measured = plan.samples.reflectance
                reflectance = measured + _OPACITY * (drawn.reflectance - measured)
                shown = drawn._replace(reflectance=stretched(reflectance), hinted=_OPACITY * drawn.hinted)
            case _:
                shown = channels._replace(reflectance=stretched(channels.reflectance))
        return reflectance_image(plan, channels, request.mask, shown), ()


_cached = lru_cache(1)(_PlanCache)


def render_plan(request: PlanRequest) -> PlanFrame:
    cache = _cached(shown_scene(request.scene, request.committed_edits), request.area)
    channels = cache.replay(request.edits)
    return PlanFrame(request, cache.plan, channels, *cache.image(request, channels))
