"""A generated orthophoto, as a GeoTIFF in the cloud's coordinate system."""

import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from scanpaint.cloud.frame import LocalBox
from scanpaint.cloud.overhead import TILE, OrthoTile, pixel_size_for, tiles_of
from scanpaint.edits import apply_edits
from scanpaint.errors import ScanpaintError, needing_extra
from scanpaint.generator.inputs.ortho import with_visible_lines
from scanpaint.generator.orthophoto import generate_tile
from scanpaint.io.files import atomic_path, check_outputs, make_folder
from scanpaint.months import month_endings
from scanpaint.progress import Notify, Progress, silent
from scanpaint.project import Project
from scanpaint.project.deliverable import COARSEST_PIXEL, FINEST_PIXEL
from scanpaint.project.opening import AERIAL_MODEL, OpenProject, Purpose, check_aerial, inputs_of, open_project
from scanpaint.raster.filters import hit_density
from scanpaint.raster.plan import FILLED_GAP, GROUND_CEILING, Plan
from scanpaint.runtime.cluster import execution_context
from scanpaint.runtime.threads import parallel_map

ORTHOPHOTO_SUFFIXES = (".tif", ".tiff")
MAX_SIDE = 200_000
"""The most pixels along a side."""
_STREET_PIXEL = 0.05
"""Metres: the default with a street model, at which a road marking is three pixels wide."""
_SMALLEST_OVERVIEW = 256
"""Pixels along its longer side, at most."""
_LAYOUT = {"tiled": True, "compress": "deflate", "predictor": 2, "sparse_ok": True, "bigtiff": "if_safer"}


def export_orthophotos(
    project: Project,
    target: Path,
    months: Sequence[float | None],
    name: Path,
    *,
    pixel: float | None = None,
    ground_only: bool = False,
    device: str | None,
    scratch_folder: Path | None,
    notify: Notify,
    progress: Progress,
) -> Iterator[Path]:
    """Opens a project, and writes each month's orthophoto. In a folder, they take the stem of `name`.

    The default model is the aerial one, or with a `pixel` size in metres, the one that suits the cloud.
    """
    if pixel is not None and not FINEST_PIXEL <= pixel <= COARSEST_PIXEL:
        raise ScanpaintError(f"--pixel-size is in metres, from {FINEST_PIXEL} to {COARSEST_PIXEL}")
    targets = _checked_targets(project, target, months, name)
    with execution_context(scratch_folder or targets[months[0]].parent, None) as (scratch, _):
        project = replace(project, poses=None, model=project.model or (None if pixel else AERIAL_MODEL))
        opened = open_project(
            project, Purpose.ORTHOPHOTO, device=device, scratch=scratch, notify=notify, progress=progress
        )
        for month, path in targets.items():
            write_orthophoto(opened.changed(month=month), path, progress, pixel, ground_only)
            yield path


def _checked_targets(
    project: Project, target: Path, months: Sequence[float | None], name: Path
) -> dict[float | None, Path]:
    """Each month's file. For several months `target` may be a folder."""
    endings = month_endings(months)
    if len(endings) > 1 and (target.is_dir() or not target.suffix):
        make_folder(target)
        target /= f"{name.resolve().stem.removesuffix('.copc')}.tif"
    if target.suffix.lower() not in ORTHOPHOTO_SUFFIXES:
        raise ScanpaintError(f"{target}: give a name that ends in .tif")
    targets = {month: target.with_stem(target.stem + ending) for month, ending in endings.items()}
    check_outputs(targets.values(), inputs_of(project), is_own_orthophoto if len(targets) > 1 else None)
    return targets


def is_own_orthophoto(path: Path) -> bool:
    """Whether scanpaint wrote it. It may be too large for `is_generated`."""
    with needing_extra("formats"):
        import rasterio

    try:
        with warnings.catch_warnings(action="ignore"), rasterio.open(path) as file:
            return "scanpaint" in file.tags()
    except rasterio.RasterioIOError:
        return False


