"""The peak memory of formats that are not LAS, and of a large panorama."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

import laspy
import numpy as np
import pye57
from plyfile import PlyData, PlyElement
from surveys import VIEWS
from timing import in_own_process, report, scanpaint

from scanpaint import Lens, read_poses
from scanpaint.camera.poses.formats.transforms_json import frame_of


def write_ply(path, las):
    columns = np.rec.fromarrays([las.x, las.y, las.z, las.intensity], names="x,y,z,intensity")
    PlyData([PlyElement.describe(columns, "vertex")]).write(path)


def write_e57(path, las):
    xyz = las.xyz - las.header.offsets
    with pye57.E57(str(path), mode="w") as file:
        columns = dict(zip(("cartesianX", "cartesianY", "cartesianZ"), xyz.T, strict=True))
        file.write_scan_raw(
            columns | {"intensity": np.asarray(las.intensity, np.float32)}, translation=las.header.offsets
        )


def write_text(path, las):
    with path.open("w") as file:
        for rows in np.array_split(np.column_stack([las.xyz, las.intensity]), len(las) // 100_000 + 1):
            file.write(("%.3f %.3f %.3f %d\n" * len(rows)) % tuple(rows.ravel().tolist()))


def run(survey):
    with tempfile.TemporaryDirectory(dir=survey.folder) as name:
        folder = Path(name)
        for suffix, write in (".ply", write_ply), (".e57", write_e57), (".txt", write_text):
            in_own_process(convert, write, survey.cloud, source := folder / f"cloud{suffix}")
            report(f"colourize {suffix}", *scanpaint("colourize", source, "-o", folder / "out.las"))
            source.unlink()
        camera = replace(read_poses(survey.poses)[VIEWS // 2], lens=Lens.panorama(8000, 4000))
        (poses := folder / "panorama.json").write_text(json.dumps({"frames": [frame_of(camera, None)]}))
        report("render, 8000×4000", *scanpaint("render", survey.cloud, "--poses", poses, "-o", folder / "pictures"))


def convert(write, source, target):
    write(target, laspy.read(source))
