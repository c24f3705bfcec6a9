"""A small street with measured colour, two houses and a tree, open in the window."""

import laspy
import numpy as np

from scanpaint.cloud import Samples
from scanpaint.edits import apply_edits
from scenes import grid
from survey_files import UTM, write_las

HOUSE_FRONT, CROWN_FRONT = (22, 3, 2.5), (12.6, -3.5, 3.5)
MEASURED = {"road": (90, 90, 96), "house": (210, 190, 60), "other house": (60, 80, 160), "tree": (60, 110, 40)}
CLASSES = {"road": 11, "house": 6, "other house": 6, "tree": 5}


def things():
    """What stands along the lane: two houses across its end, and a tree beside it."""
    rng = np.random.default_rng(0)
    rays = rng.normal(size=(3000, 3))
    crown = 1.5 * rays / np.linalg.norm(rays, axis=1, keepdims=True) * rng.uniform(0.7, 1, (len(rays), 1))
    storeys = np.arange(0.2, 6, 0.1)
    return {
        "road": grid(np.arange(0, 26, 0.12), np.arange(-9, 7, 0.12), [0]),
        "house": grid([22], np.arange(0, 6, 0.1), storeys),
        "other house": grid([25], np.arange(-9, -4, 0.1), storeys),
        "tree": crown + np.array([14, -3.5, 3.5]),
    }


class Close:
    """An analyst in a small street that has measured colour."""

    def __init__(self, new_window, lane):
        parts = things()
        self.xyz = np.vstack(list(parts.values()))
        self.in_file = np.repeat(list(parts), [len(points) for points in parts.values()])
        self.rgb = np.array([MEASURED[name] for name in self.in_file])
        bands = dict(zip(("red", "green", "blue"), 257 * self.rgb.T, strict=True))
        intensity = np.random.default_rng(0).integers(2500, 3500, len(self.xyz))
        classes = [CLASSES[name] for name in self.in_file]
        self.path = lane[0].with_name("close.las")
        write_las(self.path, UTM + self.xyz, point_format=7, intensity=intensity, classification=classes, **bands)
        self.analyst = new_window().start(self.path, poses=lane[1])
        self.form = self.analyst.docks.options.form
        self.thing = self.in_file[self.analyst.document.scene.order]

    def at(self, *place):
        return self.analyst.document.scene.frame.to_local(UTM + np.array(place))

    @property
    def channels(self):
        return apply_edits(self.analyst.wait().edits, Samples.of_points(self.analyst.document.scene))

    def pixel(self, view, *place):
        """The colour that a 2D view shows at a place."""
        surface = self.analyst.wait() and view.surface
        sample = surface.pick(*surface.to_image(self.at(*place)[None])[0]).sample
        return view.image.image.reshape(-1, view.image.image.shape[2])[sample, :3].tolist()

    @property
    def in_3d(self):
        """The 3D view's colours, in the file's order."""
        view = self.analyst.wait().views.cloud.view
        local = self.analyst.document.scene.points[np.argsort(self.analyst.document.scene.order)]
        colours = np.empty_like(view.colours)
        colours[np.lexsort(local.T)] = view.colours[np.lexsort(view.positions.T)]
        return colours

    def export(self, name):
        self.analyst.export(path := self.path.with_name(name))
        return rgb_of(path)


def rgb_of(path):
    las = laspy.read(path)
    return np.column_stack([las.red, las.green, las.blue]) // 257
