"""The colours that patches of airborne points should get, with and without random edits."""

import numpy as np

from scanpaint.cloud.materials import CROWNS, GROUND, Material
from scanpaint.cloud.reflectance import NEUTRAL
from scanpaint.training.data.random_edits import PAINT_BRIGHTNESS
from scanpaint.training.data.random_hints import TYPICAL, random_colour, random_material

_TYPICAL = np.array([TYPICAL.get(one, TYPICAL[Material.ROAD])[0] for one in Material], np.float32)
_DETAIL = 0.5
"""The exponent with which a point's reflectance, relative to its patch's, adds to its brightness.

An orthophoto is blurred and misregistered beside the scan, so regression to it alone would lose that detail.
"""
_RELIEF = 0.75  # the exponent on a surface's light and shade under a new colour
_EDITED_SHARE = 0.3  # of patches
_WHITENING = 0.6, 0.9  # the painted reflectance from which the ground brightens, and at which it is white
_GRAIN = 0.06  # the gain of the noise on paint


class Patches:
    """Patches of points, as (patches, points) arrays: what the point decoder is told, and the colour to give."""

    def __init__(self, records: np.ndarray, material: np.ndarray, reflectance: np.ndarray, noise: np.ndarray) -> None:
        """`records` are the scan's own, and `reflectance` is what the network is shown."""
        self.material = material.astype(np.int64)
        self.reflectance = reflectance
        self.painted, self.hinted = np.zeros((2, *material.shape), np.float32)
        self.hint = np.zeros((*material.shape, 3), np.float32)
        self.is_measured: np.ndarray = records["colour"].max(axis=-1) > 0
        self._noise = noise
        is_alike = material[:, :, None] == material[:, None]
        level = records["reflectance"] + 0.05
        relative = (level * is_alike.sum(axis=2) / (is_alike * level[:, None]).sum(axis=2)).clip(0.4, 2.5)
        colour = np.where(self.is_measured[..., None], records["colour"] / np.float32(255), _TYPICAL[material])
        self.target = (colour * relative[..., None] ** _DETAIL).clip(0, 1).astype(np.float32)

    def edit_at_random(self, rng: np.random.Generator) -> None:
        """Gives one material in some patches a colour, another material or another reflectance."""
        for patch in np.flatnonzero(rng.random(len(self.material)) < _EDITED_SHARE).tolist():
            material = Material(rng.choice(self.material[patch]))
            where = patch, np.flatnonzero(self.material[patch] == material)
            broad = self.target[where].mean(axis=0)
            grey = self.target[where].mean(axis=1) + 0.03
            light = ((grey / np.median(grey)) ** _RELIEF).clip(max=1.5)[:, None]
            self.is_measured[where] = False
            if is_painted := material not in CROWNS and rng.random() < 0.4:
                light = 1 + _GRAIN * self._noise[where][:, None]
                self.target[where] = light * self._painted(where, material, rng)
            if rng.random() < (0.2 if is_painted else 0.35):
                self.material[where] = other = random_material(material, rng)
                self.target[where] = light * (self._paint_on(where, other) if is_painted else _TYPICAL[other])
            elif not is_painted or rng.random() < 0.3:
                self.hint[where] = colour = broad if rng.random() < 0.3 else random_colour(rng).numpy()
                self.hinted[where] = strength = rng.choice([1, 1, rng.uniform(0.3, 1)])
                self.target[where] += strength * (light * colour - self.target[where])

    def fields(self) -> dict[str, np.ndarray]:
        """The arrays by their names in a batch, with a row for each point."""
        arrays = {name: values for name, values in vars(self).items() if not name.startswith("_")}
        return {name: values.reshape(-1, *values.shape[2:]) for name, values in arrays.items()}

    def _painted(self, where: tuple[int, np.ndarray], material: Material, rng: np.random.Generator) -> np.ndarray:
        self.reflectance[where] = rng.choice([1, 1, NEUTRAL, rng.random(), rng.uniform(0.1, 0.4)])
        self.painted[where] = 1
        return self._paint_on(where, material)

    def _paint_on(self, where: tuple[int, np.ndarray], material: Material) -> np.ndarray:
        """The colour of a material with the reflectance that was painted there."""
        reflectance = self.reflectance[where][0]
        colour = _TYPICAL[material] * np.interp(reflectance, [0, 0.25, NEUTRAL, 1], [0.6, 0.95, 1, 1.3])
        return colour + (PAINT_BRIGHTNESS - colour) * np.interp(reflectance, _WHITENING, [0, material in GROUND])
