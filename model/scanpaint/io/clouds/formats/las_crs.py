"""A LAS file's CRS records, read and written: WKT from LAS 1.4, and GeoTIFF keys before it.

laspy ignores the unit keys, and takes US feet for metres.
"""

import io
import warnings
from dataclasses import replace

import numpy as np
from pyproj import CRS
from pyproj.crs import CompoundCRS
from pyproj.exceptions import CRSError

from scanpaint.cloud.options import Unit
from scanpaint.errors import ScanpaintError, needing_extra
from scanpaint.io.clouds.crs import parsed_crs, with_height_unit, with_unit
from scanpaint.io.clouds.formats.las_layout import LAS_14_HEADER_SIZE, PROJECTION, LasLayout, Vlr, header_view
from scanpaint.progress import Notify, silent

_WKT, _GEO_KEYS, _GEO_DOUBLES, _GEO_TEXT = 2112, 34735, 34736, 34737
"""Record ids. The last three are also the TIFF tags that hold the same data."""
_MODEL, _GEOGRAPHIC, _VERTICAL, _VERTICAL_UNIT = 1024, 2048, 4096, 4099
_PROJECTED, _PROJECTION, _METHOD, _UNIT = 3072, 3074, 3075, 3076
"""GeoTIFF keys."""
_PROJECTED_MODEL, _GEOGRAPHIC_MODEL = 1, 2
_USER_DEFINED = 32767
"""GeoTIFF's EPSG codes are below this."""
_METRES_IN = {9001: 1.0, 9002: Unit.FOOT.metres, 9003: Unit.US_FOOT.metres}
_USES_WKT = 1 << 4


def crs_and_units(layout: LasLayout, notify: Notify = silent) -> tuple[CRS | None, tuple[float | None, float | None]]:
    """The CRS that the file states, and its metres per unit across and up where GeoTIFF keys give them."""
    records, entries, keys = _projection_records(layout)
    wkt = records.get(_WKT, b"").split(b"\0")[0].decode(errors="replace")
    from_wkt = parsed_crs(wkt)
    across, up = (_METRES_IN.get(keys.get(key, 0)) for key in (_UNIT, _VERTICAL_UNIT))
    if from_wkt and (layout.header["global_encoding"] & _USES_WKT or not keys):
        return from_wkt, (None, None if len(from_wkt.axis_info) > 2 else up)
    # A user-defined projection names only its datum's geographic system, which the points are not in.
    is_projected = _PROJECTED in keys or keys.get(_MODEL) == _PROJECTED_MODEL
    crs = from_wkt or parsed_crs(f"EPSG:{keys.get(_PROJECTED if is_projected else _GEOGRAPHIC)}")
    if crs is None and keys.keys() & {_GEOGRAPHIC, _PROJECTED, _PROJECTION, _METHOD}:
        try:
            crs = _user_defined_crs(entries, records, is_projected)
        except ScanpaintError as error:
            notify(f"its user-defined CRS is not read (--crs). {error}")
    elif crs is None and wkt.strip(" '\""):
        notify("its CRS is not valid WKT, and is ignored (--crs)")
    if up is None and (vertical := parsed_crs(f"EPSG:{keys.get(_VERTICAL)}")) and vertical.is_vertical:
        up = vertical.axis_info[0].unit_conversion_factor
    return with_unit(crs, across) if crs and across else crs, (across, up)


