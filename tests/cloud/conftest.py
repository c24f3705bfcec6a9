import numpy as np
import plyfile
import pye57
import pypcd4
import pytest
from scipy.spatial.transform import Rotation

from survey_files import UTM, random_points, write_las

TURN = Rotation.from_euler("zyx", [40, 5, -3], degrees=True)


def _lines(*columns):
    return "".join(" ".join(f"{value:.12g}" for value in row) + "\n" for row in np.column_stack(columns))


@pytest.fixture(scope="session")
def one_cloud(tmp_path_factory):
    """The same points, intensity and colour in every format that holds all three: a folder, and those values."""
    folder, rng = tmp_path_factory.mktemp("formats"), np.random.default_rng(1)
    xyz, intensity, rgb = random_points(60), rng.integers(0, 2000, 60), rng.integers(0, 256, (60, 3))
    colours = dict(zip(("red", "green", "blue"), rgb.T, strict=True))
    for name in ("cloud.las", "cloud.laz"):
        write_las(folder / name, xyz, point_format=7, intensity=intensity, **{k: v * 257 for k, v in colours.items()})
    (folder / "cloud.xyz").write_text(_lines(xyz, intensity, rgb))
    (folder / "cloud.csv").write_text("R,G,B,Intensity,X,Y,Z\n" + _lines(rgb / 255, intensity, xyz).replace(" ", ","))
    halves = slice(0, 25), slice(25, 60)
    (folder / "cloud.pts").write_text("".join(f"{len(xyz[h])}\n{_lines(xyz[h], intensity[h], rgb[h])}" for h in halves))

    kinds = [*((axis, "f8") for axis in "xyz"), ("scalar_Intensity", "f4"), *((name, "u1") for name in colours)]
    vertex = plyfile.PlyElement.describe(np.rec.fromarrays([*xyz.T, intensity, *rgb.T], kinds), "vertex")
    camera = plyfile.PlyElement.describe(np.zeros(1, [("view", "f4")]), "camera")
    plyfile.PlyData([vertex], text=True).write(folder / "text.ply")
    plyfile.PlyData([vertex], byte_order=">").write(folder / "binary.ply")
    plyfile.PlyData([camera, vertex]).write(folder / "second.ply")

    fields = [*xyz.T, intensity, pypcd4.PointCloud.encode_rgb(rgb.astype("u1"))]
    pcd = pypcd4.PointCloud.from_points(fields, ("x", "y", "z", "intensity", "rgb"), ["f8"] * 3 + ["f4"] * 2)
    pcd.save(folder / "binary.pcd", pypcd4.Encoding.BINARY)
    pcd.save(folder / "compressed.pcd", pypcd4.Encoding.BINARY_COMPRESSED)
    header = pcd.metadata.compose_header(pypcd4.Encoding.ASCII)
    (folder / "text.pcd").write_text(header + _lines(xyz, intensity, rgb @ [1 << 16, 1 << 8, 1]))

    with pye57.E57(str(folder / "cloud.e57"), "w") as e57, (folder / "cloud.ptx").open("w") as ptx:
        for half, turn, place in zip(halves, (TURN, TURN.inv()), (UTM, UTM + 9), strict=True):
            seen = turn.inv().apply(xyz[half] - place)
            data = dict(zip(("cartesianX", "cartesianY", "cartesianZ"), seen.T, strict=True))
            data |= {f"color{name.title()}": values[half] for name, values in colours.items()}
            data["intensity"] = intensity[half].astype(float)
            data = {name: np.append(values, 0) for name, values in data.items()}
            data["cartesianInvalidState"] = np.append(np.zeros(len(seen), int), 2)
            e57.write_scan_raw(data, rotation=np.roll(turn.as_quat(), 1), translation=place)
            axes = turn.as_matrix().T
            ptx.write(f"1\n{len(seen) + 1}\n" + _lines([place, *axes]) + _lines([*axes, place], [0, 0, 0, 1]))
            ptx.write("0 0 0 0.5\n" + _lines(seen, intensity[half], rgb[half]))
    return folder, xyz, intensity, rgb
