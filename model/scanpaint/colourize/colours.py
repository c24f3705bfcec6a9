"""A colour for each point of a cloud, and where it came from."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from scanpaint.scratch import pieces


class ColourSource(IntEnum):
    GREY = 0
    GENERATED = 1
    NEIGHBOUR = 2
    PHOTO = 3


@dataclass(frozen=True, eq=False)
class PointColours:
    """In the order of the cloud's arrays."""

    rgb: np.ndarray
    """(N, 3) uint8."""
    source: np.ndarray
    """uint8 values of ColourSource."""
    notices: tuple[str, ...] = ()

    def summary(self) -> str:
        """Such as "900 generated, 80 from a neighbour, 20 grey (seen by no view)"."""
        words = {
            ColourSource.PHOTO: "from photos",
            ColourSource.GENERATED: "generated",
            ColourSource.NEIGHBOUR: "from a neighbour",
            ColourSource.GREY: "grey (seen by no view)",
        }
        counts = dict.fromkeys(words, 0)
        for piece in pieces(len(self.source)):
            for source in words:
                counts[source] += int(np.count_nonzero(self.source[piece] == source.value))
        return ", ".join(f"{counts[source]:,} {word}" for source, word in words.items() if counts[source])


def grey_of(reflectance: np.ndarray) -> np.ndarray:
    """(N, 3) uint8."""
    return np.repeat((reflectance * 255 + 0.5).astype(np.uint8)[:, None], 3, axis=1)
