"""Images with known materials, to fit the probe to: simulated streets, and photos of labelled scans."""

import io
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter

from scanpaint.camera import Camera, Lens
from scanpaint.camera.photos import read_photo
from scanpaint.camera.poses.read import read_poses
from scanpaint.cloud.materials import CROWNS, GROUND, Material
from scanpaint.datasets.labels import UNLABELLED, read_dimension
from scanpaint.errors import ScanpaintError
from scanpaint.io.clouds.read import read_cloud
from scanpaint.raster import rasterize
from scanpaint.simulator.rendering import photograph
from scanpaint.simulator.streets import random_street

_SIZE = 432, 288
_SHADE = np.array([1, 0.95, 0.82])  # what a shadow takes of each colour: it is lit by the blue sky
_STRAW = np.array([0.66, 0.58, 0.42])  # the colour of dry grass, which is all that many verges have


class LabelledImage(NamedTuple):
    pixels: np.ndarray
    """H×W×3 uint8."""
    materials: np.ndarray
    """H×W uint8, or UNLABELLED."""


def fractal_noise(rng: np.random.Generator, shape: tuple[int, ...], cells: tuple[int, int], octaves: int) -> np.ndarray:
    """An H×W image of about unit variance, whose coarsest octave has this many rows and columns."""
    total = np.zeros(shape[:2], np.float32)
    for octave in range(octaves):
        grid = Image.fromarray(rng.standard_normal((cells[0] << octave, cells[1] << octave), np.float32))
        total += 0.6**octave * np.asarray(grid.resize((shape[1], shape[0]), Image.Resampling.BICUBIC))
    return total


def simulated_image(rng: np.random.Generator) -> LabelledImage:
    """A random street, looking along it or at its side."""
    street = random_street(rng)
    width, height = _SIZE
    focal = math.exp(rng.uniform(math.log(190), math.log(520)))
    lens = Lens(width, height, focal, focal, width / 2, height * rng.uniform(0.45, 0.72))
    is_sideways = rng.random() < 0.45
    along = rng.uniform(15, 60) if is_sideways else rng.uniform(0, 15)
    across = rng.uniform(-1, 1) * (street.layout.half_width - 2.4) + street.layout.curve * along**2
    yaw = (rng.choice([0, 180]) if is_sideways else 90) + rng.normal(0, 15)
    camera = Camera.from_angles("", (along, across, rng.uniform(2, 2.6)), rng.normal(0, 1.5), 0, yaw, lens)
    pixels, materials = photograph(street, camera)
    return LabelledImage(_as_photographed(_weathered(pixels / np.float32(255), materials, rng), rng), materials)


def _weathered(image: np.ndarray, materials: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The image with what real streets have and the simulator leaves out: clouds, shadows, dry grass and texture."""

    def noise(rows: int, columns: int, octaves: int) -> np.ndarray:
        return fractal_noise(rng, image.shape, (rows, columns), octaves)[..., None]

    def mask(*members: Material) -> np.ndarray:
        return np.isin(materials, members)[..., None]

    cloud = (rng.uniform(0.3, 2) * (noise(5, 4, 5) + rng.normal(-0.3, 0.8))).clip(0, 1) * mask(Material.SKY)
    image = image + cloud * (rng.uniform(0.75, 1) + 0.06 * noise(8, 6, 4) - image)
    dry = (0.5 * noise(16, 5, 4) + rng.uniform(-0.4, 1)).clip(0, 1) * mask(Material.GRASS)
    image += dry * (rng.uniform(0.6, 1.1) * _STRAW - image)
    image *= np.exp(mask(*CROWNS) * (rng.normal([0, -0.06, 0], 0.07) + rng.uniform(-0.5, 0.1) + 0.15 * noise(8, 12, 3)))
    image *= np.exp(mask(Material.ROAD) * (rng.normal(0, 0.25) + rng.normal(0, 0.03, 3)))
    image *= 1 + noise(72, 108, 3) * (0.02 + rng.uniform(0.08, 0.25) * mask(*CROWNS) + 0.09 * mask(Material.GRASS))
    shadow = (4 * (noise(14, 3, 5) + 0.6 * noise(90, 30, 1) + rng.normal(-0.5, 1.2))).clip(0, 1) * mask(*GROUND)
    shadow += mask(Material.WALL, Material.FURNITURE) * (noise(2, 3, 2) + rng.normal(-0.3, 0.6)).clip(0, 1)
    image *= 1 - rng.uniform(0.45, 0.8) * _SHADE * shadow
    image *= 1 - 0.9 * mask(*CROWNS) * (noise(3, 4, 3) + rng.normal(-0.8, 0.6)).clip(0, 1)
    return image * np.where(mask(Material.SKY), 1, np.exp(rng.uniform(-0.45, 0.1) + 0.15 * noise(2, 4, 2)))


def _as_photographed(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The image with a camera's colour cast, tone curve, blur and compression."""
    grey = image.mean(2, keepdims=True)
    image = (grey + rng.uniform(0.6, 1.2) * (image - grey)) * np.exp(rng.normal(0.05, 0.03, 3))
    photo = Image.fromarray((255 * image.clip(0, 1) ** rng.uniform(0.8, 1.4)).astype(np.uint8))
    photo.filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 0.8))).save(file := io.BytesIO(), "JPEG", quality=85)
    return np.array(Image.open(file))


def photos_of_scan(poses: Path, scan: Path) -> Iterator[LabelledImage]:
    """The training photos in a pose file, labelled with the materials that the scan has in `user_data`."""
    cloud = read_cloud(scan)
    codes = read_dimension(cloud, "user_data")
    if codes is None or not codes.any():
        raise ScanpaintError(f"{scan}: it has no materials in its dimension user_data")
    codes = np.where((codes == Material.UNKNOWN) | (codes > max(Material)), UNLABELLED, codes)
    for camera in read_poses(poses):
        if camera.split == "train":
            index = rasterize(cloud, camera, "cpu").index
            photo = Image.fromarray(read_photo(camera)).resize(index.shape[::-1])
            yield LabelledImage(np.array(photo), np.where(index >= 0, codes[index], UNLABELLED).astype(np.uint8))