def write_orthophoto(
    opened: OpenProject,
    target: Path,
    progress: Progress = silent,
    pixel: float | None = None,
    ground_only: bool = False,
) -> None:
    """Writes an RGBA GeoTIFF with overviews. It is transparent where the scan has no points."""
    scene = opened.shown_scene
    box = opened.project.export_box
    check_aerial(opened.generator)
    check_outputs([target], scene.paths)
    with needing_extra("formats"):
        import rasterio

    pixel = pixel or (pixel_size_for(scene) if opened.generator.card.is_aerial else _STREET_PIXEL)
    tiles = _with_filled_margins(tiles_of(scene, pixel)) if opened.generator.colours_points else tiles_of(scene, pixel)
    tiles = _within(tiles, None if box is None else LocalBox.of(box, scene.frame).corners)
    if not tiles:
        raise ScanpaintError("No point lies inside the clip box")
    first = np.min([tile.first for tile in tiles], 0)
    last = np.max([tile.last for tile in tiles], 0)
    width, height = (last + 1 - first).tolist()
    if max(width, height) > MAX_SIDE:
        raise ScanpaintError(
            f"{scene.name}: its orthophoto would be {width:,}×{height:,} pixels, over the limit of {MAX_SIDE:,} a "
            "side. Are some points astray? Export a clip box, or fewer tiles"
        )
    crs, origin, unit = scene.frame.as_map()
    west, north = origin + np.array([first[0], last[1] + 1]) * pixel / unit
    place = {"crs": crs, "transform": rasterio.Affine(pixel / unit, 0, west, 0, -pixel / unit, north)}
    bands = {"count": 4, "dtype": "uint8", "photometric": "rgb", "alpha": "yes"}
    with (
        atomic_path(target) as scratch,
        rasterio.open(scratch, "w", "GTiff", width, height, **bands, **place, **_LAYOUT) as file,
    ):
        file.update_tags(**opened.provenance().tiff_tags)
        images = parallel_map(
            partial(_bands_of_points if opened.generator.colours_points else _bands_of, opened, ground_only), tiles
        )
        for number, (tile, image) in enumerate(zip(tiles, images, strict=True)):
            progress("Generating the orthophoto", number / len(tiles))
            top, left = last[1] - tile.last[1], tile.first[0] - first[0]
            file.write(image, window=((top, top + image.shape[1]), (left, left + image.shape[2])))
        halvings = math.ceil(math.log2(max(width, height) / _SMALLEST_OVERVIEW))
        file.build_overviews([2**level for level in range(1, halvings + 1)], rasterio.enums.Resampling.average)


def _with_filled_margins(tiles: list[OrthoTile]) -> list[OrthoTile]:
    """The tiles, grown within their squares as far as a point's colour is spread, so that no strip is left between."""
    margin = _margin_for(tiles[0].pixel)
    low, high = np.min([tile.first for tile in tiles], 0), np.max([tile.last for tile in tiles], 0)
    grown = []
    for tile in tiles:
        corner = tile.first // TILE * TILE
        first = np.max([tile.first - margin, corner, low], 0)
        grown.append(tile._replace(first=first, last=np.min([tile.last + margin, corner + TILE - 1, high], 0)))
    return grown


def _margin_for(pixel: float) -> int:
    return int(FILLED_GAP / pixel) + 2


def _within(tiles: list[OrthoTile], box: np.ndarray | None) -> list[OrthoTile]:
    if box is None:
        return tiles
    low, high = np.floor(box[:, :2] / tiles[0].pixel).astype(int)
    cut = (tile._replace(first=np.maximum(tile.first, low), last=np.minimum(tile.last, high)) for tile in tiles)
    return [tile for tile in cut if (tile.first <= tile.last).all()]


def _bands_of_points(opened: OpenProject, ground_only: bool, tile: OrthoTile) -> np.ndarray:
    """`_bands_of` for a point model: each pixel has the colour of its highest point, or of the nearest."""
    margin = _margin_for(tile.pixel)
    low, high = (tile.first - margin) * tile.pixel, (tile.last + margin + 0.5) * tile.pixel
    plan = Plan(
        opened.shown_scene,
        np.array([[*low, -np.inf], [*high, np.inf]]),
        tile.pixel,
        GROUND_CEILING if ground_only else np.inf,
    )
    edits = opened.project.shown_edits
    channels = apply_edits(
        with_visible_lines(edits, tile.pixel) if opened.generator.card.is_aerial else edits, plan.samples
    )
    image = opened.generator.point_colours(plan.samples, channels, opened.project.month).reshape(*plan.index.shape, 3)
    opened.shown_scene.scratch.release_pages()
    bands = np.dstack([image, plan.valid.astype(np.uint8) * 255])[margin:-margin, margin:-margin]
    return np.moveaxis(bands[::-1], 2, 0)


def _bands_of(opened: OpenProject, ground_only: bool, tile: OrthoTile) -> np.ndarray:
    """A tile's (4, H, W) bands, with north at the top."""
    project = opened.project
    inputs, image = generate_tile(
        opened.shown_scene, opened.generator, project.month, project.shown_edits, tile, ground_only
    )
    alpha = (hit_density(inputs.hit, 2) > 0.15).byte().numpy() * 255
    (left, bottom), (right, top) = tile.first - inputs.low, tile.last + 1 - inputs.low
    return np.moveaxis(np.dstack([image, alpha])[bottom:top, left:right][::-1], 2, 0)
