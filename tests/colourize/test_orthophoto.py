import json

import laspy
import numpy as np
import pytest
import rasterio
import torch
from pyproj import CRS, Transformer

import scanpaint
from scanpaint.cloud import Material, overhead
from scanpaint.cloud.density import density_statistics
from scanpaint.cloud.scene import as_scene
from scanpaint.colourize import colourize_cloud
from scanpaint.datasets.images import cielab
from scenes import scene_of
from survey_files import OLD_AERIAL, OLD_STREET, UTM, write_las
from town import ROAD_Y, ROOF, TREE, town, write_town

pytest_plugins = ["command_line"]
LINE = scanpaint.Edit(shape="line", parts=[[np.add(UTM[:2], (x, ROAD_Y)) for x in (10, 70)]], on="ground")


def colours_of(path):
    las = laspy.read(path)
    return np.column_stack([las.red, las.green, las.blue]) / 257


def greenness(colours):
    red, green, blue = np.reshape(colours, (-1, 3)).mean(0)
    return green - (red + blue) / 2


def test_an_airborne_cloud_is_coloured_from_above_and_told_so(command, tmp_path):
    part = write_town(tmp_path / "town.las")
    assert "with the model aerial" in command("colourize town.las --replace-colour --month july -o out.las").err
    colours = {name: colours_of("out.las")[part == name] for name in np.unique(part)}
    assert min(greenness(colours[name]) for name in ("grass", "crown")) > 15
    assert max(greenness(colours[name]) for name in ("road", "roof")) < 6
    assert colours["crown"].mean() < colours["grass"].mean() - 10
    assert (laspy.read("out.las").colour_source == 1).all()


def test_months_and_paint_work_from_above(command, tmp_path):
    part = write_town(tmp_path / "town.las")
    scanpaint.write_edits("line.geojson", [LINE])
    command("colourize town.las --replace-colour --month july -o july.las")
    command("colourize town.las --replace-colour --month january -o january.las")
    command("colourize town.las --replace-colour --month july --edits line.geojson -o line.las")
    july, january, painted = (colours_of(f"{name}.las") for name in ("july", "january", "line"))
    assert greenness(january[part == "crown"]) < greenness(july[part == "crown"]) / 3
    on_line, aside = laspy.read("line.las").painted_reflectance == 1, abs(town()[0][:, 1] - ROAD_Y) > 8
    assert on_line.sum() > 20
    assert (painted - july)[on_line].mean() > 40
    assert abs(painted - july)[aside].mean() < 1


def test_a_road_under_a_crown_is_not_green():
    xyz, intensity, _, part = town()
    crown = xyz[part == "crown"].repeat(3, axis=0)
    canopy = crown + np.random.default_rng(0).normal((0, ROAD_Y - TREE[1], 0), 0.3, crown.shape)
    cloud = scene_of(np.vstack([xyz, canopy]), np.append(intensity, [35] * len(canopy)))
    colours = colourize_cloud(cloud, [], scanpaint.load_generator("aerial"), 7).rgb[np.argsort(cloud.order)]
    beneath = np.hypot(xyz[:, 0] - TREE[0], xyz[:, 1] - ROAD_Y) < 3
    assert greenness(colours[: len(xyz)][beneath]) < greenness(colours[len(xyz) :]) / 3


def test_editing_a_crown_leaves_the_ground_beneath_it_unchanged():
    xyz, intensity, _, part = town()
    cloud, generator = (
        scene_of(xyz, intensity, (part == "crown") * 5),
        scanpaint.load_generator("aerial"),
    )
    before, after = (
        colourize_cloud(cloud, [], generator, 7, edits).rgb[np.argsort(cloud.order)].astype(int)
        for edits in ([], [scanpaint.Edit(classes=[5])])
    )
    assert abs(after - before)[part == "crown"].mean() > 8
    assert not (after - before)[(part == "under") & (np.hypot(*(xyz[:, :2] - TREE).T) < 6)].any()


def test_tiles_leave_no_seams(monkeypatch):
    cloud, generator = scene_of(*town(side=200, density=3)[:2]), scanpaint.load_generator(OLD_AERIAL)
    colours = []
    for side in (64, 768):
        monkeypatch.setattr(overhead, "TILE", side)
        colours.append(colourize_cloud(cloud, [], generator).rgb.astype(int))
    change = abs(colours[0] - colours[1]).max(1)
    assert change.mean() < 0.5
    assert np.percentile(change, 99.9) <= 3


@pytest.mark.parametrize(("crs", "unit"), [(25832, 1), (2246, 1200 / 3937)])
def test_the_orthophoto_lies_where_the_cloud_does(command, tmp_path, crs, unit):
    part = write_town(tmp_path / "town.las", unit=unit, crs=crs)
    command("orthophoto town.las --replace-colour -o town.tif")
    command("colourize town.las --replace-colour -o out.las")
    xy = laspy.read("town.las").xyz[:, :2]
    with rasterio.open("town.tif") as file:
        assert file.crs.to_epsg() == crs
        assert "Synthetic" in file.tags()["TIFFTAG_IMAGEDESCRIPTION"]
        np.testing.assert_allclose(file.bounds, [*xy.min(0), *xy.max(0)], atol=0.51 / unit, rtol=0)
        *sampled, alpha = file.read()[:, *rasterio.transform.rowcol(file.transform, *xy.T)]
    assert (alpha == 255).all()
    assert abs(np.transpose(sampled) - colours_of("out.las"))[part != "under"].mean() < 3


