"""Edits that tell a colour or a material, and how they lie on each other."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scanpaint import Edit, Project, ScanpaintError, place_edits, read_edits, read_project, write_edits
from scanpaint.cloud.materials import Material
from scanpaint.cloud.samples import Samples
from scanpaint.edits import PAPER_THRESHOLD, PRESETS, Channels, apply_edits
from scanpaint.project import write_project
from scenes import file_xyz, yard

_YARD, CLASSES = yard()
X, Y, Z = file_xyz(_YARD).T
FOUND = np.select([CLASSES == 6, CLASSES == 5, Y > 3], [Material.WALL, Material.FOLIAGE, Material.GRASS], Material.ROAD)
FOUND[(CLASSES == 5) & (Z < 3)] = Material.WOOD
SCENE = replace(
    _YARD,
    material=FOUND.astype(np.uint8),
    classification=np.where(FOUND == Material.GRASS, 3, CLASSES).astype(np.uint8),
)
SAMPLES = Samples.of_points(SCENE)
MIDDLE = (CLASSES == 2) & (abs(X - 10) < 2) & (abs(Y) < 0.1)


def lane(**fields):
    return Edit(**{"shape": "line", "parts": [[(5, 0), (15, 0)]], "width": 2} | fields)


def channels_of(*edits):
    return apply_edits(edits, SAMPLES)


def in_the_middle(*edits):
    return Channels(*(channel[MIDDLE].mean() for channel in channels_of(*edits)))


@pytest.mark.parametrize("told", [{"colour": "#B03A2E"}, {"color": "FireBrick"}, {"material": "Grass"}], ids=str)
@pytest.mark.parametrize(("named", "wanted"), [({}, None), ({"reflectance": 1}, 1), ({"action": "set"}, 1)], ids=str)
def test_reflectance_changes_only_if_it_is_named_also_after_saving(tmp_path, told, named, wanted):
    feature = {"type": "Feature", "geometry": {"type": "LineString", "coordinates": [[5, 0], [15, 0]]}}
    (tmp_path / "a.geojson").write_text(json.dumps(feature | {"properties": {"width": 2} | told | named}))
    write_edits(tmp_path / "b.geojson", read_edits(tmp_path / "a.geojson"))
    write_project(
        tmp_path / "a.scanpaint", Project((tmp_path / "a.laz",), edits=tuple(read_edits(tmp_path / "b.geojson")))
    )
    (edit,) = read_project(tmp_path / "a.scanpaint").edits
    assert edit == lane(**told, **named)
    channels = channels_of(edit)
    assert (channels.reflectance[MIDDLE] == (wanted or SCENE.reflectance[MIDDLE])).all()
    assert (channels.painted[MIDDLE] == bool(wanted)).all()
    assert (channels.weight_over(SAMPLES.material) > 0)[MIDDLE].all()


@pytest.mark.parametrize(
    ("field", "value"),
    [("colour", "b03a2e"), ("colour", 7), ("colour", "#b03a2e80"), ("material", "unknown"), ("on", "walll")],
)
def test_a_value_that_means_nothing_is_named(field, value):
    with pytest.raises(ScanpaintError, match=f"{field}: .*{value}"):
        Edit().changed(**{field: value})


@given(st.floats(0.1, 1), st.tuples(*[st.integers(0, 255)] * 3))
def test_a_soft_edge_fades_the_hint_and_not_its_colour(softness, rgb):
    channels = channels_of(lane(colour=f"rgb{rgb}", softness=softness))
    hinted = channels.hinted > 0
    assert 0 < channels.hinted[hinted].min() < 0.6
    for channel, level in zip(channels[3:6], rgb, strict=True):
        np.testing.assert_allclose(channel[hinted] * 255, level, atol=0.01)


@pytest.mark.parametrize(
    ("later", "stays"),
    [
        (lane(material="grass"), False),
        (lane(reflectance=1), False),
        (lane(action="restore"), False),
        (lane(material="road"), True),
        (lane(action="lower", reflectance=0.1), True),
        (PAPER_THRESHOLD, True),
    ],
)
def test_a_colour_is_covered_by_paint_or_by_another_material(later, stays):
    assert in_the_middle(lane(colour="red"), later).hinted == stays


def test_restoring_undoes_everything():
    edits = lane(colour="red", material="soil"), lane(action="lower", reflectance=0.1), lane(action="restore")
    channels = channels_of(*edits)
    assert (channels.reflectance == SCENE.reflectance).all()
    assert not np.any([channels.painted, channels.material, channels.hinted, channels.thinning])


def test_lowering_thins_and_raising_fills_again():
    lower, lift = lane(action="lower", reflectance=0.4), lane(action="raise", reflectance=0.3)
    assert in_the_middle(lower, lower, lift).thinning == pytest.approx(0.5)
    assert in_the_middle(lower, lane(reflectance=1)).thinning == 0


def test_evergreen_vegetation_leaves_lawns_and_trunks_alone():
    told = channels_of(Edit(**PRESETS["Evergreen"])).material == Material.EVERGREEN
    assert (told == (FOUND == Material.FOLIAGE)).all()


def test_a_filter_sees_the_material_that_an_earlier_edit_told():
    water, blue = lane(material="water"), Edit(on="water", colour="blue")
    assert (channels_of(water, blue).hinted == (channels_of(water).material > 0)).all()
    assert not channels_of(lane(material="wall"), Edit(on="ground", colour="blue")).hinted[MIDDLE].any()
    assert (channels_of(Edit(on="walls", colour="red")).hinted == (CLASSES == 6)).all()
    notices = []
    place_edits([blue.changed(name="Early"), water, blue], SCENE, notices.append)
    assert notices[0].startswith('1 of 3 edits touch no point: edit 1 "Early"')


def test_above_the_ground_begins_at_a_kerb():
    hinted = channels_of(Edit(on="above-ground", colour="red")).hinted > 0
    assert hinted[Z > 0.22].all()
    assert not hinted[Z < 0.14].any()


def test_a_preset_leaves_nothing_of_the_one_before():
    assert Edit().changed(**PRESETS["Yellow line"]).changed(**PRESETS["Lawn"]) == Edit(material="grass", on="ground")


def test_only_the_channels_that_change_are_copied():
    before = channels_of(lane(colour="red"))
    after = apply_edits([lane(action="raise")], SAMPLES, before)
    assert [name for name, old in before._asdict().items() if getattr(after, name) is not old] == [
        "reflectance",
        "painted",
    ]
    assert not before.painted.any()
