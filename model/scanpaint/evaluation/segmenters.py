"""Semantic segmenters for the IoU scores. They must never be part of a training loss."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from scanpaint.cloud.materials import Material
from scanpaint.datasets.index import PhotoFrame, PhotoView, by_cloud, views_of
from scanpaint.datasets.labels import UNLABELLED, point_materials
from scanpaint.evaluation.likeness import DINO, PatchFeatures
from scanpaint.pretrained.hub import downloading
from scanpaint.progress import Progress

PROBE_CLASSES = {
    "road": (Material.ROAD, Material.MARKING),
    "pavement": (Material.PAVEMENT,),
    "terrain": (Material.GRASS,),
    "building": (Material.WALL,),
    "vegetation": (Material.FOLIAGE, Material.WOOD),
    "car": (Material.VEHICLE,),
    "other": (Material.FURNITURE, Material.SIGN, Material.PERSON),
}
_MAX_PHOTOS = 60  # to fit the probe to


class HubSegmenter:
    """Any model that transformers' image-segmentation pipeline can run, by its name or folder."""

    def __init__(self, name: str, device: torch.device) -> None:
        with downloading(name):
            from transformers import pipeline

            self._pipeline = pipeline("image-segmentation", name, device=device, use_safetensors=True)
        self.name = name
        names = self._pipeline.model.config.id2label or {}
        self.classes = tuple(dict.fromkeys(["unlabelled", *names.values()]))

    def __call__(self, image: np.ndarray, _: Tensor) -> np.ndarray:
        labels = np.zeros(image.shape[:2], np.int64)
        for segment in self._pipeline(Image.fromarray(image)):
            labels[np.asarray(segment["mask"]) > 0] = self.classes.index(segment["label"])
        return labels


class ProbeSegmenter:
    """A linear probe on DINOv2, fitted to real photos with their clouds' labels projected into them."""

    name = f"a linear probe on {DINO}"
    classes = tuple(PROBE_CLASSES)

    def __init__(
        self, frames: Sequence[PhotoFrame], dino: PatchFeatures, device: torch.device, progress: Progress
    ) -> None:
        self._dino = dino
        chosen = frames[:: -(-len(frames) // _MAX_PHOTOS)]
        patches = [self._labelled_patches(view) for view in views_of(chosen, device, "Fitting the segmenter", progress)]
        features, shares = (torch.cat(part) for part in zip(*patches, strict=True))
        self._probe = _logistic_regression(features, shares)

    def __call__(self, image: np.ndarray, features: Tensor) -> np.ndarray:
        with torch.no_grad():
            logits = self._probe(features).permute(2, 0, 1)
        return F.interpolate(logits[None], image.shape[:2], mode="bilinear")[0].argmax(0).numpy()

    def _labelled_patches(self, view: PhotoView) -> tuple[Tensor, Tensor]:
        """The features of the patches that have labelled points, and each class's share of those."""
        features = self._dino(view.photo)
        index = view.raster.filled.index
        materials = np.where(index >= 0, point_materials(view.raster.scene)[index], UNLABELLED)
        masks = torch.from_numpy(np.stack([np.isin(materials, members) for members in PROBE_CLASSES.values()]))
        shares = F.adaptive_avg_pool2d(masks.float(), (len(features), features.shape[1])).permute(1, 2, 0)
        is_labelled = shares.sum(2) > 0
        return features[is_labelled], F.normalize(shares[is_labelled], 1)


Segmenter = HubSegmenter | ProbeSegmenter
"""A function from an image and its `PatchFeatures` to H×W indices into its `classes`."""


def labelled_frames(frames: Sequence[PhotoFrame], progress: Progress) -> list[PhotoFrame]:
    """The frames whose cloud tells at least two of the probe's classes apart."""
    groups = by_cloud(frames)
    found = []
    for number, (files, group) in enumerate(groups.items()):
        progress("Looking for labels", number / len(groups))
        if len(set(np.unique(point_materials(files.read())).tolist()) - {UNLABELLED}) > 1:
            found += group
    return found


def _logistic_regression(features: Tensor, shares: Tensor) -> torch.nn.Linear:
    probe = torch.nn.Linear(features.shape[1], shares.shape[1])
    for parameter in probe.parameters():
        torch.nn.init.zeros_(parameter)
    optimizer = torch.optim.LBFGS(probe.parameters(), max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        value = F.cross_entropy(probe(features), shares) + 0.01 * probe.weight.square().sum()
        value.backward()
        return value

    optimizer.step(loss)
    return probe