def test_a_cloud_in_degrees_gets_a_flat_map(command, tmp_path):
    xyz, intensity, _, _ = town()
    to_degrees = Transformer.from_crs(25832, 4326, always_xy=True)
    degrees = np.column_stack([*to_degrees.transform(*(xyz + UTM).T[:2]), xyz[:, 2]])
    write_las(tmp_path / "town.las", degrees, crs=4326, scales=(1e-8, 1e-8, 1e-3), intensity=intensity)
    command("orthophoto town.las --replace-colour -o town.tif")
    with rasterio.open("town.tif") as file:
        places = Transformer.from_crs(25832, CRS(file.crs), always_xy=True).transform(
            *np.add(UTM[:2], [ROOF, (45, 10)]).T
        )
        roof, grass = (colour[:3].astype(int) for colour in file.sample(zip(*places, strict=True)))
    assert greenness(roof) < 6 < greenness(grass)


def test_a_stray_point_costs_one_tile_and_is_named_when_the_orthophoto_would_be_huge(command, tmp_path):
    xyz, intensity, _, _ = town()
    write_las(tmp_path / "a.las", np.vstack([xyz, [500_000, 0, 0]]) + UTM, intensity=np.append(intensity, 9))
    assert len(overhead.tiles_of(as_scene(scanpaint.read_cloud("a.las")))) <= 5
    assert "over the limit" in command("orthophoto a.las -o a.tif", fails=True).err
    assert "needs one such as aerial" in command(f"orthophoto a.las --model {OLD_STREET} -o a.tif", fails=True).err
    assert "ends in .tif" in command("orthophoto a.las -o b.las", fails=True).err


@pytest.mark.parametrize(
    ("pattern", "is_airborne"),
    [
        ("coloured/autzen*", True),
        ("coloured/drone_*", True),
        ("coloured/ign_*", True),
        ("coloured/kentucky_*", True),
        ("coloured/amsterdam_road*", False),  # a road's surface, scanned from a car
        ("street/*/*/*.laz", False),
    ],
)
def test_real_scans_are_told_apart(shared_data, pattern, is_airborne):
    paths = sorted(path for path in shared_data.glob(pattern) if path.stat().st_size < 6e6)
    assert paths
    for path in paths[::60] if pattern.startswith("street") else paths:
        assert density_statistics(scanpaint.read_cloud(path)).is_airborne == is_airborne, path


def test_an_aerial_model_is_tuned_and_scored_on_colourized_clouds(command, tmp_path):
    write_town(tmp_path / "town.las")
    command("train town.las --from aerial --minutes 0.002 --batch 3 --crop 64 64 -o mine.safetensors")
    scores = json.loads(command("aerial evaluate town.las --model mine.safetensors --json").out)["town.las"]
    command("colourize town.las --replace-colour --model mine.safetensors -o out.las")
    fake, real = (cielab(torch.tensor(colours_of(name) / 255)).numpy() for name in ("out.las", "town.las"))
    error, of_mean = (np.linalg.norm(lab - lab.mean(0), axis=1).mean() for lab in (fake - real, real))
    assert scores == pytest.approx({"colour_error": error, "of_mean_colour": of_mean, "ratio": error / of_mean}, 0.01)
    assert scores["ratio"] < 1


def test_a_wide_roof_is_one_even_roof_where_the_ground_has_its_class():
    xyz, intensity, _, _ = town(side=160, density=2)
    is_roof = (abs(xyz[:, :2] - 100) < 45).all(1)
    xyz[is_roof, 2] = 9
    cloud = scene_of(xyz, intensity, np.where(xyz[:, 2] < 0.2, 2, 1))
    np.testing.assert_allclose(cloud.height[is_roof[cloud.order]], 9, atol=0.2)
    generator = scanpaint.load_generator("aerial")
    cloud = generator.prepare(cloud)
    assert np.mean(cloud.material[is_roof[cloud.order]] == Material.ROOF) > 0.95
    colours = colourize_cloud(cloud, [], generator, 7).rgb[is_roof[cloud.order]].astype(float)
    assert greenness(colours) < 6 and np.std(colours[:, 0] - colours[:, 2]) < 6


def test_scattered_strays_change_neither_the_model_nor_the_pixels():
    xyz = np.vstack([town(side=50, density=20)[0], np.random.default_rng(0).uniform(-300, 300, (400, 3))])
    cloud = scene_of(xyz, np.ones(len(xyz)))
    assert (cloud.density.is_airborne, overhead.tiles_of(cloud)[0].pixel) == (True, 0.25)


@pytest.mark.parametrize(("point_format", "read_as"), [(1, 12), (6, 17)])
def test_class_17_is_overlap_in_an_old_file_that_has_much_of_it(tmp_path, point_format, read_as):
    xyz, intensity, _, _ = town(side=40)
    classes = np.where(xyz[:, 0] < 10, 17, 2)
    path = write_las(
        tmp_path / "a.las", xyz + UTM, point_format=point_format, intensity=intensity, classification=classes
    )
    cloud = scanpaint.read_cloud(path)
    assert cloud.classes == (2, read_as)
    assert any("overlap" in notice for notice in cloud.notices) == (read_as == 12)


def test_a_road_whose_noise_is_classed_as_low_vegetation_is_not_green():
    xyz, intensity, _, part = town()
    cloud = scene_of(xyz, intensity, np.select([xyz[:, 2] < 0, xyz[:, 2] < 0.3], [2, 3], 1))
    colours = colourize_cloud(cloud, [], scanpaint.load_generator("aerial"), 7).rgb[np.argsort(cloud.order)]
    assert greenness(colours[part == "road"]) < 6 < greenness(colours[part == "grass"])
