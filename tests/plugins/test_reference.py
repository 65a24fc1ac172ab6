"""The NumPy reference gives PyTorch's answers, and the contracts' where PyTorch defines none."""

from pathlib import Path

import numpy as np
import pytest

from operators.grid_sampler import (
    BICUBIC,
    BILINEAR,
    BORDER,
    NEAREST,
    REFLECTION,
    ZEROS,
    grid_sample,
)
from operators.three_interpolate import three_interpolate

PYTORCH = dict(np.load(Path(__file__).with_name("pytorch_answers.npz")))
NAN, INF = np.nan, np.inf


@pytest.mark.parametrize("key", [key for key in PYTORCH if ".output." in key])
def test_grid_sample_is_pytorchs(key):
    name, _, modes = key.split(".")
    got = grid_sample(PYTORCH[f"{name}.input"], PYTORCH[f"{name}.grid"], *map(int, modes))
    np.testing.assert_allclose(got, PYTORCH[key], rtol=0, atol=1e-5, strict=True)


def test_three_interpolate_is_pytorchs():
    inputs = [PYTORCH[f"points.{name}"] for name in ("features", "indices", "weights")]
    got = three_interpolate(*inputs)
    np.testing.assert_allclose(got, PYTORCH["points.output"], rtol=0, atol=1e-6, strict=True)


@pytest.mark.parametrize("mode", [BILINEAR, NEAREST, BICUBIC])
@pytest.mark.parametrize(
    ("padding", "expected"), [(ZEROS, [0, 0, 0]), (BORDER, [5, 5, 7]), (REFLECTION, [5, 5, 5])]
)
def test_positions_that_are_not_finite(mode, padding, expected):
    grid = np.float32([[[[NAN, 0], [-INF, 0], [INF, 0]]]])
    got = grid_sample(np.float32([[[[5, 6, 7]]]]), grid, mode, padding, 0)
    np.testing.assert_array_equal(got.ravel(), [NAN] * 3 if mode == BICUBIC else expected)


def test_an_index_out_of_range_reads_zero():
    indices = np.int64([[[1, -1, 2], [2**32, 0, -(2**63)]]])
    got = three_interpolate(np.float32([[[3, 5]]]), indices, np.ones((1, 2, 3)))
    np.testing.assert_array_equal(got.ravel(), [5, 3])
