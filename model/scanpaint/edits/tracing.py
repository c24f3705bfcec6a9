"""Vectorizing painted cells into centre lines. Places are complex numbers: local x + iy."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely

from scanpaint.edits.paint_detection import CELL
from scanpaint.edits.polygons import as_xy

SHORTEST = 0.4  # metres
_STEP = 0.25  # metres along a line between the places where it is centred
_RAGGED = 0.08  # metres beside a line's edge that its paint may stray
_TOLERANCE = 0.015  # metres by which a traced line is simplified
_LEAST_EXPLAINED = 0.9
"""The share of a marking's paint that its lines must cover. With less, it is a figure, as an arrow is."""
_LONGEST_FIGURE, _WIDEST_FIGURE = 8.0, 1.4  # metres
_LONGEST_GAP = 13.0  # metres between dashes
_UNEVEN = 0.3  # metres by which the dashes and gaps of one line differ


class Trace(NamedTuple):
    line: np.ndarray
    width: float
    dashes: tuple[float, float] | None = None
    """The dash and the gap."""


def traces_of(paint: np.ndarray) -> list[Trace] | None:
    """The lines of one connected marking. None if it is not made of lines."""
    direction = _direction(paint)
    turned = (paint - paint.mean()) / direction
    ends = np.array([turned.real.min() - CELL / 2, turned.real.max() + CELL / 2])
    width = len(paint) * CELL**2 / np.ptp(ends)
    if np.ptp(ends) < _LONGEST_FIGURE and np.ptp(turned.imag) < _WIDEST_FIGURE:
        widths = np.bincount(((turned.real - ends[0]) / (2 * _STEP)).astype(int)) * CELL**2 / (2 * _STEP)
        if widths.max() > 1.5 * np.median(widths) + _RAGGED:
            return None
        if np.mean(abs(turned.imag) <= width / 2 + _RAGGED) > 0.97:
            return [Trace(paint.mean() + ends * direction, width)]
    left = np.ones(len(paint), bool)
    traces = list(_followed(paint, left))
    return traces if left.mean() < 1 - _LEAST_EXPLAINED else None


def _direction(places: np.ndarray) -> complex:
    """The principal axis."""
    return np.exp(0.5j * np.angle(((places - places.mean()) ** 2).sum()))


def _followed(paint: np.ndarray, left: np.ndarray) -> Iterator[Trace]:
    """Follows ridges, from the straightest paint that is `left`, and takes what each covers from that."""
    from scipy.spatial import KDTree  # a third of a second, which most commands can spare

    tree = KDTree(as_xy(paint))
    seeds = np.unique(np.round(paint / _STEP), return_index=True)[1]
    around = [paint[near] for near in tree.query_ball_point(tree.data[seeds], 0.6)]
    offsets = [near - near.mean() for near in around]
    straightness = np.array([abs((one**2).sum()) / (np.vdot(one, one).real + 1e-9) for one in offsets])
    for number in np.argsort(-straightness):
        if not left[seeds[number]] or straightness[number] < 0.5:
            continue
        direction = _direction(around[number])
        turned = offsets[number] / direction
        width = len(turned) * CELL**2 / (np.ptp(turned.real) + CELL)
        sections: list[tuple[complex, float]] = []
        for sense in (-1, 1):
            sections.reverse()
            place, heading = around[number].mean(), sense * direction
            while True:
                near = np.array(tree.query_ball_point([place.real, place.imag], 2 * _STEP + width), int)
                turned = (paint[near] - place) / heading
                is_in = (turned.real > 0) & (turned.real <= 1.5 * _STEP) & (abs(turned.imag) < width / 2 + _RAGGED)
                if not (is_in := is_in & left[near]).any():
                    break
                is_beside = (turned.real > 0) & (turned.real <= 1.5 * _STEP) & (abs(turned.imag) > width / 2 + _RAGGED)
                is_junction = is_beside.sum() > is_in.sum() / 4
                length = turned.real[is_in].max()
                middle = place + heading * (length / 2 + 1j * turned.imag[is_in].mean() * (not is_junction))
                sections.append((middle, is_in.sum() * CELL**2 / max(length, CELL)))
                left[near[is_in]] = False
                if len(sections) > 3:
                    heading = np.exp(1j * np.angle(middle - sections[-4][0]))
                place = middle + heading * length / 2
            sections.append((place, np.nan))
        left[seeds[number]] = False
        line, widths = np.array(sections).T
        if abs(line[-1] - line[0]) >= SHORTEST or len(line) > 8:
            yield Trace(_smoothed(line), float(np.nanmedian(widths.real)))


def _smoothed(line: np.ndarray) -> np.ndarray:
    line = line.copy()
    for _ in range(3):
        line[1:-1] = (line[:-2] + 2 * line[1:-1] + line[2:]) / 4
    return shapely.get_coordinates(shapely.LineString(as_xy(line)).simplify(_TOLERANCE)) @ [1, 1j]


def with_dashes_joined(traces: list[Trace]) -> list[Trace]:
    """The traces, with each row of three or more even dashes as one line."""
    joined = [trace for trace in traces if len(trace.line) > 2]
    dashes = [trace for trace in traces if len(trace.line) == 2]
    ends = np.array([dash.line for dash in dashes]).reshape(-1, 2)
    is_free = np.ones(len(dashes), bool)
    for first in range(len(dashes)):
        if not is_free[first]:
            continue
        is_free[first] = False
        row, line = [first], ends[first]
        for _ in range(2):
            while following := _next_dash(line, ends, is_free):
                row.append(following[0])
                is_free[following[0]] = False
                line = np.append(line, following[1])
            line = line[::-1]
        if len(row) < 3:
            is_free[row[1:]] = True
            joined.append(dashes[first])
        else:
            lengths = abs(np.diff(line))
            width = float(np.median([dashes[number].width for number in row]))
            joined.append(Trace(line, width, (lengths[::2].mean(), lengths[1::2].mean())))
    return joined


def _next_dash(line: np.ndarray, ends: np.ndarray, is_free: np.ndarray) -> tuple[int, np.ndarray] | None:
    """The dash that continues a row: its number, and its near and far end."""
    length = abs(line[1] - line[0])
    ahead = (ends - line[-1]) / np.exp(1j * np.angle(line[-1] - line[-min(len(line), 4)]))
    gap = ahead.real.min(axis=1)
    fits = is_free & (gap > 2 * CELL) & (gap < _LONGEST_GAP) & (abs(np.ptp(ahead.real, axis=1) - length) < _UNEVEN)
    fits &= (abs(ahead.imag) < 0.1 + 0.06 * ahead.real).all(axis=1)
    if len(line) > 2:
        fits &= abs(gap - abs(line[2] - line[1])) < _UNEVEN
    if not fits.any():
        return None
    number = int(np.where(fits, gap, np.inf).argmin())
    return number, ends[number, ahead[number].real.argsort()]
