"""Points to 512², beside Open3D (pip install open3d-cpu)."""

from importlib.util import find_spec

import numpy as np
from timing import report, side_by_side

import scanpaint
from scanpaint import Camera


def open3d_projection(cloud, camera):
    import open3d

    points, lens = open3d.t.geometry.PointCloud(np.ascontiguousarray(cloud.points)), camera.lens
    to_world = camera.camera_to_world @ np.diag([1, -1, -1, 1])
    to_world[:3, 3] = cloud.frame.to_local(camera.position)
    intrinsics = open3d.core.Tensor([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])
    extrinsics = open3d.core.Tensor(np.linalg.inv(to_world))
    return lambda: points.project_to_depth_image(lens.width, lens.height, intrinsics, extrinsics, 1.0, 300.0)


def run(survey):
    cloud, cameras = scanpaint.read_cloud(survey.cloud), scanpaint.read_poses(survey.poses)
    views = {"from the start of the street": cameras[0], "from its middle": cameras[len(cameras) // 2]}
    if survey.length <= 300:  # farther points are dropped
        above = survey.on_map([survey.length / 2, 0, 190])
        views["with every point in view"] = Camera.from_angles(
            "", above, 0, -90, 0, scanpaint.Lens.from_field_of_view(512, 512, 90)
        )
    for name, camera in views.items():
        works = [lambda camera=camera: scanpaint.rasterize(cloud, camera).distance]
        ours, *theirs = side_by_side(*works, *([open3d_projection(cloud, camera)] if find_spec("open3d") else []))
        report(
            f"rasterize {name}", ours, f"Open3D {theirs[0] * 1000:.0f} ms: {theirs[0] / ours:.1f}x" if theirs else ""
        )
