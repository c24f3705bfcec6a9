"""The demo street as the files that a survey would deliver."""

from pathlib import Path

import laspy
import numpy as np

from scanpaint.camera.transforms_json import write_transforms
from scanpaint.files import atomic_path, make_folder
from scanpaint.simulator.demo import demo_street

CLOUD_NAME, POSES_NAME = "cloud.laz", "transforms.json"
_METRES = laspy.vlrs.known.WktCoordinateSystemVlr(
    'LOCAL_CS["Simulated street",LOCAL_DATUM["None",0],UNIT["metre",1],AXIS["X",EAST],AXIS["Y",NORTH]]'
)


def write_demo(folder: Path | str) -> tuple[Path, Path]:
    """Returns the paths of the cloud and its poses."""
    cloud_path, poses_path = Path(folder) / CLOUD_NAME, Path(folder) / POSES_NAME
    make_folder(Path(folder))
    street = demo_street()
    header = laspy.LasHeader(version="1.4", point_format=6)
    header.scales, header.generating_software = np.full(3, 0.001), "scanpaint"
    header.vlrs.append(_METRES)
    header.global_encoding.wkt = True
    las = laspy.LasData(header)
    las.x, las.y, las.z = street.xyz.T
    las.intensity, las.classification = street.intensity, street.classification
    las.return_number[:] = las.number_of_returns[:] = 1
    with atomic_path(cloud_path) as scratch:
        las.write(scratch)
    write_transforms(poses_path, street.cameras, CLOUD_NAME)
    return cloud_path, poses_path
