"""The commands that export the deliverables, the coloured cloud, pictures, videos and the edits."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from scanpaint.camera import Camera, drive_through, tour_through
from scanpaint.colourize import colourizer_for
from scanpaint.errors import ScanpaintError
from scanpaint.io import FRAMES_A_SECOND, check_export, check_outputs, month_sheet, write_edits, write_png, write_video
from scanpaint.jobs import render_sequence, write_cloud, write_deliverables, write_orthophoto
from scanpaint.months import DEFAULT, wrap
from scanpaint.progress import Notices, Progress
from scanpaint_app.commands.importing import EDITS_SUFFIX
from scanpaint_app.dialogs.deliverables import DeliverablesDialog
from scanpaint_app.dialogs.export import (
    CloudExportDialog,
    OrthophotoExportDialog,
    PictureExportDialog,
    VideoExportDialog,
    VideoKind,
)
from scanpaint_app.dialogs.prompts import choose_target, file_kind, show, tell
from scanpaint_app.dialogs.year_sheet import YearSheet
from scanpaint_app.state.colour_cache import CachedColours, ColourCache
from scanpaint_app.state.document import Document, suggested_name
from scanpaint_app.workers.jobs import JobKind, Jobs

SHEET_PIXELS = 330_000
"""The size of each month's picture on the sheet of twelve."""


