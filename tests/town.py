"""A square of country as an aircraft scans it."""

import numpy as np

from survey_files import UTM, write_las

ROAD_Y, ROOF, TREE = 30, (20, 50), (60, 55)
"""Metres from its south-west corner."""


def town(side=90, density=6):
    """Grass, a road 8 m wide, a house, and a tree that lets pulses through. Gives xyz, intensity, colour and part."""
    random = np.random.default_rng(0)
    count = side * side * density
    xyz = np.column_stack([random.uniform(0, side, (count, 2)), random.normal(0, 0.02, count)])
    part, from_trunk = np.full(count, "grass"), np.hypot(*(xyz[:, :2] - TREE).T)
    part[abs(xyz[:, 1] - ROAD_Y) < 4] = "road"
    part[(abs(xyz[:, :2] - ROOF) < (7, 5)).all(1)] = "roof"
    part[from_trunk < 8] = random.choice(["crown", "crown", "under"], np.count_nonzero(from_trunk < 8))
    xyz[part == "roof", 2] += 8 - 0.6 * abs(xyz[part == "roof", 1] - ROOF[1])
    xyz[part == "crown", 2] += (
        16 - from_trunk[part == "crown"] ** 2 / 9 - random.exponential(1.2, count)[part == "crown"]
    )
    looks = {"grass": (160, 100, 130, 70), "road": (50, 140, 140, 140), "roof": (70, 150, 90, 80)}
    values = np.array([looks.get(name, (35, 50, 80, 40)) for name in part])
    return xyz, (values[:, 0] * random.normal(1, 0.1, count)).clip(1).astype(int), values[:, 1:], part


def write_town(path, corner=UTM, unit=1.0, crs=25832, **size):
    xyz, intensity, colours, part = town(**size)
    red, green, blue = colours.T * 257
    write_las(path, xyz / unit + corner, point_format=7, crs=crs, intensity=intensity, red=red, green=green, blue=blue)
    return part
