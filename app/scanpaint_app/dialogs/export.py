"""The dialogs for a coloured cloud, an orthophoto, a picture and a video."""

import re
from collections.abc import Mapping
from enum import Enum
from itertools import compress
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QCheckBox, QLayout, QLineEdit, QWidget

from scanpaint.camera import MAX_SIDE, Lens
from scanpaint.colourize import colourizer_for
from scanpaint.edits import Action
from scanpaint.errors import ScanpaintError, error_context
from scanpaint.io import COPC_SUFFIX, EXPORT_SUFFIXES, check_outputs, check_target
from scanpaint.jobs import ORTHOPHOTO_SUFFIXES
from scanpaint.months import DEFAULT, describe_month
from scanpaint.raster import MAX_RENDERED
from scanpaint_app.dialogs.prompts import FormDialog, ask, choose_files, choose_target, file_kind
from scanpaint_app.state.document import Document, suggested_name
from scanpaint_app.ui.widgets import STRETCH, DropDown, Label, Number, button, column, row


class ExportDialog(FormDialog):
    suffixes: tuple[str, ...]

    def __init__(self, parent: QWidget, document: Document, title: str, rows: Mapping[str, QWidget | QLayout]) -> None:
        self.document = document
        card = document.generator.card
        month = "coloured" if document.month is None else describe_month(document.month).split()[1].lower()
        self._suggested = suggested_name(document, f"-{month}{self.suffixes[0]}")
        self.file = QLineEdit(str(self._suggested))
        self.licence = Label(f"{card.name}: {card.licence}", wrap=True)
        browse = button("Browse…", "Choose the file", self._browse)
        rows = {"File": row(self.file, browse), **rows, "Model licence": self.licence}
        super().__init__(parent, title, "Export", rows)
        self.file.setFocus()

    @property
    def target(self) -> Path:
        """The path typed, with the suggested folder and suffix where it has none."""
        path = self._suggested.parent / Path(self.file.text().strip()).expanduser()
        return path if path.suffix or path.is_dir() else path.with_suffix(self.suffixes[0])

    def outputs(self) -> list[Path]:
        if self.target.suffix.lower() not in self.suffixes:
            raise ScanpaintError(f"{self.target}: give a name that ends in {' or '.join(self.suffixes)}")
        check_outputs([self.target], self.document.inputs)
        return [self.target]

    def submit(self) -> None:
        with error_context(self.file.text()):
            existing = [path.name for path in self.outputs() if path.exists()]
        if existing:
            ask(self, "Replace", f"Replace {', '.join(existing[:5])}?", {"Replace": self.accept, "Cancel": None})
        else:
            self.accept()

    def _browse(self) -> None:
        kind = file_kind("Files", self.suffixes)
        choose_target(
            self, self.windowTitle(), kind, self.target, lambda path: self.file.setText(str(path)), confirm=False
        )


