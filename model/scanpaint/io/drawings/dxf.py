"""DXF, through ezdxf."""

import codecs
import io
import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import ezdxf
import numpy as np
from ezdxf import colors
from shapely.errors import ShapelyError

from scanpaint.cloud.cloud import Cloud
from scanpaint.cloud.materials import Material
from scanpaint.edits.region import FeatureLabel, Pattern, Shape
from scanpaint.errors import FormatError, error_context, wrap_parse_errors
from scanpaint.io.drawings.blocks import BY_LAYER, Pen, Placed, check_size, exploded
from scanpaint.io.drawings.drawing import Drawing, Feature
from scanpaint.io.drawings.entities import Geometry, geometry_of
from scanpaint.io.drawings.units import DRAWING_UNITS, INSUNITS, likeliest_unit, scale_to

MAX_BYTES = 100_000_000
MAX_VERTICES = 5_000_000
_SAMPLED = 200  # entities that the unit is judged by
_COARSELY = 1e-9  # metres in a unit, at which a curve has few vertices and a hatch no stripes
_SHORTEST_DASH = 0.05  # metres

logging.getLogger("ezdxf").addHandler(logging.NullHandler())  # or it reports each oddity of a file on standard error


def read_dxf(path: Path, cloud: Cloud | None = None, unit: str | None = None) -> Drawing:
    """The model space of a drawing, in the cloud's coordinates."""
    document = _document(path)
    source_of = partial(_source_of, path)
    check_size(document, source_of)
    stated = INSUNITS.get(document.header.get("$INSUNITS"))
    notices = []
    if unit is None:
        unit = likeliest_unit(stated, _places(document), cloud)
        if stated and unit != stated:
            notices.append(f"{path}: it says that it is in {stated}, but lies on the cloud in {unit}, and is read so")
    features: list[Feature] = []
    left_out = Counter[str]()
    vertices = 0
    for entity in document.modelspace():
        with error_context(source_of(entity)):
            drawn = _geometries(entity, DRAWING_UNITS[unit])
            vertices += sum(len(part) for _, geometry in drawn if geometry for part in geometry.parts)
            if vertices > MAX_VERTICES:
                raise FormatError(f"the drawing has more than the limit of {MAX_VERTICES:,} vertices")
        left_out.update(_kind_of(inner.entity) for inner, geometry in drawn if not geometry)
        make = partial(_feature, document, FeatureLabel(source_of(entity)), DRAWING_UNITS[unit], scale_to(cloud, unit))
        features += _merged(make(inner, geometry) for inner, geometry in drawn if geometry and geometry.parts)
    if left_out:
        counts = ", ".join(f"{count:,} {kind}" for kind, count in left_out.most_common())
        notices.append(f"{path}: only lines, areas and text are read. Left out: {counts}")
    off = {layer.dxf.name for layer in document.layers if layer.is_off() or layer.is_frozen()}
    return Drawing(path, features, frozenset({*off, "Defpoints"}), unit, notices)


def _document(path: Path) -> Any:
    with error_context(path):
        if path.stat().st_size > MAX_BYTES:
            raise FormatError(f"it is over the limit of {MAX_BYTES // 1_000_000} MB. Save the markings' layers alone")
        with wrap_parse_errors("drawing"):
            with path.open("rb") as file:
                if file.read(3) == codecs.BOM_UTF8:  # as a text editor saves it, which ezdxf does not expect
                    return ezdxf.read(io.TextIOWrapper(file, "utf-8"))
            try:
                return ezdxf.readfile(path)
            except OSError as error:
                if error.errno:
                    raise
        raise FormatError("it is not a DXF file")


