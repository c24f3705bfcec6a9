"""A line's pattern, laid out as straight segments of paint."""

from collections.abc import Iterator

import numpy as np

from scanpaint.edits.region import Pattern, Region

SEGMENT = np.dtype([("start", "f4", 3), ("end", "f4", 3), ("radii", "f4", 2), ("round", "u1", 2)])
"""A straight segment of paint. Each end has its own radius, for arrowheads, and is round or square."""
_SHORTEST_DASH = 0.005  # metres. A shorter last one is rounding, and has no direction.
CURVE_STEPS = 12  # segments between two vertices of a spline
ARROWHEAD_LENGTH, ARROWHEAD_WIDTH = 12, 4.5  # widths of the shaft


def centre_line(vertices: np.ndarray, curved: bool) -> np.ndarray:
    """The (N, 3) polyline through the vertices, without repeats; if curved, along a natural spline."""
    vertices = vertices[np.append(True, np.diff(stations_of(vertices)) > 1e-6)]
    if not curved or len(vertices) < 3:
        return vertices
    from scipy.interpolate import CubicSpline  # a third of a second, which most commands can spare

    stations = stations_of(vertices)
    steps = np.linspace(0, len(vertices) - 1, CURVE_STEPS * (len(vertices) - 1) + 1)
    return CubicSpline(stations, vertices, bc_type="natural")(np.interp(steps, np.arange(len(vertices)), stations))


def segments_along(line: np.ndarray, region: Region) -> np.ndarray:
    """The segments of the region's pattern along a centre line."""
    if region.pattern == Pattern.STROKE or len(line) == 1:
        return _segments(line if len(line) > 1 else line[[0, 0]], region.width / 2, round_ends=True)
    return np.concatenate(list(_marking(line, region)))


def _marking(line: np.ndarray, region: Region) -> Iterator[np.ndarray]:
    radius = region.width / 2
    stations = stations_of(line)
    length = stations[-1]
    match region.pattern:
        case Pattern.DOUBLE:
            for side in (-region.width, region.width):
                yield _segments(line + side * leftwards(line), radius)
        case Pattern.DASHED | Pattern.ZEBRA:
            for start in np.arange(0, max(length - _SHORTEST_DASH, length / 2), region.dash + region.gap):
                dash = _substring(line, stations, start, min(start + region.dash, length))
                yield _segments(dash[[0, -1]] if region.pattern == Pattern.ZEBRA else dash, radius)
        case Pattern.ARROW:
            neck = max(length - ARROWHEAD_LENGTH * region.width, length / 2)
            yield _segments(_substring(line, stations, 0, neck), radius)
            head = _segments(_substring(line, stations, neck, length)[[0, -1]], radius)
            head["radii"] = ARROWHEAD_WIDTH * radius, 0
            yield head
        case _:
            yield _segments(line, radius)


def _segments(line: np.ndarray, radius: float, round_ends: bool = False) -> np.ndarray:
    segments = np.empty(len(line) - 1, SEGMENT)
    segments["start"], segments["end"] = line[:-1], line[1:]
    segments["radii"] = radius
    segments["round"] = round_ends
    segments["round"][1:, 0] = True  # joints are always round, or bends would crack open
    return segments


def stations_of(line: np.ndarray) -> np.ndarray:
    """The length along the line at each vertex."""
    steps = line[1:] - line[:-1]
    return np.concatenate([[0.0], np.sqrt((steps * steps).sum(axis=1)).cumsum()])


def _substring(line: np.ndarray, stations: np.ndarray, start: float, end: float) -> np.ndarray:
    inner = stations[np.searchsorted(stations, start, "right") : np.searchsorted(stations, end)]
    return np.array([np.interp([start, *inner, end], stations, axis) for axis in line.T]).T


def leftwards(line: np.ndarray) -> np.ndarray:
    """At each vertex, the level step that moves both of its segments one metre to their left."""
    steps = np.diff(line[:, 0] + 1j * line[:, 1])
    normals = 1j * steps / np.maximum(np.abs(steps), 1e-9)
    mean = (np.append(normals[0], normals) + np.append(normals, normals[-1])) / 2
    mitre = mean / np.maximum(np.abs(mean) ** 2, 0.25)
    return np.column_stack([mitre.real, mitre.imag, np.zeros(len(line))])
