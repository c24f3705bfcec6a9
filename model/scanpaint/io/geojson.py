"""Edits as GeoJSON, so that they travel to and from a GIS."""

import reprlib
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import shapely
from pydantic import BaseModel, TypeAdapter
from pyproj import CRS
from shapely.errors import ShapelyError
from shapely.geometry import mapping, shape

from scanpaint.cloud.options import CrsName
from scanpaint.edits.coordinates import CACHED_EDITS
from scanpaint.edits.edit import Edit
from scanpaint.edits.effect import Action
from scanpaint.edits.polygons import even_odd, polygons_in, rings_of
from scanpaint.edits.region import FeatureLabel, Number, Shape
from scanpaint.errors import FormatError, parsing
from scanpaint.io.edit_properties import PROPERTIES, means_everywhere, properties_of
from scanpaint.io.files import write_json

MAX_EDITS = 100_000
_POSITION = TypeAdapter(list[Number])


class _CrsName(BaseModel):
    name: CrsName


class _Crs(BaseModel):
    properties: _CrsName


class _Feature(BaseModel):
    geometry: dict[str, Any] | None
    properties: dict[str, Any] | None = None
    crs: _Crs | None = None


class _Collection(BaseModel):
    features: list[Any]
    crs: _Crs | None = None


def write_edits(path: Path | str, edits: Sequence[Edit], crs: CRS | None = None) -> None:
    """Writes edits for a GIS, with valid polygons. `crs` is the cloud's, for edits that name none of their own."""
    write_json(Path(path), to_geojson(edits, crs, valid=True))


def from_geojson(content: Any, source: str) -> list[Edit]:
    edits = []
    for _, fields in geojson_features(content, source):
        with parsing(fields["origin"].text):
            edits.append(Edit(**fields))
    return edits


def geojson_features(content: Any, source: str) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Each feature's attributes, and the fields of its edit."""
    with parsing(source):
        if not isinstance(content, dict):
            raise FormatError("not a GeoJSON FeatureCollection")
        if "coordinates" in content or "geometries" in content:
            content = {"type": "Feature", "geometry": content, "crs": content.get("crs")}
        if content.get("type") == "Feature":
            content = {"features": [content]}
        if not isinstance(content.get("features"), list):
            raise FormatError('it has no list of "features", so it is not GeoJSON')
        if len(content["features"]) > MAX_EDITS:
            raise FormatError(f"more than the limit of {MAX_EDITS:,} features")
        collection = _Collection.model_validate(content)
    for number, given in enumerate(collection.features, 1):
        origin = FeatureLabel(f"{source}, feature {number}")
        with parsing(origin.text):
            feature = _Feature.model_validate(given)
            attributes, crs = feature.properties or {}, feature.crs or collection.crs
            fields = fields_of(None if feature.geometry is None else _parts_of(feature.geometry), attributes)
        yield attributes, fields | {"crs": crs.properties.name if crs else None, "origin": origin}


def to_geojson(edits: Sequence[Edit], crs: CRS | None = None, *, valid: bool = False) -> dict[str, Any]:
    """A FeatureCollection. Where the edits' systems differ, each feature names its own.

    Without `valid`, a ring that crosses itself is kept as it was drawn, so that its vertices can still be moved.
    """
    member = cache(lambda name: _crs_member(CRS(name) if name else crs))
    members = [member(edit.crs) for edit in edits] or [member(None)]
    features = [_feature_of(edit, valid) for edit in edits]
    if all(other == members[0] for other in members):
        return {"type": "FeatureCollection", **members[0], "features": features}
    features = [feature | own for feature, own in zip(features, members, strict=True)]
    return {"type": "FeatureCollection", **member(None), "features": features}


def _crs_member(crs: CRS | None) -> dict[str, Any]:
    if crs is None:
        return {}
    authority = crs.to_authority(min_confidence=100)
    name = "urn:ogc:def:crs:{}::{}".format(*authority) if authority else crs.to_wkt()
    return {"crs": {"type": "name", "properties": {"name": name}}}