def _geometries(entity: Any, metres: float) -> list[tuple[Placed, Geometry | None]]:
    try:
        return [(inner, geometry_of(inner, metres)) for inner in exploded(Placed(entity, np.eye(4), Pen().of(entity)))]
    except (ezdxf.DXFError, ShapelyError, ArithmeticError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise FormatError(f"its geometry is not valid: {error}") from error


def _source_of(path: Path, entity: Any) -> str:
    return f'{path}, layer "{Pen().of(entity).layer}", {entity.dxftype()} {entity.dxf.handle}'


def _kind_of(entity: Any) -> str:
    return f'external reference "{entity.dxf.name}"' if entity.dxftype() == "INSERT" else entity.dxftype()


def _places(document: Any) -> np.ndarray:
    """The vertices of some of the entities."""
    entities = list(document.modelspace())
    corners = []
    for entity in entities[:: len(entities) // _SAMPLED + 1]:
        with suppress(FormatError):  # it is reported when it is read
            drawn = _geometries(entity, _COARSELY)
            corners += [part[:, :2] for _, geometry in drawn if geometry for part in geometry.parts]
    return np.concatenate([np.zeros((0, 2)), *corners])


def _feature(
    document: Any, origin: FeatureLabel, metres: float, scale: float, placed: Placed, drawn: Geometry
) -> Feature:
    pen = placed.pen
    layer = document.layers.get(pen.layer) if pen.layer in document.layers else None
    name = layer.dxf.name if layer else pen.layer
    # One z throughout is a flat drawing, at whatever elevation.
    has_heights = drawn.shape == Shape.LINE and np.ptp(np.concatenate(drawn.parts)[:, 2]) * metres > 1e-6
    parts = [(part[:, : 2 + has_heights] * scale).tolist() for part in drawn.parts]
    fields = {"name": name, "origin": origin, "shape": drawn.shape, "parts": parts}
    if drawn.shape == Shape.LINE and "pattern" not in drawn.fields:
        fields |= _line_type(document, pen, layer, metres * placed.entity.dxf.ltscale)
    unstyled: dict[str, Any] = {"on": "ground"}
    if colour := _colour(pen, layer):
        paint = {"reflectance": 1, "material": Material.MARKING} if drawn.shape == Shape.LINE else {}
        unstyled |= paint | {"colour": colour}
    boundary = drawn.boundary and [(ring[:, :2] * scale).tolist() for ring in drawn.boundary]
    return Feature(name, fields | drawn.fields, unstyled, boundary)


def _line_type(document: Any, pen: Pen, layer: Any, metres: float) -> dict[str, Any]:
    """The pattern of a line: solid, or the first dash and gap of its line type."""
    name = layer.dxf.linetype if layer and pen.line_type.upper() == "BYLAYER" else pen.line_type
    lengths: Any = document.linetypes.get(name).simplified_line_pattern() if name in document.linetypes else ()
    if len(lengths) < 2 or not lengths[1]:
        return {"pattern": Pattern.SOLID}
    scale = document.header.get("$LTSCALE", 1) * metres
    dash, gap = (length * scale for length in lengths[:2])
    return {"pattern": Pattern.DASHED} | ({"dash": dash, "gap": gap} if min(dash, gap) >= _SHORTEST_DASH else {})


def _colour(pen: Pen, layer: Any) -> str | None:
    """None for white, black and grey, which are all a CAD program's plain pen."""
    rgb = (layer.rgb or layer.color) if layer and pen.colour == BY_LAYER else pen.colour
    if isinstance(rgb, int):
        rgb = colors.aci2rgb(rgb) if 0 < rgb < BY_LAYER else (0, 0, 0)
    return f"#{bytes(rgb).hex()}" if len(set(rgb)) > 1 else None


def _merged(features: Iterable[Feature]) -> Iterator[Feature]:
    """The features of one block reference, with like lines as the parts of one, so that a symbol is one edit."""
    lines: dict[str, Feature] = {}
    for feature in features:
        parts = feature.fields["parts"]
        likeness = repr([feature.fields | {"parts": len(parts[0][0])}, feature.unstyled])
        if feature.fields["shape"] == Shape.AREA or feature.boundary or parts[0][0] == parts[0][-1]:
            yield feature  # these can be filled, and then their overlaps would cancel
        elif lines.setdefault(likeness, feature) is not feature:
            lines[likeness].fields["parts"] += parts
    yield from lines.values()
