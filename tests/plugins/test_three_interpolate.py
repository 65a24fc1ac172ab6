"""ThreeInterpolate's kernels give the reference's values."""

import itertools

import numpy as np
import pytest

from operators.three_interpolate import three_interpolate
from samples import CHANNEL_COUNTS, FLOATS, INDICES, QUERY_COUNTS, assert_close, points

# From 2,048 queries on, planes are staged in shared memory.
STAGED = 4097
both_kernels = pytest.mark.parametrize("queries", [200, STAGED])


def check(device, inputs):
    [output] = device.call("ThreeInterpolate", "2", {}, inputs).outputs
    assert_close(output, three_interpolate(*inputs))


@pytest.mark.parametrize("types", list(itertools.product(FLOATS, INDICES, FLOATS)))
def test_every_combination_of_types(device, types):
    rng = np.random.default_rng(1)
    for queries in [*QUERY_COUNTS, STAGED]:
        batches, channels, sources = (
            rng.integers(1, 4),
            rng.choice(CHANNEL_COUNTS),
            rng.integers(1, 50),
        )
        check(device, points(rng, batches, channels, sources, queries, types))


@both_kernels
@pytest.mark.parametrize("index_type", INDICES)
def test_an_index_out_of_range_reads_zero(device, index_type, queries):
    rng = np.random.default_rng(2)
    inputs = points(rng, 2, 5, 6, queries, (np.float32, index_type, np.float32))
    limits = np.iinfo(index_type)
    # The last three of these would be valid if cut to 32 bits.
    wide = [2**32, 2**32 + 1, -(2**32) + 2] if index_type == np.int64 else []
    inputs[1][:] = rng.choice([0, 5, 6, 7, -1, -6, limits.min, limits.max, *wide], inputs[1].shape)
    check(device, inputs)


@both_kernels
@pytest.mark.parametrize("float_type", FLOATS)
def test_nan_and_infinity_spread_as_in_the_formula(device, float_type, queries):
    rng = np.random.default_rng(3)
    features, indices, weights = points(rng, 2, 5, 20, queries, (float_type, np.int32, float_type))
    indices[:, ::3, 0] = -1
    for array in (features, weights):
        chosen = rng.random(array.shape) < 0.15
        array[chosen] = rng.choice([np.nan, np.inf, -np.inf, 0], chosen.sum())
    check(device, [features, indices, weights])


@pytest.mark.parametrize("sizes", [(0, 2, 3, 4), (2, 0, 3, 4), (2, 3, 0, 4), (2, 3, 4, 0)])
def test_an_empty_axis(device, sizes):
    check(device, points(np.random.default_rng(4), *sizes))


@pytest.mark.parametrize(
    "sizes",
    [(70_000, 1, 2, 1), (1, 4 * 65_535 + 3, 2, 1), (2, 23, 50, 33_000)],
    ids=[
        "more batches than a grid's y",
        "more channels than a grid's y",
        "several blocks a cloud",
    ],
)
def test_large_sizes(device, sizes):
    check(device, points(np.random.default_rng(5), *sizes))
