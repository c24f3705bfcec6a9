import numpy as np
import pytest
import torch
from scipy import linalg

from scanpaint.evaluation import measures


def sample(seed, shift=0.0, count=300):
    return torch.randn(count, 8, generator=torch.Generator().manual_seed(seed)) * torch.arange(1, 9) / 8 + shift


def test_fid_agrees_with_its_textbook_formula():
    a, b = sample(0), sample(1, 0.3).flip(1)
    first, second = np.cov(a.T), np.cov(b.T)
    spread = np.trace(first + second - 2 * linalg.sqrtm(first @ second).real)
    assert measures.frechet_distance(a, b) == pytest.approx(
        float((a.mean(0) - b.mean(0)).square().sum()) + spread, 1e-4
    )


def test_fid_of_a_small_set_with_itself_is_zero():
    assert measures.frechet_distance(sample(0, count=3), sample(0, count=3)) == pytest.approx(0, abs=1e-9)


def test_kid_is_near_zero_only_for_one_distribution():
    assert abs(measures.kernel_distance(sample(0), sample(1))) < 0.02
    assert abs(measures.kernel_distance(sample(0, count=5), sample(0, count=5))) < 1e-9
    assert measures.kernel_distance(sample(0), sample(1, 0.5)) > 0.5


def test_iou_leaves_out_classes_that_neither_picture_shows():
    counts = measures.confusion(np.array([0, 0, 0, 1]), np.array([0, 0, 1, 1]), 3)
    assert measures.intersection_over_union(counts, ("road", "car", "tram")) == {"road": 2 / 3, "car": 1 / 2}


def test_squares_keep_to_what_the_scan_covers():
    is_covered = np.zeros((100, 240), bool)
    is_covered[40:, :180] = True
    assert measures.covered_squares(is_covered) == [(slice(40, 100), slice(x, x + 60)) for x in (0, 60, 120)]
