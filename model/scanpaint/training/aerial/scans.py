"""Colourized airborne clouds as training data."""

from pathlib import Path

import numpy as np
import torch

from scanpaint.cloud.materials import PLANTS, Material
from scanpaint.cloud.overhead import mask_from_above
from scanpaint.datasets.index import CloudFiles
from scanpaint.generator.materials import MaterialNetwork, label_materials
from scanpaint.training.data.photo_normalisation import normalise_cloud_colours
from scanpaint.training.materials.scans import MATERIAL_SETS, StoredScan, stored_parts

_LIKE_A_CROWN = (*PLANTS, Material.GRASS, Material.SOIL)
"""The materials for which the colour of the crown overhead will do."""


def store_coloured(files: CloudFiles, network: MaterialNetwork, stem: Path) -> list[StoredScan]:
    """Stores a cloud with the materials that the network finds, and with the colours that can be believed.

    Such a cloud was coloured from an orthophoto, which shows neither walls nor the road under a crown.
    """
    scene = normalise_cloud_colours(files.read_coloured())
    assert scene.rgb is not None
    material = label_materials(scene, network, torch.device("cpu"))
    is_true = mask_from_above(scene) | np.isin(material, _LIKE_A_CROWN)
    return stored_parts(scene, stem, 1, label=MATERIAL_SETS[material], colour=scene.rgb * is_true[:, None])
