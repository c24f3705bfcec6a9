"""An evaluation as tables, and as one HTML page with its images inside."""

import base64
import io
from collections.abc import Iterable
from html import escape
from pathlib import Path

import numpy as np
from PIL import Image

from scanpaint.evaluation.clouds import COLOURED_KINDS, KINDS
from scanpaint.evaluation.frames import ReportFigure
from scanpaint.evaluation.scoring import Evaluation
from scanpaint.io.files import atomic_path

Table = list[list[str]]
"""Rows of cells. The first is the header, which begins with the table's title."""

_OF_PICTURES = {
    "Frames": "frames",
    "FID": "fid",
    "KID": "kid",
    "MS-SSIM": "ms_ssim",
    "IoU": "mean_iou",
    "Cars": "cars_found",
    "Likeness": "likeness",
    "Markings": "markings",
    "False marks": "false_markings",
    "Flicker": "flicker",
    "In a video": "video_flicker",
}
_OF_EXPORT = {
    "Likeness": "export_likeness",
    "Markings": "export_markings",
    "False marks": "export_false_markings",
    "From preview": "preview_distance",
}
_GUIDE = (
    "Lower is better for FID, KID, false marks, flicker, the distance from the preview, green buildings and paving, "
    "and winter sky. Winter green should match the share of evergreens. Higher is better for the rest."
)
_STYLE = """body { font: 15px system-ui; max-width: 78em; margin: 2em auto; padding: 0 1em }
td, th { padding: .2em .8em; text-align: right } :is(td, th):first-child { text-align: left }
tr:nth-child(even) { background: #8882 } figure, table { margin: 1.5em 0 } img { width: 32.5% }"""


def score_tables(evaluation: Evaluation) -> list[Table]:
    """Two tables for frames, with the total, the months and the campaigns, and two for labelled clouds."""
    tables = []
    if evaluation.total:
        groups = [("Total", evaluation.total), *evaluation.months.items(), *evaluation.campaigns.items()]
        for title, columns in ("Pictures", _OF_PICTURES), ("Export", _OF_EXPORT):
            rows = [(name, [getattr(scores, field) for field in columns.values()]) for name, scores in groups]
            tables.append(_tabulated(title, columns, rows))
    if evaluation.cloud_mean:
        clouds = [("Mean", evaluation.cloud_mean), *evaluation.clouds.items()]
        rows = [(name, [*map(scores.iou.get, KINDS), scores.mean_iou]) for name, scores in clouds]
        tables.append(_tabulated("IoU of materials", [*map(str.capitalize, KINDS), "Mean"], rows))
        rows = [
            (name, [*map(scores.green.get, COLOURED_KINDS), *map(scores.winter.get, ("sky", "green"))])
            for name, scores in clouds
        ]
        header = [*(f"Green {kind}" for kind in COLOURED_KINDS), "Winter sky", "Winter green"]
        tables.append(_tabulated("Exported colour", header, rows))
    return tables


def _tabulated(title: str, columns: Iterable[str], rows: list[tuple[str, list[float | None]]]) -> Table:
    def cell(value: float | None) -> str:
        return "-" if value is None else f"{value:.3f}" if isinstance(value, float) and value < 10 else f"{value:.0f}"

    return [[title, *columns], *([name, *map(cell, values)] for name, values in rows)]


def as_text(table: Table) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    return "\n".join("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in table)


def write_report(path: Path, evaluation: Evaluation, samples: list[ReportFigure]) -> None:
    title = f"scanpaint: the scores of {escape(evaluation.model)}"
    page = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title><style>{_STYLE}</style>',
        f"<h1>{title}</h1><p>{_GUIDE}</p>",
        *map(_table, score_tables(evaluation)),
    ]
    if evaluation.total and evaluation.segmenter:
        classes = _tabulated("Class", ["IoU"], [(name, [value]) for name, value in evaluation.total.iou.items()])
        page += [f"<h2>Classes</h2><p>Read by {escape(evaluation.segmenter)}.</p>", _table(classes)]
    if samples:
        page += ["<h2>Views</h2><p>The photo, the generated picture and the export. Cars are tinted below.</p>"]
    with atomic_path(path) as scratch:
        scratch.write_text("\n".join([*page, *map(_figure, samples), "</html>"]), encoding="utf-8")


def _table(rows: Table) -> str:
    tags = ["th", *["td"] * (len(rows) - 1)]
    lines = ("".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) for tag, row in zip(tags, rows, strict=True))
    return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"


def _figure(sample: ReportFigure) -> str:
    tinted = [
        np.where(cars[..., None], image // 2 + np.array([127, 0, 127], np.uint8), image)
        for image, cars in zip(sample.images, sample.cars, strict=False)
        if any(mask.any() for mask in sample.cars)
    ]
    kinds = "Photo", "Generated picture", "Export", "Cars in the photo", "Cars in the generated picture"
    images = (_image(image, kind) for image, kind in zip([*sample.images, sample.export, *tinted], kinds, strict=False))
    return f"<figure><figcaption>{escape(sample.name)}</figcaption>{' '.join(images)}</figure>"


def _image(pixels: np.ndarray, description: str) -> str:
    image = Image.fromarray(pixels)
    image.thumbnail((1024, 1024))
    image.save(file := io.BytesIO(), "JPEG", quality=85)
    return f'<img alt="{description}" src="data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}">'
