"""New layouts of boxes, sampled from k-means clusters of the real ones."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy.cluster.vq import kmeans2

from scanpaint.aerial.labels import Boxed, Layout

_CLUSTERS, _LEAST_MEMBERS, _TRIES = 8, 8, 30
_SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2


def shapes_of(corners: np.ndarray) -> np.ndarray:
    """(N, 4): the logarithms of each box's first and second side, and the cosine and sine of twice its angle."""
    first, second = ((corners[:, side + 1] - corners[:, side]) @ [1, 1j] for side in (0, 1))
    turn = 2 * np.angle(first)
    return np.column_stack([np.log(np.abs([first, second]).T + 1e-3), np.cos(turn), np.sin(turn)])


class LayoutSampler:
    """Clusters are of place, size and rotation, for each class. They are drawn equally often, as in the paper."""

    def __init__(self, pictures: Sequence[Boxed], rng: np.random.Generator) -> None:
        classes = np.concatenate([picture.layout.classes for picture in pictures])
        places = np.concatenate([picture.layout.corners.mean(1) / picture.size for picture in pictures])
        features = np.hstack([places, np.concatenate([shapes_of(picture.layout.corners) for picture in pictures])])
        self._rng = rng
        self._clusters = {kind: self._clustered(features[classes == kind]) for kind in np.unique(classes).tolist()}

    @property
    def classes(self) -> list[int]:
        return list(self._clusters)

    def sample(self, classes: np.ndarray, size: tuple[int, int], around: Layout) -> Layout:
        """A box for each of the classes that there is room for, clear of each other and of those in `around`."""
        boxes, taken = [], around.bounds
        for kind in np.unique(classes).tolist():
            clusters = self._clusters[kind]
            shape = clusters[self._rng.integers(len(clusters))][:, 2:]  # in one picture, a class has about one size
            for _ in range(np.count_nonzero(classes == kind)):
                if (corners := self._free_box(clusters, shape, size, taken)) is not None:
                    boxes.append((kind, corners))
                    taken = np.vstack([taken, [*corners.min(0), *corners.max(0)]])
        return Layout.of(boxes)

    def _clustered(self, features: np.ndarray) -> list[np.ndarray]:
        """Each is (2, 6): the mean and the deviation."""
        count, labels = min(_CLUSTERS, len(np.unique(features, axis=0)) // _LEAST_MEMBERS), np.zeros(len(features))
        if count > 1:
            with warnings.catch_warnings(action="ignore"):  # of clusters that end up empty
                _, labels = kmeans2(features, count, minit="++", seed=self._rng)
        return [
            np.stack([features[labels == one].mean(0), features[labels == one].std(0)]) for one in np.unique(labels)
        ]

    def _free_box(
        self, clusters: list[np.ndarray], shape: np.ndarray, size: tuple[int, int], taken: np.ndarray
    ) -> np.ndarray | None:
        for _ in range(_TRIES):
            place, spread = clusters[self._rng.integers(len(clusters))][:, :2]
            first, second, cosine, sine = self._rng.normal(shape[0], shape[1] * [0.5, 0.5, 1, 1])
            turned = (_SQUARE * np.exp([first, second])) @ [1, 1j] * np.exp(0.5j * np.arctan2(sine, cosine))
            corners = np.column_stack([turned.real, turned.imag]) + self._rng.normal(place, spread + 0.1) * size
            low, high = corners.min(0), corners.max(0)
            overlaps = ((low < taken[:, 2:]) & (high > taken[:, :2])).all(1)
            if (low >= 0).all() and (high <= size).all() and not overlaps.any():
                return corners
        return None
