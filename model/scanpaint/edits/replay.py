"""Applying a list of edits again and again while only its end changes."""

from collections.abc import Sequence

import numpy as np

from scanpaint.cloud.samples import Samples
from scanpaint.edits.apply import apply_edits
from scanpaint.edits.edit import Edit


class Replay:
    """Keeps the result up to the first edit that changed, so a stroke costs the same after 500 others."""

    def __init__(self, samples: Samples) -> None:
        self.samples = samples
        self._edits: Sequence[Edit] = ()
        self._result = self._checkpoint = samples.reflectance
        self._checkpoint_length = 0

    def __call__(self, edits: Sequence[Edit]) -> np.ndarray:
        """The same array as last time, if the edits are the same. Do not write to it."""
        pairs = enumerate(zip(edits, self._edits, strict=False))
        shared = next((n for n, (new, old) in pairs if new is not old), min(len(edits), len(self._edits)))
        if shared == len(edits) == len(self._edits):
            return self._result
        if shared < self._checkpoint_length:
            self._checkpoint, self._checkpoint_length = self.samples.reflectance, 0
        checkpoint = apply_edits(edits[self._checkpoint_length : shared], self.samples, self._checkpoint)
        result = apply_edits(edits[shared:], self.samples, checkpoint)
        self._edits, self._result, self._checkpoint, self._checkpoint_length = edits, result, checkpoint, shared
        return result