class Exporting(QObject):
    reported = Signal(list)

    def __init__(self, window: QWidget, document: Document, jobs: Jobs, colour_cache: ColourCache) -> None:
        super().__init__(window)
        self._window = window
        self._document = document
        self._jobs = jobs
        self._colour_cache = colour_cache
        document.opened.connect(lambda: jobs.cancel(JobKind.COLOURIZE, JobKind.SHEET))
        self._delivered: dict[tuple[Path, ...], Path] = {}
        """The folder that each cloud was last delivered to."""

    def deliverables(self) -> None:
        document = self._document
        clouds = document.project.clouds
        folder = self._delivered.get(clouds) or suggested_name(document, "-deliverables")
        dialog = DeliverablesDialog(self._window, document, folder)

        def start() -> None:
            opened, notices = document.snapshot(), Notices()
            folder = self._delivered[clouds] = dialog.folder

            def work(progress: Progress) -> list[str]:
                count = len(write_deliverables(opened, folder, notify=notices, progress=progress))
                return [f"Delivered {count:,} file{'s' * (count != 1)} to {folder}", *notices]

            self._jobs.run(JobKind.EXPORT, work, self.reported.emit)

        dialog.accepted.connect(start)
        show(dialog)

    def colourize_all(self) -> None:
        def report(coloured: CachedColours) -> None:
            self._report_colours(f"Coloured. Points: {coloured.colours.summary()}.", coloured)

        self._jobs.run(JobKind.COLOURIZE, self._colour_cache.work(), report)

    def cloud(self) -> None:
        document = self._document
        dialog = CloudExportDialog(self._window, self._document)

        def start() -> None:
            document.set(**dialog.fields)
            opened = document.snapshot()
            colour = self._colour_cache.work()
            target = dialog.target

            def work(progress: Progress) -> tuple[str, CachedColours]:
                check_export(opened.scene, target, opened.project.export_box)
                coloured = colour(progress)
                exported = write_cloud(opened, coloured.colours, target, progress=progress)
                written = exported.paths[0] if len(exported.paths) == 1 else f"{len(exported.paths)} files"
                return f"Exported {written}. Points: {exported.summary()}.", coloured

            self._jobs.cancel(JobKind.COLOURIZE)
            self._jobs.run(JobKind.EXPORT, work, lambda result: self._report_colours(*result))

        dialog.accepted.connect(start)
        show(dialog)

    def orthophoto(self) -> None:
        document = self._document
        if not colourizer_for(document.generator).MAKES_ORTHOPHOTOS:
            tell(self._window, "Export an orthophoto", "This model cannot look from above. Choose another.")
            return
        dialog = OrthophotoExportDialog(self._window, document)

        def start() -> None:
            opened = document.snapshot().changed(clips_export=dialog.clipped.isChecked())
            pixel, ground_only = dialog.pixel.value() or None, dialog.ground_only.isChecked()
            self._write(
                dialog.target, partial(write_orthophoto, opened, dialog.target, pixel=pixel, ground_only=ground_only)
            )

        dialog.accepted.connect(start)
        show(dialog)

    def picture(self) -> None:
        document = self._document
        dialog = PictureExportDialog(self._window, self._document)

        def start() -> None:
            camera = replace(document.camera, lens=dialog.lens)
            images = partial(render_sequence, document.snapshot(), [(camera, document.project.month)])
            target = dialog.target
            provenance = document.snapshot().provenance()
            self._write(target, lambda progress: write_png(target, next(images(progress)), provenance))

        dialog.accepted.connect(start)
        show(dialog)

    def video(self) -> None:
        document = self._document
        dialog = VideoExportDialog(self._window, self._document)

        def start() -> None:
            count = round(dialog.seconds.value() * FRAMES_A_SECOND)
            lens = dialog.lens
            month = document.project.month
            requests: list[tuple[Camera, float | None]]
            if dialog.kind.value is VideoKind.YEAR:
                camera = replace(document.camera, lens=lens)
                requests = [(camera, wrap((month or DEFAULT) + 12 * number / count)) for number in range(count)]
            elif dialog.kind.value is VideoKind.DRIVE:
                requests = [(camera, month) for camera in drive_through(document.cameras, lens, count)]
            else:
                tour = tour_through(document.project.viewpoints, document.scene.frame, lens, count)
                requests = [(camera, month) for camera in tour]
            images = partial(render_sequence, document.snapshot(), requests)
            target = dialog.target
            provenance = document.snapshot().provenance()
            self._write(target, lambda progress: write_video(target, images(progress), provenance, FRAMES_A_SECOND))

        dialog.accepted.connect(start)
        show(dialog)

    def year_sheet(self) -> None:
        document = self._document
        camera = replace(document.camera, lens=document.camera.lens.within(SHEET_PIXELS))
        images = partial(render_sequence, document.snapshot(), [(camera, float(month)) for month in range(1, 13)])
        provenance = document.snapshot().provenance()

        def open_sheet(year: list[np.ndarray]) -> None:
            def write(target: Path) -> None:
                write_png(target, month_sheet(year), provenance)

            sheet = YearSheet(self._window, year)
            sheet.month_chosen.connect(lambda month: document.set(month=month))
            sheet.save_requested.connect(lambda: self._ask_and_write(sheet, "Picture", "-year", ".png", write))
            show(sheet)

        self._jobs.run(JobKind.SHEET, lambda progress: list(images(progress)), open_sheet)

    def edits(self) -> None:
        edits = self._document.project.edits
        crs = self._document.scene.frame.crs
        self._ask_and_write(self._window, "Edits", "-edits", EDITS_SUFFIX, lambda path: write_edits(path, edits, crs))

    def _ask_and_write(
        self, parent: QWidget, what: str, ending: str, suffix: str, write: Callable[[Path], None]
    ) -> None:
        def checked(target: Path) -> None:
            if target.suffix.lower() != suffix:  # a slip in the file dialog must not replace the survey
                raise ScanpaintError(f"{target}: give a name that ends in {suffix}")
            check_outputs([target], inputs)
            write(target)

        inputs = self._document.inputs
        kind = file_kind(what, [suffix])
        suggested = suggested_name(self._document, ending + suffix)
        choose_target(
            parent, f"Export {what.lower()}", kind, suggested, lambda path: self._write(path, lambda _: checked(path))
        )

    def _write(self, target: Path, work: Callable[[Progress], None]) -> None:
        self._jobs.run(JobKind.EXPORT, work, lambda _: self.reported.emit([f"Exported {target}"]))

    def _report_colours(self, summary: str, coloured: CachedColours) -> None:
        self._colour_cache.keep(coloured)
        self.reported.emit([summary, *coloured.colours.notices])