def _projection_records(layout: LasLayout) -> tuple[dict[int, bytes], np.ndarray, dict[int, int]]:
    """Their data by record id, the rows of the GeoTIFF key directory, and the values that those hold themselves."""
    records = {vlr.record_id: vlr.data for vlr in (*layout.vlrs, *layout.evlrs) if vlr.key[0] == PROJECTION}
    directory = records.get(_GEO_KEYS, b"")
    # After a header, each row is a key, the tag that holds its value, its length, and the value or its place there.
    entries = np.frombuffer(directory, "<u2", len(directory) // 8 * 4).reshape(-1, 4)[1:]
    entries = entries[entries[:, 0] != 0]
    keys = {key: value for key, stored_elsewhere, _, value in entries.tolist() if value and not stored_elsewhere}
    return records, entries, keys


def _user_defined_crs(entries: np.ndarray, records: dict[int, bytes], is_projected: bool) -> CRS | None:
    """GDAL's reading of the keys, which it takes only from a TIFF. None if they define no system."""
    from PIL import Image

    with needing_extra("formats"):
        from rasterio import MemoryFile
        from rasterio.errors import NotGeoreferencedWarning

    tags: dict[int, object] = {_GEO_KEYS: (1, 1, 0, len(entries), *entries.ravel().tolist())}
    if len(doubles := records.get(_GEO_DOUBLES, b"")) >= 8:
        tags[_GEO_DOUBLES] = tuple(np.frombuffer(doubles, "<f8", len(doubles) // 8).tolist())
    if text := records.get(_GEO_TEXT):  # LAS ends each string with NUL, and GeoTIFF with a bar
        tags[_GEO_TEXT] = text.replace(b"\0", b"|").decode("ascii", "replace").replace("\ufffd", "?")
    Image.new("L", (1, 1)).save(tiff := io.BytesIO(), "TIFF", tiffinfo=tags)
    ignoring = warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning)
    with ignoring, MemoryFile(tiff.getvalue()) as file, file.open() as image:
        crs = parsed_crs(image.crs.to_wkt(version="WKT2_2019")) if image.crs else None
    return crs if crs and (crs.is_projected or (crs.is_geographic and not is_projected)) else None


def with_crs(layout: LasLayout, crs: CRS) -> LasLayout:
    """The layout with this CRS in place of any other. It becomes LAS 1.4 if GeoTIFF keys cannot name the CRS."""
    stated, _ = crs_and_units(layout)
    if stated and any(crs.equals(own, ignore_axis_order=True) for own in (stated, stated.to_2d())):
        return layout
    return _with_record(layout, crs, _key_directory(crs) if layout.header["minor"] < 4 else None)


def with_wkt(layout: LasLayout) -> LasLayout:
    """The layout as LAS 1.4, with its own CRS as WKT, which the point formats from 6 on require."""
    if layout.header["minor"] >= 4 and layout.header["global_encoding"] & _USES_WKT:
        return layout
    crs, (_, up) = crs_and_units(layout)
    if crs and len(crs.axis_info) == 2:
        vertical = parsed_crs(f"EPSG:{_projection_records(layout)[2].get(_VERTICAL)}")
        is_named = (
            vertical and vertical.is_vertical and np.isclose(vertical.axis_info[0].unit_conversion_factor, up or 0)
        )
        crs = CompoundCRS(crs.name, [crs, vertical]) if is_named else with_height_unit(crs, up) if up else crs
    return _with_record(layout, crs, None)


def _with_record(layout: LasLayout, crs: CRS | None, keys: bytes | None) -> LasLayout:
    """The layout with these GeoTIFF keys, or else as LAS 1.4 with the CRS as WKT. With neither, its records stay."""
    header_bytes = bytearray(layout.header_bytes)
    if keys:
        record = Vlr(PROJECTION, _GEO_KEYS, b"GeoTIFF keys", keys)
        header_view(header_bytes)["global_encoding"] &= ~np.uint16(_USES_WKT)
    else:
        header_bytes = _as_las_14(header_bytes) if layout.header["minor"] < 4 else header_bytes
        header_view(header_bytes)["global_encoding"] |= _USES_WKT
        if crs is None:
            return replace(layout, header_bytes=bytes(header_bytes))
        record = Vlr(PROJECTION, _WKT, b"OGC WKT", _wkt(crs).encode() + b"\0")
    # PDAL also takes a CRS from libLAS's record.
    vlrs, evlrs = (
        tuple(each for each in records if each.key[0] != PROJECTION and each.key != (b"liblas", _WKT))
        for records in (layout.vlrs, layout.evlrs)
    )
    return replace(layout, header_bytes=bytes(header_bytes), vlrs=(record, *vlrs), evlrs=evlrs)


def _wkt(crs: CRS) -> str:
    """WKT 1, as LAS 1.4 asks. It cannot express some systems, such as one with ellipsoidal heights."""
    try:
        return crs.to_wkt("WKT1_GDAL")
    except CRSError:
        return crs.to_wkt()


def _key_directory(crs: CRS) -> bytes | None:
    """GeoTIFF keys that name a map's CRS by its EPSG codes, if it has them."""
    horizontal, *vertical = ((one.source_crs if one.is_bound else one) or one for one in crs.sub_crs_list or [crs])
    if len(horizontal.axis_info) != 2:
        return None
    model, key = (_PROJECTED_MODEL, _PROJECTED) if horizontal.is_projected else (_GEOGRAPHIC_MODEL, _GEOGRAPHIC)
    keys = {_MODEL: model, key: horizontal.to_epsg()}
    if vertical:
        keys[_VERTICAL] = vertical[0].to_epsg()
    if not all(value and value < _USER_DEFINED for value in keys.values()):
        return None
    return np.array([(1, 1, 0, len(keys)), *((key, 0, 1, value) for key, value in keys.items())], "<u2").tobytes()


def _as_las_14(header_bytes: bytearray) -> bytearray:
    """An earlier version's header, with room for the new fields. They are all zero."""
    size = header_view(header_bytes).dtype.itemsize
    grown = header_bytes[:size].ljust(LAS_14_HEADER_SIZE, b"\0") + header_bytes[size:]
    header = header_view(grown)
    header["minor"] = 4
    header["header_size"] = len(grown)
    return grown
