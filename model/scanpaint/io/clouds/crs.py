"""Parsing and comparing a cloud's CRS, and changing its units."""

import math
from contextlib import suppress

from pyproj import CRS
from pyproj.crs import CompoundCRS
from pyproj.exceptions import CRSError

from scanpaint.cloud.frame import LocalFrame
from scanpaint.cloud.options import Unit
from scanpaint.cloud.reprojection import unbound


def parsed_crs(text: str) -> CRS | None:
    with suppress(CRSError):
        return CRS(text)
    return None


def same_grid(one: CRS, other: CRS) -> bool:
    """Whether x and y mean the same in both, however each was spelled: as a code, as ESRI's WKT or as GeoTIFF keys."""
    one, other = map(unbound, (one, other))
    if not (one.is_projected and other.is_projected and one.geodetic_crs):
        return one.equals(other, ignore_axis_order=True)
    # `ignore_axis_order` does not reach a projection's own axes, and clouds put easting first whatever those say.
    axes = [{(axis.direction, round(axis.unit_conversion_factor, 9)) for axis in crs.axis_info} for crs in (one, other)]
    same_datum = one.geodetic_crs.equals(other.geodetic_crs, ignore_axis_order=True)
    return same_datum and one.coordinate_operation == other.coordinate_operation and axes[0] == axes[1]


def with_unit(crs: CRS, metres: float) -> CRS:
    """The same projection, with x and y in a unit of this length."""
    if not crs.is_projected or math.isclose(crs.axis_info[0].unit_conversion_factor, metres):
        return crs
    description = crs.to_2d().to_json_dict()
    description.pop("id", None)
    for axis in description.get("source_crs", description)["coordinate_system"]["axis"]:
        axis["unit"] = {"type": "LinearUnit", "name": _unit_name(metres), "conversion_factor": metres}
    return CRS(description)


def crs_of(frame: LocalFrame) -> CRS | None:
    """The CRS that a scene was read in, with the unit of its heights if that is not the one to expect."""
    crs = frame.crs
    if crs is None or len(crs.axis_info) != 2:
        return crs
    return with_height_unit(crs, frame.metres_per_unit[2])


def with_height_unit(crs: CRS, metres: float) -> CRS:
    """A CRS of two axes, with heights in a unit of this length if that is not the one to expect."""
    if math.isclose(metres, crs.axis_info[0].unit_conversion_factor if crs.is_projected else 1):
        return crs
    name = _unit_name(metres)
    heights = CRS(f'VERT_CS["unknown",VERT_DATUM["unknown",2005],UNIT["{name}",{metres}],AXIS["Up",UP]]')
    return CompoundCRS(crs.name, [crs, heights])


def _unit_name(metres: float) -> str:
    """WKT's name for the unit of this length."""
    unit = min(Unit, key=lambda unit: abs(unit.metres - metres))
    return "US survey foot" if unit == Unit.US_FOOT else unit.name.lower()
