"""Colour from a real orthophoto, for the points that are seen from straight above."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

from scanpaint.cloud.colours import ColourSource, PointColours
from scanpaint.cloud.scene import Scene
from scanpaint.colourize.ortho import points_in
from scanpaint.errors import FormatError, ScanpaintError, error_context, needing_extra
from scanpaint.generator.inputs.ortho import pixel_size_for
from scanpaint.generator.orthophoto import OrthoTile, tiles_of
from scanpaint.progress import Notify, Progress
from scanpaint.raster.plan import Plan

_THICKNESS = 0.3
"""Metres under the top of a level surface within which a point still belongs to it."""
_CROWN_GAP = 3
"""Pixels. A photo shows a crown as closed, also where the scan has gaps up to this size in it."""
_WALL = 0.3
"""The horizontality and the roughness under which a point is on a wall, which no orthophoto shows."""
_MOST_DETAIL = 6
"""The most of the orthophoto's pixels that are read across one of the plan's, which bounds the memory."""
_SAMPLE_SIDE = 1024
"""Pixels a side of the overview from which the depth of 16-bit bands is judged."""


def colours_from_orthophoto(scene: Scene, path: Path, notify: Notify, progress: Progress) -> PointColours:
    """The orthophoto's colour, from any raster that GDAL reads. Points that it does not show are marked as grey."""
    colours = PointColours.black(scene)
    tiles = tiles_of(scene)
    with open_orthophoto(path) as file:
        reader = _Reader(file, scene, notify)
        for number, tile in enumerate(tiles):
            progress(f"Reading {path.name}", number / len(tiles))
            image = reader.read(tile)
            for points in _seen_from_above(scene, tile) if image.any() else ():
                place = (scene.points.T[:2, points] / tile.pixel - tile.first[:, None]) * reader.detail
                columns, rows = place.astype(int).clip(0, np.array(image.shape[1::-1])[:, None] - 1)
                rgb = colours.rgb[points] = image[rows, columns]
                colours.source[points] = rgb.any(axis=1) * ColourSource.PHOTO
        if not any(colours.source[chunk].any() for chunk in scene.chunks()):
            raise FormatError(f"it shows no point of {scene.name}. Check the coordinate system of both")
    return colours


@contextmanager
def open_orthophoto(path: Path) -> Iterator[Any]:
    """A real, georeferenced colour image, as rasterio's dataset."""
    with needing_extra("formats"):
        import rasterio

    with (
        error_context(path),
        warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning),
    ):
        path.stat()
        try:
            with rasterio.open(path) as file:
                if "scanpaint" in file.tags():
                    raise FormatError("scanpaint generated it, so its colour is not measured")
                if file.transform.is_identity:
                    raise FormatError("it is not georeferenced. Give a GeoTIFF, a VRT, or an image with a world file")
                if file.count < 3 or file.dtypes[0] not in ("uint8", "uint16"):
                    raise FormatError("it needs red, green and blue bands of 8 or 16 bits")
                yield file
        except rasterio.errors.RasterioError as error:
            raise ScanpaintError(f"{path}: it cannot be read as an orthophoto ({error.__cause__ or error})") from error


class _Reader:
    """Windows of an orthophoto, warped to a scene's local frame."""

    def __init__(self, file: Any, scene: Scene, notify: Notify) -> None:
        from rasterio.crs import CRS
        from rasterio.vrt import WarpedVRT

        self._file = file
        crs, self._origin, self._unit = scene.frame.as_map()
        if not (crs and file.crs):
            unnamed = scene.name if file.crs else Path(file.name).name
            notify(f"{unnamed}: it names no CRS, so the orthophoto is taken to be in the cloud's coordinates")
        anywhere = CRS.from_epsg(3857)  # GDAL warps only between named systems
        self._systems = (
            {"src_crs": file.crs, "crs": crs} if crs and file.crs else {"src_crs": anywhere, "crs": anywhere}
        )
        names = [band.name for band in file.colorinterp]
        is_named = {"red", "green", "blue"} <= set(names)
        self._bands = [names.index(name) + 1 for name in ("red", "green", "blue")] if is_named else [1, 2, 3]
        with WarpedVRT(file, **self._systems) as whole:
            self.detail = min(math.ceil(pixel_size_for(scene) / (whole.res[0] * self._unit)), _MOST_DETAIL)
            """The pixels that are read across one of a tile's."""
        self._shift = 0
        if file.dtypes[0] == "uint16":  # of which cameras fill 8, 12, 14 or all
            shape = 3, min(file.height, _SAMPLE_SIDE), min(file.width, _SAMPLE_SIDE)
            brightest = file.read(self._bands, out_shape=shape, masked=True).filled(0).max()
            self._shift = max(int(brightest).bit_length() - 8, 0)

    def read(self, tile: OrthoTile) -> np.ndarray:
        """(H, W, 3) uint8 with south at the top, which is black where the orthophoto has no data."""
        from rasterio import Affine
        from rasterio.enums import Resampling
        from rasterio.vrt import WarpedVRT

        width, height = ((tile.last + 1 - tile.first) * self.detail).tolist()
        side = tile.pixel / self._unit
        west, north = self._origin + np.array([tile.first[0], tile.last[1] + 1]) * side
        grid = {"width": width, "height": height}
        transform = Affine(side / self.detail, 0, west, 0, -side / self.detail, north)
        with WarpedVRT(
            self._file, **self._systems, **grid, transform=transform, resampling=Resampling.bilinear
        ) as view:
            bands = view.read(self._bands) * (view.dataset_mask() > 0)
        return np.moveaxis(np.minimum(bands >> self._shift, 255).astype(np.uint8), 0, 2)[::-1]


def _seen_from_above(scene: Scene, tile: OrthoTile) -> Iterator[np.ndarray]:
    """Batches of the tile's points that lie on top."""
    low, high = tile.first - _CROWN_GAP, tile.last + 1 + _CROWN_GAP
    plan = Plan(scene, np.array([[*low * tile.pixel, -np.inf], [*high * tile.pixel, np.inf]]), tile.pixel)
    top = ndimage.grey_closing(plan.samples.position[2].reshape(plan.index.shape), _CROWN_GAP)
    for points, pixels in points_in(scene, tile):
        columns, rows = pixels - low[:, None]
        is_on_top = scene.points[points, 2] > top[rows, columns] - _THICKNESS - tile.pixel  # a roof may slope
        yield points[is_on_top & (np.maximum(scene.horizontality[points], scene.roughness[points]) > _WALL)]
