"""GeoPackages, Shapefiles and styles."""

import json

import numpy as np
import pytest
import shapely
from pyogrio import raw
from pyproj import CRS, Transformer

from scanpaint import ScanpaintError, place_edits, read_edits
from scanpaint.cloud import LocalFrame
from scanpaint.io import read_styles
from scenes import UTM, grid, scene_of

LINE = shapely.LineString(UTM[:2] + np.array([(1, 1), (9, 1)]))
AREA = shapely.box(*UTM[:2], *UTM[:2] + 8) - shapely.box(*UTM[:2] + 2, *UTM[:2] + 3)


def write_layer(path, layer, shapes, crs="EPSG:25832", **columns):
    values = [np.array(column) for column in columns.values()]
    raw.write(path, shapely.to_wkb(shapes), values, list(columns), layer=layer, geometry_type="Unknown", crs=crs)
    return path


@pytest.mark.filterwarnings("ignore:Normalized/laundered field name")
@pytest.mark.parametrize("suffix", [".gpkg", ".shp"])
def test_attributes_are_properties_and_the_crs_is_converted(tmp_path, suffix):
    xyz = grid(np.arange(0, 10, 0.1), np.arange(0, 10, 0.1), [0])
    scene = scene_of(xyz + UTM, np.ones(len(xyz)), frame=LocalFrame(crs=CRS(25832)))
    moved = shapely.transform(LINE, Transformer.from_crs(25832, 25833).transform, interleaved=False)
    columns = {"reflectance": [0.2, np.nan], "material": [1, np.nan], "owner": ["Å", "B"]}
    path = write_layer(tmp_path / f"lines{suffix}", "lines", [moved, moved], "EPSG:25833", **columns)

    dark, plain = place_edits(read_edits(path), scene)

    assert np.array(dark.parts[0]) == pytest.approx(np.array(LINE.coords), abs=0.001)
    assert (dark.reflectance, dark.material, plain.reflectance, plain.material) == (0.2, 1, 1, None)
    assert (dark.group, dark.name) == ("lines", "lines")


def test_styles_go_by_layer(tmp_path):
    write_layer(tmp_path / "scheme.gpkg", "EDGE", [LINE], width=[0.3])
    write_layer(tmp_path / "scheme.gpkg", "survey", [LINE])
    path = write_layer(tmp_path / "scheme.gpkg", "lane", [AREA])
    styles = {"EDGE": {"width": 0.12, "colour": "#e0c020"}, "LANE": {"colour": "red", "group": "B"}, "survey": None}
    (tmp_path / "styles.json").write_text(json.dumps(styles), encoding="utf-8-sig")

    edge, lane = read_edits(path, read_styles(tmp_path / "styles.json"))

    assert (edge.width, edge.colour, edge.group) == (0.12, "#e0c020", "scheme")
    assert (lane.on, lane.group) == ("ground", "B")
    assert shapely.Polygon(lane.parts[0], lane.parts[1:]).equals(AREA)


@pytest.mark.parametrize(
    ("styles", "cause"),
    [
        ([], "a style for each layer"),
        ({"EDGE": 0.12}, 'layer "EDGE": a style is properties'),
        ({"EDGE": {"thickness": 1}}, 'layer "EDGE": "thickness" is not one of'),
        ({"EDGE": {"width": -1}}, 'layer "EDGE": width: .* greater than 0'),
    ],
)
def test_bad_styles_are_refused(tmp_path, styles, cause):
    (tmp_path / "styles.json").write_text(json.dumps(styles))
    with pytest.raises(ScanpaintError, match=f"styles.json.*{cause}"):
        read_styles(tmp_path / "styles.json")


def test_bad_files_are_refused(tmp_path):
    def refusal(path):
        with pytest.raises(ScanpaintError, match=path.name) as raised:
            read_edits(path)
        return str(raised.value)

    good = write_layer(tmp_path / "a.gpkg", "EDGE", [LINE, LINE], colour=["red", "RAL 3020"])
    assert "layer \"EDGE\", feature 2: colour: 'RAL 3020' is not" in refusal(good)
    assert "no geometry" in refusal(write_layer(tmp_path / "b.gpkg", "EDGE", [None]))
    good.write_bytes(good.read_bytes()[:5000])
    assert "damaged" in refusal(good)
    good.write_text("{}")
    assert "not a GeoPackage" in refusal(good)
    lonely = write_layer(tmp_path / "c.shp", "c", [LINE])
    lonely.with_suffix(".shx").unlink()
    assert ".shx is missing" in refusal(lonely)
    assert "as DXF" in refusal(tmp_path / "d.dwg")
