"""Reading edits from a file of any format."""

from pathlib import Path

from scanpaint.cloud.cloud import Cloud
from scanpaint.edits.edit import Edit
from scanpaint.errors import ScanpaintError
from scanpaint.io.drawings.drawing import Drawing, Feature
from scanpaint.io.drawings.gis import read_gis
from scanpaint.io.drawings.styles import Styles
from scanpaint.io.files import read_json
from scanpaint.io.geojson import geojson_features
from scanpaint.progress import Notify, silent

DRAWING_SUFFIXES = (".dxf", ".gpkg", ".shp")
"""A file with any other is read as GeoJSON."""
_OTHER_FILES = {
    **dict.fromkeys((".dwg", ".dgn"), "save it as DXF in the CAD program"),
    **dict.fromkeys((".dbf", ".shx", ".prj", ".cpg"), "give the .shp that is beside it"),
}


def read_edits(
    path: Path | str, styles: Styles | None = None, *, cloud: Cloud | None = None, notify: Notify = silent
) -> list[Edit]:
    """The edits in a GeoJSON, DXF, GeoPackage or Shapefile.

    Args:
        styles: For each layer's name, the properties of its edits, or None to leave it out.
        cloud: The one that a DXF is to lie on, which settles its unit.
    """
    drawing = read_drawing(path, cloud)
    for notice in drawing.notices:
        notify(notice)
    return edits_of(drawing, styles)


def edits_of(drawing: Drawing, styles: Styles | None, group: str | None = None) -> list[Edit]:
    """A drawing's edits, marked for `with_imported`. Their group is by default the file's name."""
    path = drawing.path
    if path.suffix.lower() not in DRAWING_SUFFIXES:
        return drawing.edits(styles)
    return drawing.edits(styles, group=group or path.stem, drawing=path.name)


def read_drawing(path: Path | str, cloud: Cloud | None = None, unit: str | None = None) -> Drawing:
    """`unit` is one of DRAWING_UNITS, to overrule a DXF's."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix in _OTHER_FILES:
        raise ScanpaintError(f"{path}: edits are not read from a {suffix}; {_OTHER_FILES[suffix]}")
    if suffix not in DRAWING_SUFFIXES:
        return _read_geojson(path)
    if suffix == ".dxf":
        from scanpaint.io.drawings.dxf import read_dxf  # ezdxf takes a third of a second to import

        drawing = read_dxf(path, cloud, unit)
    else:
        drawing = read_gis(path)
    if not drawing.features:
        raise ScanpaintError("\n".join([f"{path}: it holds no lines, areas or text", *drawing.notices]))
    return drawing


def _read_geojson(path: Path) -> Drawing:
    """Its layer is its file's name, unless an attribute gives one, as when GDAL has converted a DXF."""
    features = geojson_features(read_json(path), str(path))
    return Drawing(
        path,
        [Feature(str(given.get("layer") or given.get("Layer") or path.stem), fields) for given, fields in features],
    )
