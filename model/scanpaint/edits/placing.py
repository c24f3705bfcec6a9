"""An edit's coordinates in a cloud's local frame."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from pyproj import CRS, Transformer

from scanpaint.cloud import LocalFrame
from scanpaint.edits.edit import Edit
from scanpaint.errors import ScanpaintError


def to_local(vertices: ArrayLike, crs: str | None, frame: LocalFrame) -> np.ndarray:
    """(N, 3) local metres. Vertices without z get 0."""
    given = np.array(vertices, np.float64, ndmin=2)
    xyz = np.column_stack([given, np.zeros(len(given))])[:, :3]
    if crs and frame.crs:
        xyz = np.column_stack(_transformer(crs, frame.crs).transform(*xyz.T))
        if not np.isfinite(xyz).all():
            raise ScanpaintError(f"An edit's coordinates are not valid in its CRS, {CRS(crs).name}")
    local = frame.to_local(xyz)
    local[:, 2] *= given.shape[1] == 3
    return local


def in_cloud_coordinates(edit: Edit, frame: LocalFrame) -> Edit:
    """The same edit, with any other CRS converted to the cloud's."""
    if edit.crs is None:
        return edit

    def convert(vertices: ArrayLike) -> list[list[float]]:
        return frame.to_file(to_local(vertices, edit.crs, frame))[:, : np.shape(vertices)[1]].tolist()

    return edit.changed(
        crs=None,
        parts=[convert(part) for part in edit.parts],
        seen_from=edit.seen_from and convert([edit.seen_from])[0],
        box=edit.box and convert(edit.box),
    )


@lru_cache(8)
def _transformer(source: str, target: CRS) -> Transformer:
    return Transformer.from_crs(source, target, always_xy=True)
