"""The local frame: the small metric coordinates that everything is computed in, and boxes in them."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pyproj import CRS, Transformer
from pyproj.crs import GeographicCRS, ProjectedCRS
from pyproj.crs.coordinate_operation import TransverseMercatorConversion

from scanpaint.cloud.reprojection import transformer_between

ANCHOR = 25.6
"""Metres between the places where an origin may lie. Any grid that divides it is fixed to the file's coordinates."""
_ANCHOR_DEGREES = 0.01
"""The same on the globe. Grids there turn with the origin, so tiles must share it: it is about a kilometre."""
_GEOCENTRIC = "+proj=cart +ellps=WGS84"
_EARTH_RADIUS = 6_371_000  # metres


class Axes(Enum):
    """What a file's x and y are."""

    PLANAR = auto()
    DEGREES = auto()
    EARTH_CENTRED = auto()


@dataclass(frozen=True, eq=False)
class LocalFrame:
    """A frame of metres from an origin near the cloud, z up. float32 would be half a metre off at UTM size."""

    origin: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """A point in file coordinates, which are turned upright where the options give another up axis."""
    metres_per_unit: tuple[float, float, float] = (1.0, 1.0, 1.0)
    """The length of a unit along each axis. For degrees, only z's is used."""
    crs: CRS | None = None
    axes: Axes = Axes.PLANAR
    """The kind of file coordinates. Unless they are planar, local x and y are east and north at the origin."""
    middle: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """The cloud's median, in local metres. The origin itself may be in the air, or beside the cloud."""

    def centred_on(self, xyz: np.ndarray) -> Self:
        """The frame at the median, which is the same in any order, and which a stray point does not draw away."""
        x, y, z = (float(np.partition(values, len(xyz) // 2)[len(xyz) // 2]) for values in xyz.T)
        return replace(self, origin=(x, y, z))

    def anchored(self) -> Self:
        """The frame at the nearest origin that other tiles and crops of the survey could have too."""
        steps = ANCHOR / np.array(self.metres_per_unit)
        if self.axes != Axes.PLANAR:
            steps[:2] = _ANCHOR_DEGREES
        globe = Transformer.from_pipeline(_GEOCENTRIC) if self.axes == Axes.EARTH_CENTRED else None
        place = globe.transform(*self.origin, direction="INVERSE") if globe else self.origin
        x, y, z = (np.rint(place / steps) * steps + 0.0).tolist()  # adding 0 turns -0 into 0
        frame = replace(self, origin=globe.transform(x, y, z) if globe else (x, y, z))
        return replace(frame, middle=tuple(frame.to_local(self.origin).tolist()))

    @property
    def anchor(self) -> np.ndarray:
        """The origin in steps of ANCHOR. Adding it makes a place's number on a grid the same in every tile."""
        return np.rint(np.multiply(self.origin, self.metres_per_unit) / ANCHOR).astype(np.int64)

    @property
    def anchor_metres(self) -> np.ndarray:
        return self.anchor * ANCHOR

    def to_local(self, xyz: ArrayLike) -> np.ndarray:
        """(..., 3) file coordinates to float64 local metres."""
        xyz = np.asarray(xyz, np.float64)
        if self.axes == Axes.PLANAR:
            return (xyz - self.origin) * self.metres_per_unit
        return np.stack(self._to_level.transform(*np.moveaxis(xyz, -1, 0)), axis=-1)

    def to_file(self, local: ArrayLike) -> np.ndarray:
        local = np.asarray(local, np.float64)
        if self.axes == Axes.PLANAR:
            return local / self.metres_per_unit + self.origin
        x, y, z = np.moveaxis(local, -1, 0)
        return np.stack(self._to_level.transform(x, y, z, direction="INVERSE"), axis=-1)

    def plan_box(self, corners: np.ndarray) -> np.ndarray:
        """(2, 2): the lowest and highest local x and y of the box between two corners in file coordinates."""
        xy = self.to_local(list(product(*corners.T)))[:, :2]
        return np.array([xy.min(axis=0), xy.max(axis=0)])

    def as_map(self) -> tuple[CRS | None, np.ndarray, float]:
        """A flat system whose axes are local x and y, the origin's place in it, and the metres in its unit."""
        if self.axes == Axes.PLANAR:
            return self.crs and self.crs.to_2d(), np.array(self.origin[:2]), self.metres_per_unit[0]
        globe = GeographicCRS(datum=self.crs.to_2d().datum) if self.crs else GeographicCRS()
        longitude, latitude, _ = self.origin
        scale = 1.0
        if self.axes == Axes.EARTH_CENTRED:
            longitude, latitude, height = Transformer.from_pipeline(f"+inv {_GEOCENTRIC}").transform(*self.origin)
            scale += height / _EARTH_RADIUS  # local metres are measured at the origin's height
        projection = TransverseMercatorConversion(latitude, longitude, scale_factor_natural_origin=scale)
        return ProjectedCRS(projection, geodetic_crs=globe), np.zeros(2), 1.0

    @cached_property
    def is_southern(self) -> bool:
        if self.axes != Axes.PLANAR:
            return self.origin[1 if self.axes == Axes.DEGREES else 2] < 0
        if self.crs is None or not self.crs.is_projected:
            return False
        _, latitude = transformer_between(self.crs, self.crs.geodetic_crs).transform(*self.origin[:2])
        return latitude < 0

    @cached_property
    def _to_level(self) -> Transformer:
        x, y, z = self.origin
        if self.axes == Axes.EARTH_CENTRED:
            return Transformer.from_pipeline(f"+proj=topocentric +ellps=WGS84 +X_0={x} +Y_0={y} +Z_0={z}")
        up = self.metres_per_unit[2]
        return Transformer.from_pipeline(
            "+proj=pipeline +step +proj=unitconvert +xy_in=deg +xy_out=rad "
            f"+step +proj=tmerc +ellps=WGS84 +lon_0={x} +lat_0={y} +step +proj=affine +s33={up} +zoff={-z * up}"
        )


@dataclass(frozen=True, eq=False)
class LocalBox:
    """A box along the local axes, so it is level whatever the file's are: earth-centred axes point nowhere useful."""

    corners: np.ndarray
    """(2, 3): the lowest and the highest corner, in local metres."""

    @classmethod
    def between(cls, corners: ArrayLike) -> Self:
        """The box with these two opposite corners, in local metres."""
        # Rounded as a cloud's points are, so that a point on a side is inside.
        with np.errstate(over="ignore"):
            return cls(np.sort(np.asarray(corners, np.float32), axis=0))

    @classmethod
    def of(cls, box: ArrayLike, frame: LocalFrame) -> Self:
        """The box with these two opposite corners, in file coordinates."""
        return cls.between(frame.to_local(box))

    def contains(self, points: np.ndarray) -> np.ndarray:
        """A mask of the (N, 3) local points that are inside or on a side."""
        low, high = self.corners
        return ((points >= low) & (points <= high)).all(axis=1)
