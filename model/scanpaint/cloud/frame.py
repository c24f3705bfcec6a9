"""Between a file's coordinates and the small metric ones that everything is computed in."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from pyproj import CRS, Transformer


@dataclass(frozen=True)
class LocalFrame:
    """Metres from an origin inside the cloud, z up. float32 holds these; it is half a metre off at UTM size."""

    origin: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """In the file's coordinates."""
    metres_per_unit: tuple[float, float, float] = (1.0, 1.0, 1.0)
    crs: CRS | None = None

    def centred_on(self, xyz: np.ndarray) -> LocalFrame:
        """The median, unlike the middle of the bounds, is not drawn away by a stray point at (0, 0, 0)."""
        x, y, z = np.median(xyz[:: len(xyz) // 10_000 + 1], axis=0).tolist()
        return replace(self, origin=(x, y, z))

    def to_local(self, xyz: ArrayLike) -> np.ndarray:
        """(..., 3) file coordinates to float64 local metres."""
        return (np.asarray(xyz, np.float64) - self.origin) * self.metres_per_unit

    def to_file(self, local: ArrayLike) -> np.ndarray:
        return np.asarray(local, np.float64) / self.metres_per_unit + self.origin

    @cached_property
    def is_southern(self) -> bool:
        if self.crs is None or not (self.crs.is_projected or self.crs.is_geographic):
            return False
        _, latitude = Transformer.from_crs(self.crs, self.crs.geodetic_crs, always_xy=True).transform(*self.origin[:2])
        return latitude < 0
