"""A labelled cloud as a segmentation dataset: generated images, each with the labels projected into it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from scanpaint.cloud import Cloud
from scanpaint.datasets.labels import read_dimension
from scanpaint.errors import ScanpaintError
from scanpaint.generator.incremental import IncrementalRenderer
from scanpaint.io.files import make_folder, write_json
from scanpaint.io.images import write_png
from scanpaint.jobs.render import rasters_of
from scanpaint.progress import Notify, Progress
from scanpaint.project.opening import OpenProject
from scanpaint.raster import Raster


def write_label_dataset(
    opened: OpenProject,
    folder: Path,
    months: Sequence[float | None],
    dimension: str,
    notify: Notify,
    progress: Progress,
) -> int:
    """Fills an empty folder with images/, labels/ and their index. Gives the number of pairs."""
    project = opened.project
    generator = opened.generator
    if not (cameras := [*opened.cameras, *project.viewpoints]):
        raise ScanpaintError("There are no cameras: give --poses, or a project with saved viewpoints")
    labels = _labels_of(opened.shown_scene, dimension)
    ignore = int(np.iinfo(labels.dtype).max)
    pairs = list[dict[str, object]]()
    for _, raster in rasters_of(opened, cameras, notify, progress):
        live = IncrementalRenderer(generator, raster)
        label_image = _projected(labels, raster, ignore)
        for month in months:
            paths = {kind: f"{kind}s/{len(pairs):06}.png" for kind in ("image", "label")}
            for path in paths.values():
                make_folder((folder / path).parent)
            provenance = opened.changed(month=month).provenance()
            write_png(folder / paths["image"], live.render(month, project.shown_edits), provenance)
            write_png(folder / paths["label"], label_image)
            pairs.append({**paths, "view": raster.camera.name, "month": provenance.month})
    about = opened.provenance().model_dump(exclude={"month"})
    classes = {"dimension": dimension, "classes": np.unique(labels).tolist(), "ignore": ignore}
    write_json(folder / "dataset.json", about | classes | {"pairs": pairs})
    return len(pairs)


def _labels_of(cloud: Cloud, dimension: str) -> np.ndarray:
    """Each point's label, in the smallest type whose highest value is free to mean "no label"."""
    labels = read_dimension(cloud, dimension)
    if labels is None:
        raise ScanpaintError(f"{cloud.name}: it has no dimension {dimension!r} (--labels)")
    if labels.ndim > 1 or not ((labels >= 0) & (labels < 65535) & (labels % 1 == 0)).all():
        raise ScanpaintError(f"{cloud.name}: its {dimension} cannot be labels, which are whole numbers under 65535")
    if labels.min() == labels.max():
        raise ScanpaintError(f"{cloud.name}: every point has the same {dimension}; name another dimension (--labels)")
    return labels.astype(np.uint8 if labels.max() < 255 else np.uint16)


def _projected(labels: np.ndarray, raster: Raster, ignore: int) -> np.ndarray:
    """The label image. Only gaps of a few pixels take the nearest point's label, so the sky is not a roof."""
    filled = raster.filled
    return np.where(filled.density.cpu().numpy() > 0.1, labels[filled.nearest_index], ignore).astype(labels.dtype)
