"""GeoPackage and Shapefile, through GDAL."""

import math
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import shapely

from scanpaint.edits.region import FeatureLabel
from scanpaint.errors import FormatError, error_context, parsing, wrap_parse_errors
from scanpaint.io.drawings.drawing import Drawing, Feature
from scanpaint.io.geojson import MAX_EDITS, fields_of

_SIGNATURES = {".gpkg": ("GeoPackage", b"SQLite format 3\0"), ".shp": ("Shapefile", (9994).to_bytes(4))}
_ARC_STEP = 0.5
"""Degrees between the vertices that stand for an arc. GDAL's 4 would be 6 cm off at a radius of 100 m."""


def read_gis(path: Path) -> Drawing:
    import pyogrio

    kind, signature = _SIGNATURES[path.suffix.lower()]
    with error_context(path):
        with path.open("rb") as file:  # GDAL goes by the content, and some of its formats refer to other files
            if file.read(len(signature)) != signature:
                raise FormatError(f"it is not a {kind}")
        if kind == "Shapefile" and not _is_beside(path, ".shx"):
            raise FormatError("its .shx is missing. A Shapefile is several files, which must stay together")
        with wrap_parse_errors("list of layers"):
            layers = [name for name, geometry in pyogrio.list_layers(path.absolute()) if geometry]
    pyogrio.set_gdal_config_options({"OGR_ARC_STEPSIZE": _ARC_STEP})
    features: list[Feature] = []
    for layer in layers:
        features += _features_of(path, layer, MAX_EDITS - len(features))
    lacks_table = kind == "Shapefile" and not _is_beside(path, ".dbf")
    return Drawing(path, features, notices=[f"{path}: no .dbf is beside it, so it has no attributes"] * lacks_table)


def _is_beside(path: Path, suffix: str) -> bool:
    return path.with_suffix(suffix).exists() or path.with_suffix(suffix.upper()).exists()


def _features_of(path: Path, layer: str, most: int) -> Iterator[Feature]:
    from pyogrio import raw

    source = f'{path}, layer "{layer}"'
    with error_context(source):
        with wrap_parse_errors("features"), warnings.catch_warnings(action="ignore"):  # that measures are dropped
            meta, ids, shapes, columns = raw.read(path.absolute(), layer, max_features=most + 1, return_fids=True)
        if len(shapes) > most:
            raise FormatError(f"the file has more than the limit of {MAX_EDITS:,} features")
    crs = None if "undefined" in str(meta["crs"]).lower() else meta["crs"]  # as a GeoPackage says that it has none
    for number, shape, *values in zip(ids, shapes, *(column.tolist() for column in columns), strict=True):
        origin = FeatureLabel(f"{source}, feature {number}")
        with parsing(origin.text):
            with wrap_parse_errors("geometry"):
                geometry = shapely.from_wkb(shape, on_invalid="fix")
            parts = None if geometry is None else list(shapely.get_parts(shapely.get_parts(geometry)))
            fields = fields_of(parts, dict(zip(meta["fields"], map(_plain, values), strict=True)))
        yield Feature(layer, {"name": layer} | fields | {"crs": crs, "origin": origin})


def _plain(value: Any) -> Any:
    """A value as JSON would have it. A column of integers with a null comes as floats."""
    if isinstance(value, float):
        return None if math.isnan(value) else int(value) if value.is_integer() else value
    return value
