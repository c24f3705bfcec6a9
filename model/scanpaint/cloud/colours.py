"""A colour for each point of a cloud, and where it came from."""

from collections import Counter
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from scanpaint.cloud.cloud import Cloud
from scanpaint.runtime.out_of_core import IN_MEMORY, Scratch


class ColourSource(IntEnum):
    """The values of the exported dimension `colour_source`."""

    GREY = 0
    GENERATED = 1
    NEIGHBOUR = 2
    PHOTO = 3
    MEASURED = 4
    """The source file's own colour, which an export keeps as it was stored."""


@dataclass(frozen=True, eq=False)
class PointColours:
    """A cloud's colours, in the order of its arrays."""

    rgb: np.ndarray
    """(N, 3) uint8."""
    source: np.ndarray
    """uint8 values of ColourSource."""
    scratch: Scratch = IN_MEMORY
    notices: tuple[str, ...] = ()
    keeps_measured: bool = False
    """Whether the source's own colour is kept. If so, an export keeps it also for the points that are not drawn."""

    @classmethod
    def black(cls, cloud: Cloud) -> "PointColours":
        scratch = cloud.scratch
        return cls(scratch.zeros((len(cloud), 3), np.uint8), scratch.zeros(len(cloud), np.uint8), scratch)

    def summary(self) -> str:
        tally = Counter[int]()
        for chunk in self.scratch.chunks(len(self.source)):
            tally.update({one: int(np.count_nonzero(self.source[chunk] == one.value)) for one in ColourSource})
        return describe_tally(tally)


def describe_tally(tally: Counter[int]) -> str:
    """Counts of points by their colour's source, such as "900 generated, 80 from a neighbour"."""
    words = {
        ColourSource.MEASURED: "measured",
        ColourSource.PHOTO: "from photos",
        ColourSource.GENERATED: "generated",
        ColourSource.NEIGHBOUR: "from a neighbour",
        ColourSource.GREY: "grey (seen by no view)",
    }
    return ", ".join(f"{tally[source]:,} {word}" for source, word in words.items() if tally[source])


def as_8_bits(colours: np.ndarray) -> np.ndarray:
    """16-bit colour as uint8. Only 0 becomes 0, since black stands for no colour."""
    return np.maximum(colours >> 8, colours > 0).astype(np.uint8)


def grey_of(reflectance: np.ndarray) -> np.ndarray:
    """(N, 3) uint8."""
    return np.repeat((reflectance * 255 + 0.5).astype(np.uint8)[:, None], 3, axis=1)
