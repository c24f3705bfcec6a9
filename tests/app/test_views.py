import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QScrollArea, QToolButton

from analyst import RIGHT, wait_until
from scanpaint import Edit
from scanpaint.camera import turned
from scanpaint.cloud.colours import ColourSource
from scanpaint.errors import ScanpaintError
from scanpaint_app.ui.shading import ColourBy
from scanpaint_app.views.cloud_colours import SOURCE_COLOURS
from scanpaint_app.views.cloud_pane import CLOUD_MODES
from scenes import grid
from survey_files import OLD_STREET, UTM


def screen_of(view):
    shot = view.canvas.native.grabFramebuffer()
    return bytes(shot.constBits())


def test_keys_step_the_month_round_the_year_and_play_runs_it(analyst):
    analyst.keys("Right", "Right", "Left")
    assert analyst.document.project.month == 6.25
    analyst.slide_to(12.4)
    analyst.keys("Right")
    assert analyst.document.project.month == pytest.approx(0.65, abs=0.02)
    analyst.click(analyst.bench.month_bar.play)
    wait_until(lambda: analyst.document.project.month > 1)
    analyst.keys("Y")
    assert analyst.frame.request.month == analyst.document.project.month


def test_a_wipe_compares_months_edits_or_the_photo(analyst, demo):
    view, june = analyst.views.picture, analyst.picture
    analyst.keys(*["Right"] * 24)
    december, half = analyst.picture, june.shape[1] // 2
    analyst.keys(*["Left"] * 24)
    analyst.choose(analyst.views.comparison, "Another month")
    np.testing.assert_array_equal(analyst.picture, np.hstack([december[:, :half], june[:, half:]]))

    line = QPoint(round(view.wipe_x()), 60)
    analyst.drag(view, line, line + QPoint(view.width() // 4, 0))
    np.testing.assert_array_equal(analyst.picture[:, : half * 5 // 4], december[:, : half * 5 // 4])
    assert not analyst.edits

    analyst.keys("\\", "\\")
    analyst.stroke(analyst.views.scan, analyst.road(0, 7), analyst.road(0, 15))
    np.testing.assert_array_equal(analyst.picture[:, : half * 5 // 4], june[:, : half * 5 // 4])
    assert (analyst.frame.picture != june).any()

    analyst.keys("PgDown")
    photo = analyst.document.camera.photo
    photo.parent.mkdir(exist_ok=True)
    Image.new("RGB", (100, 50), (255, 0, 0)).save(photo, "PNG")
    analyst.choose(analyst.views.comparison, "Real photo")
    assert (analyst.picture[:, :half] == (255, 0, 0)).all()
    photo.unlink()


def test_walking_flying_looking_and_typing_move_the_camera(analyst):
    panel, start, first = analyst.docks.camera, analyst.document.camera.position, analyst.picture
    analyst.keys("W", "W", "D", "R")
    assert analyst.document.camera.position - start == pytest.approx([1, -0.5, 0.5], abs=0.08)
    assert np.abs(analyst.picture - first).mean() > 3

    analyst.keys("N")
    analyst.drag(analyst.views.picture, QPoint(250, 120), QPoint(200, 120))
    assert analyst.document.camera.angles[2] > 95

    analyst.show_panel("Camera")
    for field, value in zip((*panel.position.fields, *panel.angles), (10, -1, 20, 5, -30, 90), strict=True):
        analyst.type(field, value)
    analyst.type(panel.field_of_view, 50)
    camera = analyst.frame.request.camera
    assert (*camera.position, *camera.angles, camera.lens.field_of_view) == pytest.approx((10, -1, 20, 5, -30, 90, 50))
    analyst.choose(panel.walking, "Fly")
    analyst.click(analyst.views.picture)
    analyst.keys("W", "W")
    assert analyst.document.camera.position == pytest.approx([10 + 0.75**0.5, -1, 19.5])
    assert not analyst.edits


def test_a_camera_dropped_in_the_plan_can_be_saved_and_visited(analyst):
    here, panel = analyst.road(-2, 12), analyst.docks.camera
    analyst.keys("K")
    analyst.stroke(analyst.views.plan, here, here + np.array([0, 8, 0]))
    dropped, picture = analyst.document.camera, analyst.picture
    assert analyst.document.scene.frame.to_local(dropped.position) - here == pytest.approx([0, 0, 1.8], abs=0.15)
    assert np.cos(np.radians(dropped.angles[2])) > 0.99
    analyst.keys("Ctrl+B", "PgDown")
    analyst.show_panel("Camera")
    analyst.click(panel.viewpoints.viewport(), QPoint(30, 8))
    np.testing.assert_array_equal(analyst.picture, picture)
    analyst.click(panel.delete)
    assert not analyst.document.project.viewpoints


def test_a_camera_that_sees_nothing_says_why(analyst):
    analyst.show_panel("Camera")
    analyst.type(analyst.docks.camera.position.fields[0], 5000)
    assert "sees no points" in analyst.frame.notice
    assert "coordinate system" in analyst.views.picture.notice
    analyst.drag(analyst.views.picture, QPoint(200, 150), QPoint(250, 170))
    assert not analyst.edits


def test_the_3d_view_orbits_zooms_and_picks(analyst):
    view = analyst.views.cloud.view
    canvas, frame, before = view.canvas.native, analyst.document.scene.frame, view.orbit

    place_of = analyst.place_in_3d
    analyst.click(analyst.bench.banner.dismiss)
    analyst.drag(canvas, QPoint(100, 100), QPoint(160, 130))
    assert view.orbit.yaw > before.yaw + 10
    assert view.orbit.pivot == pytest.approx(before.pivot)
    analyst.drag(canvas, QPoint(100, 100), QPoint(120, 100), button=RIGHT)
    assert view.orbit.pivot != pytest.approx(before.pivot)
    analyst.wheel(canvas, QPoint(200, 150), -1)
    assert view.orbit.distance > before.distance

    analyst.click(canvas, place_of(frame.to_local(analyst.document.cameras[4].position)))
    assert analyst.frame.request.camera is analyst.document.cameras[4]
    road = frame.to_local([9, 1, 0])
    analyst.double_click(canvas, place_of(road))
    assert view.orbit.pivot == pytest.approx(road, abs=1)


def test_every_way_of_colouring_and_shading_draws_something_else(analyst):
    pane, screens = analyst.views.cloud, []
    for by in set(CLOUD_MODES) - {ColourBy.ORIGINAL}:
        analyst.choose(pane.colour_by, by.value)
        screens.append(screen_of(analyst.wait().views.cloud.view))
    for change in (lambda: analyst.click(pane.view.eye_dome), lambda: analyst.type(pane.view.point_size, 5)):
        change()
        QApplication.processEvents()
        screens.append(screen_of(analyst.wait().views.cloud.view))
    assert len(set(screens)) == len(screens)
    analyst.choose(pane.colour_by, "Original RGB")
    assert "no colour of its own" in analyst.wait().views.cloud.legend.text()


def test_colourize_all_shows_what_a_model_that_colours_only_images_has_not_covered(analyst):
    analyst.bench.importing.model(str(OLD_STREET))

    def uncovered():
        return (analyst.wait().views.cloud.view.colours == SOURCE_COLOURS[ColourSource.GREY][1]).all(axis=1).mean()

    analyst.choose(analyst.views.cloud.colour_by, "Colour source")
    from_one_view = uncovered()
    analyst.keys("F5")
    assert 0 < uncovered() < 0.7 * from_one_view
    assert "generated" in analyst.bench.banner.label.text()
    analyst.keys("Right")
    assert uncovered() == from_one_view


def test_a_cloud_without_poses_opens_at_street_level(new_window, demo, light_3d):
    analyst = new_window().start(demo[0])
    assert 1 < analyst.document.camera.position[2] < 3
    assert analyst.frame.surface.valid.mean() > 0.5
    assert not analyst.bench.toolbars.poses.next.isEnabled()


def test_without_opengl_painting_and_export_go_on(new_window, demo, monkeypatch, tmp_path):
    monkeypatch.setattr("PySide6.QtGui.QOpenGLContext.create", lambda _: False)
    analyst = new_window().start(demo[0], poses=demo[1])
    assert "needs OpenGL" in " ".join(
        label.text() for label in analyst.window.findChildren(type(analyst.bench.banner.label))
    )
    before = analyst.picture
    analyst.stroke(analyst.views.picture, analyst.road(0, 7), analyst.road(0, 15))
    assert np.abs(analyst.picture - before).max() > 50
    analyst.export(tmp_path / "out.las")
    assert (tmp_path / "out.las").exists()


def test_it_fits_a_small_screen_and_remembers_its_look(analyst, new_window, demo):
    window = analyst.window
    assert window.minimumSizeHint().boundedTo(window.size()) == window.minimumSizeHint()
    assert (window.width(), window.height()) == (1366, 768)
    for title, key in (("Edits", "B"), ("Threshold", "L"), ("Camera", "G"), ("Clip", "P")):
        analyst.show_panel(title)
        analyst.keys(key)
        analyst.wait()
        assert not [
            area for area in window.findChildren(QScrollArea) if not area.verticalScrollBar().visibleRegion().isEmpty()
        ]
    assert all(
        button.toolTip() for button in analyst.bench.toolbars.tools.findChildren(QToolButton) if button.isVisible()
    )
    assert "Drag on the road" in analyst.bench.banner.label.text()

    analyst.menu("View", "Dark theme")
    analyst.menu("View", "Clip")
    size = analyst.wait().docks.options.parent().size()
    analyst.leave()
    again = new_window().start(demo[0], poses=demo[1])
    assert QApplication.palette().window().color().lightness() > 200
    assert again.docks.options.parent().size() == size
    assert not again.docks.clip.isVisible()
    assert not again.bench.banner.isVisible()


def test_a_closed_menu_leaves_no_trace(analyst, qtbot):
    def corner():
        qtbot.wait(300)
        return analyst.window.screen().grabWindow(0, 50, 100, 200, 200).toImage()

    before = corner()
    analyst.menu("File", "Open recent")
    assert corner() != before
    while menu := QApplication.activePopupWidget():
        menu.close()
    analyst.move(analyst.window, QPoint(700, 5))
    assert corner() == before


def test_a_zoomed_picture_stays_zoomed_when_the_window_changes(analyst):
    view, whole = analyst.views.picture, analyst.views.picture.box.viewRect().width()
    analyst.wheel(view, view.rect().center(), 3)
    analyst.click(analyst.bench.banner.dismiss)
    assert analyst.wait().views.picture.box.viewRect().width() < 0.7 * whole


def test_the_3d_view_says_when_it_is_thinned(in_lane, lane, monkeypatch):
    pane = in_lane.views.cloud
    assert not pane.legend.isVisible()
    monkeypatch.setattr("scanpaint_app.views.cloud_colours.MOST_POINTS", 5000)
    in_lane.drop(*lane)
    assert pane.legend.isVisible()
    assert f"Thinned to {len(pane.view.positions):,} of {len(in_lane.document.scene):,} points" in pane.legend.text()


def test_messages_name_the_windows_fields_and_no_flag(new_window, lane):
    np.savetxt(cloud := lane[0].with_name("a --up.xyz"), grid(np.arange(0, 9, 0.1), np.arange(0, 9, 0.1), [0]))
    analyst = new_window().start(cloud)
    assert "a --up.xyz: " in analyst.bench.banner.label.text()
    assert "taken as metres (“Units”). See File > Reading options." in analyst.bench.banner.label.text()
    analyst.menu("File", "Reading options")
    labels = [label.text() for label in analyst.dialog.findChildren(QLabel)]
    assert "Units" in labels
    assert "--" not in "".join(labels)


def test_a_view_that_fails_leaves_the_earlier_notices_in_the_banner(in_lane, monkeypatch):
    def fail(*_):
        raise ScanpaintError("It cannot be drawn.")

    earlier = in_lane.banner
    monkeypatch.setattr("scanpaint_app.state.preview.rasterize", fail)
    in_lane.keys("PgDown")
    in_lane.wait().keys("W")
    assert in_lane.banner == f"It cannot be drawn.\n{earlier}"


def test_a_moving_camera_and_month_show_drafts_that_were_made_in_a_pause(new_window, light_3d, lane, monkeypatch):
    monkeypatch.setattr("scanpaint_app.state.preview.PAUSE_MS", 0)
    analyst = new_window().start(lane[0], poses=lane[1])
    analyst.document.add(Edit(shape="line", parts=[np.add(UTM[:2], [(3, 0), (20, 0)]).tolist()], width=1, colour="red"))

    def drafted(**fields):
        """The draft's picture and the full one, at one size."""
        analyst.wait()
        QTest.qWait(20)
        analyst.wait().document.begin_draft(600_000)
        analyst.document.set(**fields)
        wait_until(lambda: analyst.bench.preview.worker.is_idle)
        draft = analyst.bench.preview.frame
        analyst.document.end_draft()
        assert draft.request.is_draft and not analyst.wait().frame.request.is_draft
        return draft, np.asarray(Image.fromarray(draft.picture).resize(analyst.picture.shape[1::-1])).astype(float)

    draft, picture = drafted(view=turned(analyst.document.camera, 10, 0))
    assert draft.raster.scene is not analyst.document.scene  # but the thinned copy
    is_red = analyst.picture[..., 0] > analyst.picture[..., 1] + 100.0
    assert is_red.sum() > 200 and np.median(picture[is_red, 0] - picture[is_red, 1]) > 100
    assert np.abs(picture - analyst.picture)[analyst.frame.surface.valid == 1].mean() < 15

    monkeypatch.setattr("scanpaint_app.state.drafts.DRAFT_PIXELS", 10_000)
    analyst.document.set(view=turned(analyst.document.camera, -10, 0))
    draft, picture = drafted(month=1)
    assert draft.picture.size < analyst.picture.size / 2
    assert np.abs(picture - analyst.picture).mean() < 15
