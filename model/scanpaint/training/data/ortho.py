"""Views from straight above, of colourized clouds and simulated streets, and the examples cut from them."""

import math

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from scanpaint.cloud import Cloud
from scanpaint.cloud.materials import Material
from scanpaint.cloud.scene import prepare_scene
from scanpaint.datasets.images import to_tensor
from scanpaint.datasets.index import CloudFiles
from scanpaint.datasets.labels import UNLABELLED
from scanpaint.generator.inputs.ortho import FINEST, OrthoInput, pixel_size_for
from scanpaint.months import LATE_SUMMER
from scanpaint.raster.filters import box_blur, pull_push
from scanpaint.simulator import scanners, streets
from scanpaint.simulator.rendering import gamma_encode
from scanpaint.training.data.examples import Example, random_noise, random_response
from scanpaint.training.data.photo_normalisation import normalise_cloud_colours
from scanpaint.training.data.random_edits import EditCanvas, paint_foliage, paint_roads
from scanpaint.training.data.real import WeightedViews
from scanpaint.training.data.views import TrainingView, ViewKind

_GROUND_ONLY_CHANCE = 0.15  # of drawing a crop with its crowns left out
_GROUND_HEIGHT = 0.3  # metres; below this, a pixel can be paved or painted
_STREET_PIXEL = 0.08  # metres; random edits are as many pixels wide as they would be at this scale


def coloured_ortho_views(files: CloudFiles) -> WeightedViews:
    """One view, weighted by the root of its size: a small cloud still brings another scanner and landscape."""
    cloud = normalise_cloud_colours(files.read_coloured())
    return [(TrainingView(ViewKind.COLOURED, cloud, None, LATE_SUMMER), math.sqrt(len(cloud)))]


def simulated_ortho_view(rng: np.random.Generator) -> TrainingView:
    street = streets.random_street(rng)
    pulses = scanners.airborne(rng, math.exp(rng.uniform(math.log(7), math.log(50))))
    receiver = scanners.Receiver.random(rng)._replace(on_plants=rng.uniform(0.25, 1.3), on_paving=rng.uniform(0.5, 1.4))
    scan = scanners.scan(rng, street, pulses, receiver)
    xyz = Rotation.from_euler("z", rng.uniform(0, math.tau)).apply(scan.xyz)
    cloud = prepare_scene(
        Cloud.from_points(xyz, scan.intensity, rgb=gamma_encode(1.15 * scan.albedo)), fit_planes=False
    )
    return TrainingView(ViewKind.SIMULATED, cloud, None, LATE_SUMMER, point_materials=scan.material[cloud.order])


def ortho_example(view: TrainingView, size: tuple[int, int], rng: np.random.Generator) -> Example:
    """A random crop at a random scale, turned by a multiple of 90°. `size` is height and width."""
    cloud = view.scene
    side = max(size)
    assert cloud.rgb is not None
    pixel = max(pixel_size_for(cloud) * math.exp(rng.uniform(-0.6, 0.5)), 0.8 * FINEST)
    corners = cloud.bounds[:, :2] / pixel
    inset = np.minimum(0.4 * side, np.diff(corners, axis=0)[0] / 2)
    middle = (cloud.points[rng.integers(len(cloud)), :2] / pixel).clip(corners[0] + inset, corners[1] - inset)
    low = np.floor(middle).astype(int) - side // 2
    inputs = OrthoInput(cloud, pixel, low, low + side, ground_only=rng.random() < _GROUND_ONLY_CHANCE)
    samples = inputs.samples
    index = inputs.plan.index
    photo = pull_push(to_tensor(cloud.rgb[index]), inputs.hit)
    noise = random_noise((side, side), rng)
    height = inputs.image(samples.height)
    if view.point_materials is None:
        materials = _guessed_materials(photo, height, inputs.curvature)
    else:
        materials = torch.from_numpy(view.point_materials[index]).long()
        photo = _lit(photo, inputs.geometry, noise[0] * (materials == Material.FOLIAGE))
    photo = _jitter_colours(photo, materials == Material.ROOF, rng)
    position = torch.from_numpy(samples.position).view(3, side, side)
    valid = torch.from_numpy(inputs.plan.valid)
    offsets = (position - position.mean((1, 2), keepdim=True)) * (_STREET_PIXEL / pixel)
    reflectance = random_response(rng, spread=2.5)(inputs.image(samples.reflectance))
    ground = (height < _GROUND_HEIGHT) & (valid > 0)
    canvas = EditCanvas(offsets, ground, valid, inputs.curvature, reflectance, photo, materials)
    paint_roads(canvas, rng)
    paint_foliage(canvas, rng)
    turns = int(rng.integers(4))  # the channels of light and shade turn along, so they stay true
    images = (image.rot90(turns, (1, 2))[:, : size[0], : size[1]] for image in canvas.images(inputs.geometry, noise))
    return Example(*images, *map(torch.tensor, (view.month, view.kind)))


def _jitter_colours(photo: Tensor, is_roof: Tensor, rng: np.random.Generator) -> Tensor:
    """The photo with roofs moved to a random grey and less saturation, against overfitting to a few towns."""
    photo = photo.lerp(torch.tensor(rng.uniform(0.35, 0.7), dtype=torch.float32), 0.45 * box_blur(is_roof.float(), 1))
    return photo.mean(0).lerp(photo, rng.uniform(0.75, 1))


def _lit(albedo: Tensor, geometry: Tensor, leaves: Tensor) -> Tensor:
    shade, sunward = (OrthoInput.channel(geometry, name)[0] for name in ("shade", "sunward"))
    return albedo * (1 - 0.18 * box_blur(shade, 1)) * (1 + 0.1 * box_blur(sunward, 1)) * (1 + 0.08 * leaves)


def _guessed_materials(photo: Tensor, height: Tensor, roughness: Tensor) -> Tensor:
    """Labels by rule, where colour and shape agree. They steer only the seasons and the random edits."""
    red, green, blue = box_blur(photo, 1)
    brightness = (red + green + blue) / 3
    standing = box_blur((height > 1.2).float(), 2)
    greenness = (green - (0.6 * red + 0.4 * blue)) / (brightness + 0.05)
    is_green = greenness > 0.1
    is_grey = (greenness < 0.04) & (brightness > 0.25)
    materials = torch.full(height.shape, UNLABELLED)
    materials[(standing < 0.05) & is_green] = Material.GRASS
    materials[(height < _GROUND_HEIGHT) & (standing < 0.5) & is_grey] = Material.ROAD
    materials[(standing > 0.15) & (roughness > 0.05) & is_green] = Material.FOLIAGE
    is_roof = (height > 2) & (roughness < 0.05) & ~is_green
    materials[box_blur(is_roof.float(), 3) > 0.1] = Material.WALL  # a roof's edge is rough, and no crown
    materials[is_roof] = Material.ROOF
    return materials
