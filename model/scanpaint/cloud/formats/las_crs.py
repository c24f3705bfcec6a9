"""A LAS file's coordinate system and units. laspy ignores the unit keys, and takes US feet for metres."""

from contextlib import suppress

import numpy as np
from pyproj import CRS
from pyproj.exceptions import CRSError

from scanpaint.cloud.formats.las_layout import Layout
from scanpaint.cloud.options import Unit

_WKT, _GEO_KEYS = 2112, 34735
_MODEL, _GEOGRAPHIC, _PROJECTED, _UNIT, _VERTICAL, _VERTICAL_UNIT = 1024, 2048, 3072, 3076, 4096, 4099
_PROJECTED_MODEL = 1
_METRES_IN = {9001: 1.0, 9002: Unit.FOOT.metres, 9003: Unit.US_FOOT.metres}
_USES_WKT = 1 << 4


def crs_and_units(layout: Layout) -> tuple[CRS | None, tuple[float | None, float | None]]:
    """The units are metres across and up, where GeoTIFF keys give them."""
    records = {r.number: r.data for r in (*layout.vlrs, *layout.evlrs) if r.key[0] == b"LASF_Projection"}
    from_wkt = parsed_crs(records.get(_WKT, b"").split(b"\0")[0].decode(errors="replace"))
    keys = _geo_keys(records.get(_GEO_KEYS, b""))
    across, up = (_METRES_IN.get(keys.get(key, 0)) for key in (_UNIT, _VERTICAL_UNIT))
    if from_wkt and (layout.header["global_encoding"] & _USES_WKT or not keys):
        return from_wkt, (None, None if len(from_wkt.axis_info) > 2 else up)
    # A user-defined projection names only its datum's geographic system, which the points are not in.
    is_projected = _PROJECTED in keys or keys.get(_MODEL) == _PROJECTED_MODEL
    crs = from_wkt or parsed_crs(f"EPSG:{keys.get(_PROJECTED if is_projected else _GEOGRAPHIC)}")
    if up is None and (vertical := parsed_crs(f"EPSG:{keys.get(_VERTICAL)}")) and vertical.is_vertical:
        up = vertical.axis_info[0].unit_conversion_factor
    if crs and crs.is_projected and across and abs(crs.axis_info[0].unit_conversion_factor / across - 1) > 1e-9:
        crs = _with_unit(crs, across)
    return crs, (across, up)


def _geo_keys(data: bytes) -> dict[int, int]:
    entries = np.frombuffer(data, "<u2", len(data) // 8 * 4).reshape(-1, 4)[1:].tolist()
    return {key: value for key, stored_elsewhere, _, value in entries if value and not stored_elsewhere}


def parsed_crs(text: str) -> CRS | None:
    with suppress(CRSError):
        return CRS(text)
    return None


def _with_unit(crs: CRS, metres: float) -> CRS:
    description = crs.to_2d().to_json_dict()
    description.pop("id", None)
    name = "metre" if metres == 1 else "foot" if metres == Unit.FOOT.metres else "US survey foot"
    for axis in description.get("source_crs", description)["coordinate_system"]["axis"]:
        axis["unit"] = {"type": "LinearUnit", "name": name, "conversion_factor": metres}
    return CRS(description)
