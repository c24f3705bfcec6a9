"""A scene's local frame: its origin, and what its coordinates mean, from what is stated and what the numbers allow."""

from itertools import chain

import numpy as np
from pyproj import CRS, Proj

from scanpaint.cloud.frame import Axes, LocalFrame
from scanpaint.cloud.options import CloudOptions, Unit
from scanpaint.cloud.reprojection import unbound
from scanpaint.errors import FormatError
from scanpaint.io.clouds.crs import same_grid, with_unit
from scanpaint.io.clouds.formats.scan import Scan
from scanpaint.io.clouds.plausibility import check_shape
from scanpaint.io.clouds.tiles import KeptTile
from scanpaint.progress import Notify, silent

_SAMPLE = 100_000
"""Points that bracket the median."""
_SHAPE_SAMPLE = 10_000
"""Points that units and the up axis are judged by."""
_EARTH_RADII = (6.34e6, 6.40e6)
"""Metres from the centre to the lowest and highest ground."""
_HIGHEST = 30_000
"""Above any ground, in metres or feet."""
_WIDEST_DEGREES = 10
"""No scene spans more."""
_NARROWEST = 0.1
_SLENDEREST = 200
"""A scene under this many metres wide, and this many times taller than wide, has x and y in degrees."""


def scene_frame(tiles: list[KeptTile], options: CloudOptions, notify: Notify) -> LocalFrame:
    """The frame of all the tiles, which must agree. Its origin is what `Cloud.from_points` would choose."""
    drawn = sum(int(np.count_nonzero(chunk.drawn)) for chunk in chain(*tiles))
    sample = np.concatenate(
        [chunk.xyz[np.flatnonzero(chunk.drawn)[:: drawn // _SAMPLE + 1]] for chunk in chain(*tiles)]
    )
    x, y, z = (_ranked(tiles, axis, drawn // 2, np.sort(sample[:, axis])) for axis in range(3))
    sample = sample[:: len(sample) // _SHAPE_SAMPLE + 1]
    stating = [kept for kept in tiles if kept.scan.crs] or [kept for kept in tiles if any(kept.scan.metres_per_unit)]
    first, *others = stating or tiles[:1]
    frame = _frame_of(first.scan, (x, y, z), sample, options, notify)
    for kept in others:
        other = _frame_of(kept.scan, (x, y, z), sample, options, silent)
        same_crs = not (frame.crs and other.crs) or same_grid(frame.crs, other.crs)
        if not (same_crs and np.allclose(frame.metres_per_unit, other.metres_per_unit, rtol=1e-7)):
            raise FormatError(
                f"the coordinate systems or units of {first.tile.path.name} and {kept.tile.path.name} differ. "
                "Reproject one, or give --crs if they are really the same"
            )
    if frame.crs is None and frame.axes == Axes.PLANAR:
        assumes_metres = not (options.units or options.crs or first.scan.crs or first.scan.metres_per_unit[0])
        count = sum(kept.tile.count for kept in tiles)
        check_shape(sample * frame.metres_per_unit, count, units=assumes_metres, up=options.up is None)
    return frame.anchored()


def _ranked(tiles: list[KeptTile], axis: int, rank: int, sample: np.ndarray, margin: float = 0.01) -> float:
    """The value of this rank along an axis. The sorted sample brackets it, so only the values within are kept."""
    low, high = -np.inf, np.inf
    if margin < 0.5:
        low, high = (sample[int(share * len(sample))] for share in (0.5 - margin, 0.5 + margin))
    below = up_to_low = up_to_high = 0
    within = []
    for chunk in chain(*tiles):
        values = chunk.of_drawn(chunk.xyz.stored[axis]) * np.float64(chunk.xyz.scale[axis])
        values += chunk.xyz.offset[axis]
        near = values[(is_past := values >= low) & (values <= high)]
        lower = len(values) - int(np.count_nonzero(is_past))
        below += lower
        up_to_high += lower + len(near)
        up_to_low += lower + int(np.count_nonzero(near == low))
        within.append(near[(near > low) & (near < high)])  # a flat floor can put most of the points on an end
    if not below <= rank < up_to_high:
        return _ranked(tiles, axis, rank, sample, 8 * margin)
    between = np.concatenate(within)
    rank -= up_to_low
    return float(low if rank < 0 else high if rank >= len(between) else np.partition(between, rank)[rank])


def _frame_of(
    scan: Scan, origin: tuple[float, float, float], sample: np.ndarray, options: CloudOptions, notify: Notify
) -> LocalFrame:
    """The frame by one file's account. Options outrank its stated units, which outrank its CRS's.

    `sample` is some (N, 3) file coordinates of the scene.
    """
    across, up = (None, None) if options.crs else scan.metres_per_unit
    crs = CRS(options.crs) if options.crs else scan.crs
    low, high = np.quantile(sample[:, :2], [0.05, 0.95], axis=0)
    is_on_the_globe = abs(origin[0]) <= 360 and abs(origin[1]) <= 90
    could_be_degrees = is_on_the_globe and (high - low).max() < _WIDEST_DEGREES
    if options.units == Unit.DEGREE and not is_on_the_globe:
        raise FormatError(f"x and y such as {origin[0]:.1f}, {origin[1]:.1f} cannot be longitude and latitude")
    is_misplaced = crs and (crs.is_geocentric or (crs.is_geographic and not could_be_degrees))
    if (is_misplaced or crs is None) and not options.units and _is_earth_centred(origin):
        notify("its coordinates are earth-centred metres")
        return LocalFrame(origin, crs=crs if crs and crs.is_geocentric else CRS(4978), axes=Axes.EARTH_CENTRED)
    if crs and is_misplaced and not options.units:
        notify(f"its coordinates cannot be in its CRS ({crs.name}), which is ignored")
        crs = None
    if crs and len(crs.axis_info) > 2:
        up = up or crs.axis_info[2].unit_conversion_factor
    if options.units:
        across = up = options.units.metres
    if options.vertical_units:
        up = options.vertical_units.metres
    if options.units == Unit.DEGREE or (crs and crs.is_geographic and not options.units):
        if up is None:
            notify("it states no unit for its heights, so they are taken as metres (--vertical-units)")
        return LocalFrame(origin, (1.0, 1.0, up or 1.0), crs if crs and crs.is_geographic else CRS(4326), Axes.DEGREES)
    if crs and (crs.is_geographic or crs.is_geocentric):  # the user says otherwise
        crs = None
    if across is None and crs and crs.axis_info:
        across = crs.axis_info[0].unit_conversion_factor
    if across is None:
        size = np.ptp(sample, axis=0)
        if could_be_degrees and 0 < size[:2].max() < min(_NARROWEST, size[2] / _SLENDEREST):
            raise FormatError(
                "it states no units, and x and y look like degrees. If they are longitude and latitude, give "
                "--units deg (and for text with latitude first, --columns lat,lon,z); otherwise --units m"
            )
        notify("it states no units, so they are taken as metres (--units)")
        across = 1.0
    if crs and crs.is_engineering:  # a site grid gives units, and no place on the earth
        crs = None
    if crs and options.units:
        crs = with_unit(crs, across)
    true_across = across / _stretch(crs, origin)
    return LocalFrame(origin, (true_across, true_across, up or across), crs)


def _is_earth_centred(origin: tuple[float, float, float]) -> bool:
    """A northing can be as large as the earth's radius, but then the height is not large as well."""
    return bool(_EARTH_RADII[0] < np.linalg.norm(origin) < _EARTH_RADII[1]) and abs(origin[2]) > _HIGHEST


def _stretch(crs: CRS | None, origin: tuple[float, float, float]) -> float:
    """Web Mercator's scale factor at the origin: 2 at 60°. It is 1 for survey grids, which are true to 0.1%."""
    if crs is None or not crs.is_projected:
        return 1.0
    flat = unbound(crs)
    if not flat.coordinate_operation or "Pseudo Mercator" not in flat.coordinate_operation.method_name:
        return 1.0
    projection = Proj(flat)
    x, y = np.round(origin[:2], -3)  # so that neighbouring tiles get the same
    return projection.get_factors(*projection(x, y, inverse=True)).parallel_scale
