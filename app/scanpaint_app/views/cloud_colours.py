"""The points that the 3D view shows, and their colours. They are chosen on a worker thread."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from scanpaint.cloud import ColourSource, PointColours, Samples, Scene, thinned
from scanpaint.colourize import LiveColours, VisitedColours
from scanpaint.edits import Replay, apply_edits
from scanpaint.progress import Progress
from scanpaint_app.state.colour_cache import CachedColours
from scanpaint_app.state.frames import PreviewFrame
from scanpaint_app.ui.shading import (
    CLASS_COLOURS,
    GREYS,
    MATERIAL_COLOURS,
    VIRIDIS,
    ColourBy,
    Legend,
    class_name,
    lay_hints,
    material_legend,
)

BATCH = 24_576
"""The points in one OpenGL draw call. Drawing can pause between batches."""
MOST_POINTS = 4_000_000
"""The 3D view's point budget. A larger cloud is thinned."""
_LISTED_CLASSES = 12
SOURCE_COLOURS = {
    ColourSource.GENERATED: ("generated", (70, 190, 120)),
    ColourSource.NEIGHBOUR: ("neighbour", (245, 200, 70)),
    ColourSource.PHOTO: ("photo", (80, 150, 250)),
    ColourSource.MEASURED: ("measured", (190, 130, 240)),
    ColourSource.GREY: ("not covered", (235, 80, 90)),
}


@dataclass(frozen=True)
class ColouringRequest:
    frame: PreviewFrame
    focus: tuple[float, ...]
    """Where the detail is finest, if the cloud has more than MOST_POINTS."""
    by: ColourBy
    cached: CachedColours | None
    """The colours from "Colourize all" or an export."""
    cache_is_current: bool
    progress: Progress = field(compare=False)
    """A callback that cancels the work once it is no longer wanted."""


class ColouredPoints(NamedTuple):
    """The drawn points of a scene, in drawing order."""

    scene: Scene
    positions: np.ndarray
    colours: np.ndarray
    legend: Legend
    sampled: int
    """The number of points that thinning left, with those that edits remove."""


class _DrawnPoints:
    def __init__(self, scene: Scene, focus: tuple[float, ...]) -> None:
        self.scene = scene
        self.index = thinned(scene, np.array(focus), MOST_POINTS)
        self.samples = Samples.of_points(scene, self.index)
        self.replay = Replay(self.samples)
        # Dealt out like cards, so that each batch is an even sample of the whole.
        batches = -(-len(self.index) // BATCH)
        dealt = np.arange(batches * BATCH).reshape(-1, batches).T.ravel()
        self._dealt = dealt[dealt < len(self.index)]
        self._removed: np.ndarray | None = None
        self._live = LiveColours(self.samples)
        self._visited = VisitedColours(self.samples, GREYS)
        self._visited_key: object = None

    def leave_out(self, removed: np.ndarray) -> None:
        """Set the drawing order and positions. They stay the same arrays while the same points are removed."""
        if self._removed is None or not np.array_equal(removed, self._removed):
            self.drawing_order = self._dealt[removed[self._dealt] == 0]
            self.positions = np.ascontiguousarray(self.samples.position.T[self.drawing_order])
            self._removed = removed

    def colours(self, request: ColouringRequest) -> tuple[np.ndarray, Legend]:
        edits = request.frame.request.edits
        match request.by:
            case ColourBy.GENERATED:
                return self._generated(request).rgb, ()
            case ColourBy.ORIGINAL if self.scene.rgb is not None:
                return self.scene.rgb.take(self.index, axis=0), ()
            case ColourBy.HEIGHT:
                z = self.samples.position[2]
                low, high = np.percentile(z[:: len(z) // 10_000 + 1], [1, 99])
                return VIRIDIS.colours((z - low) / (high - low + 1e-6)), ()
            case ColourBy.MATERIAL:
                materials = self.replay(edits).material_over(self.samples.material)
                return MATERIAL_COLOURS.take(materials, axis=0), material_legend(materials)
            case ColourBy.CLASS:
                listed = self.scene.classes[:_LISTED_CLASSES]
                legend = tuple((class_name(code), tuple(CLASS_COLOURS[code])) for code in listed)
                return CLASS_COLOURS.take(self.samples.classification, axis=0), legend
            case ColourBy.SOURCE:
                table = np.array([SOURCE_COLOURS[source][1] for source in ColourSource], np.uint8)
                sources = self._generated(request).source
                counts = np.bincount(sources, minlength=len(table))
                return table.take(sources, axis=0), tuple(key for one, key in SOURCE_COLOURS.items() if counts[one])
        channels = self.replay(edits)
        greys = GREYS.colours(channels.reflectance)
        lay_hints(greys, channels)
        return greys, ()

    def _generated(self, request: ColouringRequest) -> PointColours:
        shown = request.frame.request
        if request.cached and request.cache_is_current:  # it has the photos' colours too, if the project uses them
            whole = request.cached.colours
            return PointColours(whole.rgb.take(self.index, axis=0), whole.source[self.index])
        if shown.generator.colours_points:
            return self._live.update(shown.generator, self.replay(shown.edits), shown.month, request.progress)
        return self._from_views(request)

    def _from_views(self, request: ColouringRequest) -> PointColours:
        """The colours from an outdated cache and from the views visited in this month. The other points are grey."""
        frame = request.frame
        cached = request.cached
        key = frame.request.generator, frame.request.month, cached
        if key != self._visited_key:
            self._visited_key = key
            self._visited.restart(
                (cached.colours.rgb.take(self.index, axis=0), apply_edits(cached.key.project.edits, self.samples))
                if cached
                else None
            )
        rgb, is_generated = self._visited.visit(frame.raster, frame.picture, self.replay(frame.request.edits))
        source = cached.colours.source[self.index] if cached else is_generated * np.uint8(ColourSource.GENERATED)
        return PointColours(rgb, source)


_drawn_points = lru_cache(1)(_DrawnPoints)


def colour_points(request: ColouringRequest) -> ColouredPoints:
    points = _drawn_points(request.frame.request.scene, request.focus)
    colours, legend = points.colours(request)
    points.leave_out(points.replay(request.frame.request.edits).removed)
    colours = colours.take(points.drawing_order, axis=0)
    return ColouredPoints(points.scene, points.positions, colours, legend, len(points.index))
