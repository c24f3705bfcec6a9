"""The voxel pyramid and the sparse operations, against plain dense versions."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from scanpaint.cloud.voxels import in_voxels
from scanpaint.sparse.operations import convolve, interpolate
from scanpaint.sparse.pyramid import EMPTY, build_pyramid
from scanpaint.sparse.unet import SparseUNet, Voxels


def scattered(seed, count=400, spread=0.6):
    rng = np.random.default_rng(seed)
    points = rng.normal(rng.normal(0, 20, (3, 1)), spread, (3, count)).astype("f4")
    return points, points[2] - points[2].min(), rng.random(count, "f4")


def cells_of(points):
    return np.floor(in_voxels(points.astype(float)) * 4).astype(int).T


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.integers(1, 3000))
def test_every_level_has_the_centroids_and_neighbours_of_its_voxels(seed, count):
    points, height, reflectance = scattered(seed, count)
    pyramid = build_pyramid(points, height, reflectance, 3)
    rows = pyramid.voxel_of
    for n, level in enumerate(pyramid.levels):
        cells = cells_of(points) >> n
        row_at = dict(zip(map(tuple, cells), rows, strict=True))
        assert len(row_at) == len(set(rows)) == len(level.features) - 1
        own = rows == rows[0]
        offsets = in_voxels(points[:, own].astype(float)).T * 4 / 2**n - cells[0] - 0.5
        assert np.allclose(level.features[rows[0], 1:4], 3 * offsets.mean(0), atol=1e-3)
        assert np.allclose(level.features[rows[0], 4:7], 12 * offsets.var(0), atol=1e-3)
        around = [row_at.get(tuple(cells[0] + step - 1), EMPTY) for step in np.ndindex(3, 3, 3)]
        assert level.neighbours[rows[0]].tolist() == around
        rows = level.parents[rows]


@pytest.mark.parametrize("precision", [torch.float32, torch.float64], ids=["compiled", "gathered, as on a GPU"])
def test_a_convolution_and_its_gradients_are_those_of_a_dense_one(precision):
    points, *rest = scattered(0)
    pyramid = build_pyramid(points, *rest, 1)
    voxels = Voxels.of(pyramid.levels[0])
    cells = np.zeros((len(voxels.features), 3), int)
    cells[pyramid.voxel_of] = cells_of(points) - cells_of(points).min(0)
    rows, kernel = torch.randn(len(cells) - 1, 4, requires_grad=True), torch.randn(27, 4, 5, requires_grad=True)
    dense = torch.zeros(*cells.max(0) + 1, 4).index_put(tuple(torch.tensor(cells[1:].T)), rows).permute(3, 0, 1, 2)
    wanted = F.conv3d(dense, kernel.permute(2, 1, 0).unflatten(2, (3, 3, 3)), padding=1)[:, *cells[1:].T].T
    found = convolve(F.pad(rows, (0, 0, 1, 0)).to(precision), kernel, voxels.neighbours)[1:].float()
    assert torch.allclose(found, wanted, atol=1e-4)
    gradients = (torch.autograd.grad(out.square().sum(), (rows, kernel)) for out in (found, wanted))
    assert all(torch.allclose(a, b, atol=1e-2) for a, b in zip(*gradients, strict=True))


def test_interpolation_and_smoothing_keep_a_ramp():
    points = np.random.default_rng(0).uniform(0, 1.6, (3, 200_000)).astype("f4")
    pyramid = build_pyramid(points, points[2], points[0], 1)
    means = np.bincount(pyramid.voxel_of, points[0]) / np.bincount(pyramid.voxel_of).clip(1)
    inner = np.flatnonzero((np.abs(points - 0.8) < 0.4).all(0))
    found = interpolate(torch.tensor(means[:, None]).float(), *map(torch.from_numpy, pyramid.corners(inner)))
    assert np.abs(found.numpy()[:, 0] - points[0, inner]).max() < 0.02
    assert np.abs(pyramid.local_means(points[0]) - points[0])[inner].max() < 0.02


def test_a_distant_point_changes_no_output():
    network = SparseUNet(3, (16, 32), (8, 8), (1, 1))
    near = scattered(1)
    joined = [np.concatenate([one, one[..., :1] + 500], -1) for one in near]
    with torch.no_grad():
        alone, beside = (network([*map(Voxels.of, build_pyramid(*one, 2).levels)]) for one in (near, joined))
    assert torch.allclose(alone[1:], beside[1:-1], atol=1e-5)


def test_the_compiled_network_gives_what_torch_does(device):
    network, levels = (
        SparseUNet(5, (16, 48, 32), (8, 24, 8), (1, 2, 1)),
        build_pyramid(*scattered(2, 9000, 2), 3).levels,
    )
    for parameter in network.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    with torch.no_grad():
        compiled = network([*map(Voxels.of, levels)], 0.5)
    in_torch = network.to(device)([Voxels.of(level, device) for level in levels], 0.5)
    assert torch.allclose(compiled, in_torch.cpu(), atol=1e-3)
