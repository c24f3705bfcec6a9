"""The command line from file to file, start-up included. PDAL colours the same cloud, where it is on the PATH."""

import json
import shutil
import tempfile
from pathlib import Path

import laspy
import numpy as np
from PIL import Image
from surveys import VIEWS
from timing import command, report, scanpaint

ORTHOPHOTO_PIXEL, LARGEST_ORTHOPHOTO = 0.1, 8000
"""Metres, and pixels along a side."""
POINTS_A_POLYGON = 2000


def run(survey):
    given = survey.cloud, "--poses", survey.poses
    with tempfile.TemporaryDirectory(dir=survey.folder) as name:
        folder = Path(name)
        photo, out = orthophoto(survey, folder), folder / "out.las"
        count = survey.points // POINTS_A_POLYGON
        jobs = {
            "colourize": given,
            "colourize --from-orthophoto --measured-only": (
                survey.cloud,
                "--from-orthophoto",
                photo,
                "--measured-only",
            ),
            f"colourize with {count:,} polygons": (*given, "--edits", polygons(survey, count, folder)),
        }
        theirs = None
        if shutil.which("pdal"):
            settings = f"--filters.colorization.raster={photo}", "--writers.las.forward=all"
            settings += "--writers.las.dataformat_id=7", "--stream"
            theirs, memory = command("pdal", "translate", survey.cloud, out, "colorization", *settings)
            report("PDAL filters.colorization, from a ready orthophoto", theirs, memory)
        for job, words in jobs.items():
            out.unlink(missing_ok=True)
            ours, memory = scanpaint("colourize", *words, "-o", out)
            report(job, ours, f"{memory}, {theirs / ours:.2f}x PDAL" if theirs else memory)
        out.unlink()

        report("info", *scanpaint("info", *given))
        report(f"render, {VIEWS} views", *scanpaint("render", *given, "-o", folder / "pictures"))
        report(f"pairs, {VIEWS} views", *scanpaint("pairs", *given, "-o", folder / "pairs"))
        report("pairs again, with every view kept", *scanpaint("pairs", *given, "-o", folder / "pairs"))


def polygons(survey, count, folder):
    """Hexagons of about a square metre all over the road, which give reflectance, colour and material in turn."""
    random, features = np.random.default_rng(0), []
    for number in range(count):
        turns, middle = np.sort(random.uniform(0, 2 * np.pi, 6)), random.uniform((0, -6, 0), (survey.length, 6, 0))
        ring = survey.on_map(
            middle + random.uniform(0.3, 1) * np.column_stack([np.cos(turns), np.sin(turns), 0 * turns])
        )
        effect = ({"reflectance": 1}, {"colour": "#b03a2e"}, {"material": "grass"})[number % 3]
        geometry = {"type": "Polygon", "coordinates": [ring[[*range(6), 0], :2].tolist()]}
        features.append({"type": "Feature", "geometry": geometry, "properties": effect | {"on": "ground"}})
    (path := folder / "polygons.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def orthophoto(survey, folder):
    """Uncompressed, with a world file, over the whole cloud."""
    with laspy.open(survey.cloud) as reader:
        (west, south, _), (east, north, _) = reader.header.mins - 1, reader.header.maxs + 1
    pixel = max(ORTHOPHOTO_PIXEL, (east - west) / LARGEST_ORTHOPHOTO, (north - south) / LARGEST_ORTHOPHOTO)
    shape = int((north - south) / pixel), int((east - west) / pixel), 3
    Image.fromarray(np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)).save(folder / "ortho.tif")
    (folder / "ortho.tfw").write_text("\n".join(map(str, (pixel, 0, 0, -pixel, west, north))))
    return folder / "ortho.tif"
