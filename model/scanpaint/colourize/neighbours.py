"""Colour for points that no view sees, from coloured points close by."""

import numpy as np
from scipy.spatial import KDTree

from scanpaint.cloud import Cloud
from scanpaint.colourize.colours import ColourSource, PointColours
from scanpaint.kernels import THREADS

REACH = 0.5
"""Metres."""


def borrow_from_neighbours(cloud: Cloud, colours: PointColours) -> None:
    grey = colours.source == ColourSource.GREY
    takers, donors = np.flatnonzero(grey), np.flatnonzero(~grey)
    if not len(takers) or not len(donors):
        return
    tree = KDTree(cloud.points[donors], leafsize=32, balanced_tree=False, compact_nodes=False)
    gap, nearest = tree.query(cloud.points[takers], distance_upper_bound=REACH, workers=THREADS)
    found = np.isfinite(gap)
    colours.rgb[takers[found]] = colours.rgb[donors[nearest[found]]]
    colours.source[takers[found]] = ColourSource.NEIGHBOUR