def fields_of(parts: list[shapely.Geometry] | None, attributes: dict[str, Any]) -> dict[str, Any]:
    """The fields of an edit, from the points, lines or polygons of a GIS feature and its attributes."""
    fields = properties_of(attributes)
    if parts is None:
        if not means_everywhere(attributes):  # a stray row of an attribute table must not repaint the whole cloud
            raise FormatError('it has no geometry; an edit of the whole cloud needs "shape": "everywhere"')
        return fields
    parts = [part for part in parts if not part.is_empty]
    polygons = [part for part in parts if isinstance(part, shapely.Polygon)]
    if not polygons:
        return fields | {"shape": Shape.LINE, "parts": [_vertices_of(part) for part in parts]}
    if len(polygons) < len(parts):
        raise FormatError("it mixes polygons with lines or points; split it into features of one kind")
    if len(polygons) > 1 and not shapely.MultiPolygon(polygons).is_valid:  # by the even-odd rule, overlaps would cancel
        polygons = polygons_in(shapely.union_all([even_odd(rings_of(polygon)) for polygon in polygons]))
    return fields | {"shape": Shape.AREA, "parts": [ring.tolist() for ring in rings_of(polygons)]}


def _vertices_of(part: shapely.Geometry) -> list[list[float]]:
    return shapely.get_coordinates(part, include_z=part.has_z).tolist()


def _parts_of(geometry: dict[str, Any]) -> list[shapely.Geometry]:
    """The points, lines and polygons of a GeoJSON geometry."""
    kind = geometry.get("type")
    if kind == "GeometryCollection" and isinstance(members := geometry.get("geometries"), list):
        return [part for inner in members if isinstance(inner, dict) for part in _parts_of(inner)]
    coordinates: Any = geometry.get("coordinates")
    try:
        parts = shapely.get_parts(shape({"type": kind, "coordinates": _positions(coordinates)}))
    except (ShapelyError, ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise FormatError(f"its coordinates are not those of a {kind}: {reprlib.repr(coordinates)}") from error
    if kind == "Polygon" and any(len(ring) == 3 and ring[0] == ring[-1] for ring in coordinates):
        raise FormatError("a polygon needs at least three vertices")  # shapely would repeat one
    return list(parts)


def _positions(coordinates: Any) -> list[Any]:
    """Nested lists of checked numbers, without the measure that a GIS may add as a fourth coordinate."""
    if coordinates and isinstance(coordinates[0], list | tuple):
        return [_positions(inner) for inner in coordinates]
    return _POSITION.validate_python(coordinates[:3])


@lru_cache(CACHED_EDITS)  # autosave writes every edit after each stroke, and shapely would stall the window
def _feature_of(edit: Edit, valid: bool) -> dict[str, Any]:
    fields = edit.model_dump(mode="json", include=set(PROPERTIES), exclude_defaults=True)
    properties = {name: fields[name] for name in PROPERTIES if name in fields}
    if edit.action not in (Action.KEEP, Action.REMOVE):
        properties["reflectance"] = edit.reflectance
    elif edit.action == Action.KEEP and (edit.colour or edit.material) and "reflectance" not in properties:
        del properties["action"]  # it is implied, and would overrule a reflectance that is added in a GIS
    if edit.shape == Shape.EVERYWHERE:
        return {"type": "Feature", "geometry": None, "properties": properties | {"shape": edit.shape}}
    if edit.shape == Shape.AREA:
        # An outline that was drawn in an image stands upright, so its shape in the plan means nothing.
        is_as_drawn = edit.seen_from or (len(edit.parts) == 1 and not valid)
        parts = [] if is_as_drawn else list(even_odd(edit.parts).geoms)
        shell, *holes = ([*ring, ring[0]] for ring in edit.parts)
        geometry = shapely.multipolygons(parts or [shapely.Polygon(shell, holes)])
    elif all(len(part) == 1 for part in edit.parts):
        geometry = shapely.MultiPoint([part[0] for part in edit.parts])
    else:
        geometry = shapely.MultiLineString([part * 2 if len(part) == 1 else part for part in edit.parts])
    if edit.shape == Shape.LINE:
        properties["width"] = edit.width
    geometry = geometry.geoms[0] if len(geometry.geoms) == 1 else geometry
    return {"type": "Feature", "geometry": mapping(geometry), "properties": properties}
