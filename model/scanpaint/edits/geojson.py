"""Edits as GeoJSON, so that they travel to and from a GIS."""

import re
import reprlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, FiniteFloat, TypeAdapter, ValidationError
from pyproj import CRS

from scanpaint.cloud.options import known_crs
from scanpaint.edits.edit import Edit, Shape
from scanpaint.errors import naming
from scanpaint.files import read_json, write_json

MAX_EDITS = 100_000
_NOT_PROPERTIES = {"shape", "parts", "crs"}
_LISTS = {"classes", "between", "depth", "seen_from"}
_PARTS = TypeAdapter(list[list[list[FiniteFloat]]])
_POLYGONS = TypeAdapter(list[list[Any]])


class _Geometry(BaseModel):
    type: Literal["Point", "MultiPoint", "LineString", "MultiLineString", "Polygon", "MultiPolygon"]
    coordinates: list[Any]


class _Feature(BaseModel):
    geometry: _Geometry | None
    properties: dict[str, Any] | None = None


class _CrsName(BaseModel):
    name: str


class _Crs(BaseModel):
    properties: _CrsName


class _Collection(BaseModel):
    features: list[Any]
    crs: _Crs | None = None


def read_edits(path: Path | str) -> list[Edit]:
    return from_geojson(read_json(Path(path)), str(path))


def write_edits(path: Path | str, edits: Sequence[Edit], crs: CRS | None = None) -> None:
    """`crs` is the cloud's, for edits that name none of their own."""
    write_json(Path(path), to_geojson(edits, crs))


def from_geojson(content: Any, source: str) -> list[Edit]:
    with naming(source):
        if not isinstance(content, dict):
            raise ValueError("not a GeoJSON FeatureCollection")
        if "coordinates" in content:
            content = {"type": "Feature", "geometry": content, "crs": content.get("crs")}
        if content.get("type") == "Feature":
            content = {"features": [content], "crs": content.get("crs")}
        if not isinstance(content.get("features"), list):
            raise ValueError('it has no list of "features", so it is not GeoJSON')
        if len(content["features"]) > MAX_EDITS:
            raise ValueError(f"more than the limit of {MAX_EDITS:,} features")
        collection = _Collection.model_validate(content)
        crs = known_crs(collection.crs.properties.name) if collection.crs else None
    edits = []
    for number, feature in enumerate(collection.features, 1):
        with naming(f"{source}, feature {number}"):
            edits.append(_edit_of(_Feature.model_validate(feature), crs))
    return edits


def to_geojson(edits: Sequence[Edit], crs: CRS | None = None) -> dict[str, Any]:
    collection: dict[str, Any] = {"type": "FeatureCollection"}
    systems = {CRS(edit.crs) if edit.crs else crs for edit in edits} or {crs}
    if len(systems) > 1:
        raise ValueError("edits in several coordinate systems cannot share a file")
    if system := systems.pop():
        authority = system.to_authority(min_confidence=100)
        name = "urn:ogc:def:crs:{}::{}".format(*authority) if authority else system.to_wkt()
        collection["crs"] = {"type": "name", "properties": {"name": name}}
    return collection | {"features": [_feature_of(edit) for edit in edits]}


def _edit_of(feature: _Feature, crs: str | None) -> Edit:
    # A GIS writes null for the fields that a feature leaves empty, and some formats force names to upper case.
    given = {
        name.strip().lower(): value for name, value in (feature.properties or {}).items() if value not in (None, "")
    }
    properties = {name: value for name, value in given.items() if name not in _NOT_PROPERTIES}
    for name in _LISTS & properties.keys():  # an attribute table holds a list as text, or as its one number
        if not isinstance(properties[name], list):
            properties[name] = re.findall(r"[^\s,;()\[\]]+", str(properties[name]))
    if feature.geometry is None:
        # A stray row of an attribute table must not repaint the whole cloud.
        if given.get("shape") != Shape.EVERYWHERE:
            raise ValueError('it has no geometry; an edit of the whole cloud needs "shape": "everywhere"')
        return Edit(crs=crs, **properties)
    parts = _parts_of(feature.geometry)
    if not feature.geometry.type.endswith("Polygon"):
        return Edit(shape=Shape.LINE, parts=parts, crs=crs, **properties)
    edit = Edit(shape=Shape.AREA, parts=parts, crs=crs, **properties)
    return edit.changed(parts=[ring[:-1] if ring[0] == ring[-1] else ring for ring in edit.parts])


def _parts_of(geometry: _Geometry) -> Any:
    """Lists of vertices, without the measure that a GIS may add as a fourth coordinate."""
    coordinates = geometry.coordinates
    try:
        match geometry.type:
            case "Point":
                coordinates = [[coordinates]]
            case "MultiPoint":
                coordinates = [[point] for point in coordinates]
            case "LineString":
                coordinates = [coordinates]
            case "MultiPolygon":
                coordinates = [ring for polygon in _POLYGONS.validate_python(coordinates) for ring in polygon]
        return [[vertex[:3] for vertex in part] for part in _PARTS.validate_python(coordinates)]
    except ValidationError as error:
        bad = error.errors()[0]["input"]
        raise ValueError(
            f"its coordinates are not those of a {geometry.type}: {reprlib.repr(bad)} is out of place"
        ) from error


def _feature_of(edit: Edit) -> dict[str, Any]:
    properties = edit.model_dump(mode="json", exclude=_NOT_PROPERTIES, exclude_defaults=True)
    properties["reflectance"] = edit.reflectance
    geometry: dict[str, Any] | None = None
    if edit.shape == Shape.EVERYWHERE:
        properties["shape"] = edit.shape
    elif edit.shape == Shape.AREA:
        geometry = {"type": "Polygon", "coordinates": [[*ring, ring[0]] for ring in edit.parts]}
    else:
        properties["width"] = edit.width
        if all(len(part) == 1 for part in edit.parts):
            kind, parts = "Point", [part[0] for part in edit.parts]
        else:
            kind, parts = "LineString", [part * 2 if len(part) == 1 else part for part in edit.parts]  # type: ignore[misc]
        single = len(parts) == 1
        geometry = {"type": kind if single else f"Multi{kind}", "coordinates": parts[0] if single else parts}
    return {"type": "Feature", "geometry": geometry, "properties": properties}
