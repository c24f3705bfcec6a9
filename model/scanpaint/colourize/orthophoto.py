"""Colour from a real orthophoto, for the points that are seen from straight above."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from scanpaint.cloud.colours import ColourSource, PointColours
from scanpaint.cloud.overhead import OrthoTile, pixel_size_for, seen_from_above, tiles_of
from scanpaint.cloud.scene import Scene
from scanpaint.errors import FormatError, ScanpaintError, error_context, needing_extra
from scanpaint.progress import Notify, Progress
from scanpaint.runtime.kernels import kernel
from scanpaint.runtime.threads import THREADS, parallel_map

_PHOTO = ColourSource.PHOTO.value
_MOST_DETAIL = 6
"""The most of the orthophoto's pixels that are read across one of the plan's, which bounds the memory."""
_SAMPLE_SIDE = 1024
"""Pixels a side of the overview from which the depth of 16-bit bands is judged."""


def colours_from_orthophoto(
    scene: Scene, path: Path, colours: PointColours, notify: Notify, progress: Progress
) -> None:
    """Gives the points that it shows the colour of an orthophoto, in place. It is any raster that GDAL reads."""

    def colour(tile_and_image: tuple[OrthoTile, np.ndarray]) -> int:
        tile, image = tile_and_image
        place = np.float32(tile.pixel / reader.detail), tile.first * reader.detail
        batches = seen_from_above(scene, tile) if image.any() else ()
        return sum(_sample(image, *place, scene.points.T, points, colours.rgb, colours.source) for points in batches)

    tiles = tiles_of(scene)
    coloured = 0
    with open_orthophoto(path) as file:
        reader = _Reader(file, scene, notify)
        for number, count in enumerate(parallel_map(colour, ((tile, reader.read(tile)) for tile in tiles))):
            progress(f"Reading {path.name}", number / len(tiles))
            coloured += count
        if not coloured:
            raise FormatError(f"it shows no point of {scene.name}. Check the coordinate system of both")


@kernel
def _sample(
    image: np.ndarray,
    pixel: float,
    corner: np.ndarray,
    points: np.ndarray,
    chosen: np.ndarray,
    rgb: np.ndarray,
    source: np.ndarray,
) -> int:
    """Colours the chosen points by their pixels, unless those are black, and counts them."""
    count = 0
    for n in chosen:
        column = min(max(math.floor(points[0, n] / pixel) - corner[0], 0), image.shape[1] - 1)
        row = min(max(math.floor(points[1, n] / pixel) - corner[1], 0), image.shape[0] - 1)
        if image[row, column, 0] | image[row, column, 1] | image[row, column, 2]:
            for channel in range(3):
                rgb[n, channel] = image[row, column, channel]
            source[n] = _PHOTO
            count += 1
    return count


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
        warp = {"resampling": Resampling.bilinear, "num_threads": THREADS}
        with WarpedVRT(self._file, **self._systems, **grid, transform=transform, **warp) as view:
            bands = view.read(self._bands) * (view.dataset_mask() > 0)
        return np.moveaxis(np.minimum(bands >> self._shift, 255), 0, 2)[::-1].astype(np.uint8, "C")
