"""A network's inputs: boxes drawn as conditioning images, and random crops with augmentation."""

import colorsys
import math

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageDraw
from torch import Tensor

from scanpaint.datasets.images import to_tensor
from scanpaint.image_translation.boxes import Boxes, LabelledImage
from scanpaint.image_translation.cloud_maps import MapImage
from scanpaint.image_translation.dataset_files import read_image
from scanpaint.image_translation.networks import Pix2Pix
from scanpaint.image_translation.objectives import ImagePair
from scanpaint.image_translation.translator import Modality, TranslatorCard, TranslatorPreset
from scanpaint.raster.filters import box_blur

Crop = tuple[slice, slice]
_CROP_SIDES = {TranslatorPreset.PIX2PIX: Pix2Pix.stride, TranslatorPreset.PRETRAINED: 160}  # pixels
_CLASS_SCALES, _HEIGHT_SCALES = (0.7, 2.2), (0.87, 1.15)  # of a crop: heights depend on the scale, and classes do not


def draw_boxes(boxes: Boxes, size: tuple[int, int], class_count: int) -> Tensor:
    """A (3, H, W) image of each box in the colour of its class, on black, with small ones on top."""
    canvas = Image.new("RGB", size)
    for index in np.argsort(-np.ptp(boxes.corners, axis=1).prod(1)):
        label = boxes.classes[index]
        colour = tuple(round(255 * part) for part in colorsys.hsv_to_rgb(label / class_count, 1 - 0.5 * (label % 2), 1))
        rim = tuple(part // 2 for part in colour)  # which keeps touching boxes apart
        ImageDraw.Draw(canvas).polygon((boxes.corners[index] - 0.5).ravel().tolist(), colour, rim)
    return to_tensor(np.asarray(canvas))


def box_mask(drawn_boxes: Tensor) -> Tensor:
    return (drawn_boxes.amax(0, keepdim=True) > 0.2).float()


def edge_map(image: Tensor) -> Tensor:
    """A (1, H, W) high-pass of the image: its fine contrast, without colour or brightness."""
    grey = image.mean(0, keepdim=True)
    return ((grey - box_blur(grey, 8)) * 2).clamp(-0.5, 0.5)


def inpainting_input(drawn_boxes: Tensor, image: Tensor, edges: Tensor) -> Tensor:
    """The (7, H, W) input of objects-to-rgb: the image around the boxes, the boxes, and the edges within them."""
    inside = box_mask(drawn_boxes)
    return torch.cat([image.lerp(torch.tensor(0.5), inside), drawn_boxes, edges * inside + 0.5])


def box_example(labelled: LabelledImage, card: TranslatorCard, rng: np.random.Generator) -> ImagePair:
    """A random crop around one of the image's boxes."""
    side = _CROP_SIDES[card.preset]
    orientation = int(rng.integers(8))
    classes, corners = labelled.boxes
    centre = corners[rng.integers(len(corners))].mean(0) + rng.uniform(-0.4, 0.4, 2) * side
    left, top = (centre - side / 2).clip(0, np.subtract(labelled.size, side).clip(0)).astype(int)
    crop = slice(top, top + side), slice(left, left + side)
    image = to_tensor(read_image(labelled.path)[crop])
    drawn = draw_boxes(Boxes(classes, corners - (left, top)), (image.shape[2], image.shape[1]), len(card.names))
    if card.task.modality == Modality.BOXES:
        pair = drawn, image, torch.ones_like(image[:1])
    else:
        pair = inpainting_input(drawn, image, edge_map(image)), image, box_mask(drawn)
    return ImagePair(*(resize_and_orient(tensor, crop, side, orientation) for tensor in pair))


def map_example(sample: MapImage, card: TranslatorCard, rng: np.random.Generator) -> ImagePair:
    """A random crop of an image and its map."""
    side = _CROP_SIDES[card.preset]
    orientation = int(rng.integers(8))
    crop = random_crop(sample.values.shape, side, _CLASS_SCALES if card.legend else _HEIGHT_SCALES, rng)
    valid = torch.from_numpy(card.encoding.is_valid(sample.values[crop]))[None].float()
    tensors = to_tensor(sample.image[crop]), card.encoding.encode(sample.values[crop]), valid
    image, encoded, valid = (resize_and_orient(tensor, crop, side, orientation) for tensor in tensors)
    source, target = (encoded, image) if card.task.to_rgb else (colour_jitter(image, rng), encoded)
    return ImagePair(source, target, valid)


def random_crop(shape: tuple[int, ...], side: int, scales: tuple[float, float], rng: np.random.Generator) -> Crop:
    """A square of `side` pixels, times a scale in this range. It may overhang an image that is smaller."""
    size = round(side * math.exp(rng.uniform(*np.log(scales))))
    # Clipping gives the image's borders their share of crops.
    top, left = (round(np.clip(rng.uniform(-0.1, 1.1), 0, 1) * max(length - size, 0)) for length in shape[:2])
    return slice(top, top + size), slice(left, left + size)


def resize_and_orient(cropped: Tensor, crop: Crop, side: int, orientation: int) -> Tensor:
    """A crop, padded where it overhangs, at `side` pixels and in one of a square's eight flips and rotations."""
    size = crop[0].stop - crop[0].start
    padded = F.pad(cropped, (0, size - cropped.shape[2], 0, size - cropped.shape[1]))
    resized = F.interpolate(padded[None], (side, side), mode="bilinear", antialias=True)[0]
    return (resized.flip(2) if orientation >= 4 else resized).rot90(orientation % 4, (1, 2))


def colour_jitter(image: Tensor, rng: np.random.Generator) -> Tensor:
    """The image with random saturation, gamma, exposure, colour cast and haze."""
    gain, haze = (torch.tensor(values, dtype=torch.float32)[:, None, None] for values in rng.normal(0, 0.04, (2, 3)))
    image = image.mean(0).lerp(image, math.exp(rng.normal(0, 0.25))).clamp(min=0) ** math.exp(rng.normal(0, 0.2))
    return (image * (gain + rng.normal(0, 0.1)).exp()).lerp(0.75 + haze, 0.35 * rng.random() ** 3).clamp(0, 1)