class CloudExportDialog(ExportDialog):
    suffixes = EXPORT_SUFFIXES

    def __init__(self, parent: QWidget, document: Document) -> None:
        project = document.project
        cameras = document.cameras
        has_photos = any(camera.photo and camera.photo.exists() for camera in cameras[:: len(cameras) // 100 + 1])
        removes_points = any(edit.action == Action.REMOVE and not edit.hidden for edit in project.shown_edits)
        offered = {
            "add_viewpoints": ("Add viewpoints for what the poses miss", cameras),
            "from_photos": ("Use real photos where they see a point", project.from_photos or has_photos),
            "measured_only": ("Only measured colour: generate nothing", True),
            "clips_export": ("Only the points inside the clip box", project.clip_box),
            "replace_intensity": ("Replace the measured intensity with the painted one", True),
            "drop_removed": ("Leave out removed points, instead of flagging them as withheld", removes_points),
        }
        self.options = {field: QCheckBox(text) for field, (text, _) in offered.items()}
        """The check boxes, by the project's field that each sets."""
        for field, (_, possible) in offered.items():
            self.options[field].setEnabled(bool(possible))
            self.options[field].setChecked(bool(possible) and getattr(project, field))
        self.orthophoto = QLineEdit(str(project.from_orthophoto or ""), clearButtonEnabled=True)
        self.orthophoto.setPlaceholderText("None. A real one colours what is seen from above.")
        browse = button("Browse…", "Choose a georeferenced image", self._choose_orthophoto)
        self.season = DropDown({}, "A month changes measured colour as far as the season would")
        self.source = Label(wrap=True)
        self.copc = QCheckBox("COPC, for web viewers")
        self.copc.setToolTip(f"LAZ with its points in an octree. Its name ends in {COPC_SUFFIX}")
        boxes = list(self.options.values())
        rows: dict[str, QWidget | QLayout] = {
            "Format": self.copc,
            "Colour": column(self.source, *boxes[:3]),
            "Orthophoto": row(self.orthophoto, browse),
            "Season": self.season,
            "Points": column(*boxes[3:]),
        }
        super().__init__(parent, document, "Export the coloured cloud", rows)
        if not colourizer_for(document.generator).USES_VIEWPOINTS:
            self.options["add_viewpoints"].setEnabled(False)
            self.options["add_viewpoints"].hide()
        self._show_source()
        self.season.show_value(document.month)
        self.options["from_photos"].toggled.connect(self._show_source)
        self.options["measured_only"].toggled.connect(self._show_source)
        self.copc.clicked.connect(self._name_format)
        self.file.textChanged.connect(lambda name: self.copc.setChecked(name.strip().lower().endswith(COPC_SUFFIX)))
        self.orthophoto.textChanged.connect(self._show_source)

    @property
    def fields(self) -> dict[str, Any]:
        """The choices, as fields of the project."""
        fields: dict[str, Any] = {field: box.isChecked() for field, box in self.options.items() if box.isEnabled()}
        fields["measured_only"] = self.options["measured_only"].isChecked()
        name = self.orthophoto.text().strip()
        fields["from_orthophoto"] = (self._suggested.parent / Path(name).expanduser()).resolve() if name else None
        return fields if self.season.value == self.document.month else fields | {"month": self.season.value}

    def _show_source(self) -> None:
        """Say where the colour will come from. Photos that were just added start with their own season."""
        document = self.document
        has_photos = self.options["from_photos"].isChecked() or bool(self.orthophoto.text().strip())
        is_measured = has_photos or document.scene.measured is not None
        alone = self.options["measured_only"]
        alone.setEnabled(is_measured)
        alone.setChecked(alone.isChecked() and is_measured)
        months = [*[None] * is_measured, *[document.month or DEFAULT] * (not alone.isChecked())]
        if len(months) != self.season.count() or self.season.value not in months:
            self.season.offer({describe_month(month): month for month in months})
        self.season.setEnabled(len(months) > 1)

        cameras = f"{len(document.cameras)} poses" if document.cameras else "viewpoints placed automatically"
        views = cameras if colourizer_for(document.generator).USES_VIEWPOINTS else "above"
        generated = f"with seed {document.project.seed}" if document.generator.colours_points else f"from {views}"
        kept = "Measured" if alone.isChecked() else f"Measured; in gaps and under edits, generated {generated}"
        self.source.setText(kept if is_measured else f"Generated {generated}")

    def _name_format(self, is_copc: bool) -> None:
        stem = re.sub(r"(\.copc)?\.(laz|las|ply)$", "", self.file.text().strip(), flags=re.IGNORECASE)
        self.file.setText(stem + (COPC_SUFFIX if is_copc else self.suffixes[0]))

    def _choose_orthophoto(self) -> None:
        kinds = [file_kind("Orthophotos", [".tif", ".tiff", ".vrt", ".jp2"])]
        choose_files(self, "Choose an orthophoto", kinds, lambda paths: self.orthophoto.setText(str(paths[0])))

    def outputs(self) -> list[Path]:
        return check_target(self.document.scene.paths, self.target, inputs=self.document.inputs)


class OrthophotoExportDialog(ExportDialog):
    suffixes = ORTHOPHOTO_SUFFIXES

    def __init__(self, parent: QWidget, document: Document) -> None:
        self.clipped = QCheckBox("Only the clip box")
        self.clipped.setEnabled(bool(document.project.clip_box))
        self.clipped.setChecked(bool(document.project.export_box))
        self.ground_only = QCheckBox("The ground alone, under crowns and vehicles")
        self.pixel = Number(0, 100, 0.01, " m", 3)
        self.pixel.setSpecialValueText("Automatic")
        rows = {"Pixel size": self.pixel, "Area": self.clipped, "Looks at": self.ground_only}
        super().__init__(parent, document, "Export an orthophoto", rows)


class PictureExportDialog(ExportDialog):
    suffixes: tuple[str, ...] = (".png",)

    def __init__(self, parent: QWidget, document: Document, title: str = "Export the picture", **rows: QWidget) -> None:
        lens = document.camera.lens
        self.columns, self.rows = (Number(16, MAX_SIDE, 100, " px", 0) for _ in range(2))
        self.columns.show_value(lens.width)
        self.rows.show_value(lens.height)
        self.columns.picked.connect(lambda width: self.rows.show_value(round(width * lens.height / lens.width)))
        super().__init__(parent, document, title, {"Size": row(self.columns, Label("×"), self.rows, STRETCH), **rows})
        for number in (self.columns, self.rows):
            number.setMinimumWidth(90)

    @property
    def lens(self) -> Lens:
        return self.document.camera.lens.resized(round(self.columns.value()), round(self.rows.value()))

    def outputs(self) -> list[Path]:
        if self.columns.value() * self.rows.value() > MAX_RENDERED:
            raise ScanpaintError(f"That size is over the limit of {MAX_RENDERED // 1_000_000} megapixels")
        return super().outputs()


class VideoKind(Enum):
    YEAR = "The year going round"
    DRIVE = "A drive along the poses"
    TOUR = "A tour of the saved viewpoints"


class VideoExportDialog(PictureExportDialog):
    suffixes = (".mp4",)

    def __init__(self, parent: QWidget, document: Document) -> None:
        possible = True, len(document.cameras) > 1, len(document.project.viewpoints) > 1
        self.kind = DropDown({kind.value: kind for kind in compress(VideoKind, possible)})
        self.seconds = Number(0.2, 3600, 1, " s", 1)
        self.seconds.show_value(8)
        super().__init__(parent, document, "Export a video", Shows=self.kind, Length=self.seconds)
