"""The command line from file to file, start-up included. PDAL colours the same cloud, where it is on the PATH."""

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


def run(survey):
    given = survey.cloud, "--poses", survey.poses
    with tempfile.TemporaryDirectory(dir=survey.folder) as name:
        folder = Path(name)
        report("info", *scanpaint("info", *given))
        report(f"render, {VIEWS} views", *scanpaint("render", *given, "-o", folder / "pictures"))

        ours, memory = scanpaint("colourize", *given, "-o", folder / "ours.las")
        (folder / "ours.las").unlink()
        report("colourize", ours, memory)
        if shutil.which("pdal"):
            settings = f"--filters.colorization.raster={orthophoto(survey, folder)}", "--writers.las.forward=all"
            settings += "--writers.las.dataformat_id=7", "--stream"
            theirs, memory = command(
                "pdal", "translate", survey.cloud, folder / "theirs.las", "colorization", *settings
            )
            report("PDAL filters.colorization, from a ready orthophoto", theirs, f"{memory}, {theirs / ours:.2f}x ours")

        seconds, memory = scanpaint("pairs", *given, "-o", folder / "pairs")
        report(f"pairs, {VIEWS} views", seconds, memory)
        report("pairs again, with every view kept", *scanpaint("pairs", *given, "-o", folder / "pairs"))


def orthophoto(survey, folder):
    """Uncompressed, with a world file, over the whole cloud."""
    with laspy.open(survey.cloud) as reader:
        (west, south, _), (east, north, _) = reader.header.mins - 1, reader.header.maxs + 1
    pixel = max(ORTHOPHOTO_PIXEL, (east - west) / LARGEST_ORTHOPHOTO, (north - south) / LARGEST_ORTHOPHOTO)
    shape = int((north - south) / pixel), int((east - west) / pixel), 3
    Image.fromarray(np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)).save(folder / "ortho.tif")
    (folder / "ortho.tfw").write_text("\n".join(map(str, (pixel, 0, 0, -pixel, west, north))))
    return folder / "ortho.tif"
