"""GridSampler's kernels give the reference's values."""

import itertools

import numpy as np
import pytest

from operators.grid_sampler import BICUBIC, BILINEAR, NEAREST, ZEROS, grid_sample
from samples import CHANNEL_COUNTS, FLOATS, QUERY_COUNTS, assert_close, images, modes

KINDS = [(2, BILINEAR), (2, NEAREST), (2, BICUBIC), (3, BILINEAR), (3, NEAREST)]

every_mode = pytest.mark.parametrize(
    ("rank", "attributes"),
    [
        pytest.param(rank, modes(mode, padding, align), id=f"{rank}d-{mode}{padding}{align}")
        for (rank, mode), padding, align in itertools.product(KINDS, range(3), range(2))
    ],
)


def check(device, attributes, inputs):
    [output] = device.call("GridSampler", "2", attributes, inputs).outputs
    expected = grid_sample(*inputs, **attributes)
    assert_close(output, expected)
    if attributes["interpolation_mode"] == NEAREST:
        np.testing.assert_array_equal(output, expected)


def row_of(count, rank):
    return (*[1] * (rank - 1), count)


@every_mode
def test_random_shapes_and_every_combination_of_types(device, rank, attributes):
    rng = np.random.default_rng([rank, *attributes.values()])
    for types, reach in itertools.product(itertools.product(FLOATS, FLOATS), [1.2, 9]):
        shape = (rng.integers(1, 4), rng.choice(CHANNEL_COUNTS), *rng.integers(1, 8, rank))
        output_sizes = rng.permutation([*rng.integers(1, 3, rank - 1), rng.choice(QUERY_COUNTS)])
        check(device, attributes, images(rng, shape, output_sizes, types, reach))


@every_mode
def test_centres_edges_and_ties_and_the_floats_next_to_them(device, rank, attributes):
    rng = np.random.default_rng(1)
    sizes = np.array([5, 7, 12][-rank:])
    image, grid = images(rng, (1, 2, *sizes), row_of(600, rank))
    half_pixels = sizes[::-1] - attributes["align_corners"]
    grid[:] = rng.integers(-2 * half_pixels, 4 * half_pixels, grid.shape) / half_pixels - 1
    grid = np.nextafter(grid, grid + rng.integers(-1, 2, grid.shape).astype(np.float32))
    check(device, attributes, [image, grid])


@pytest.mark.parametrize("width", [97, 257, 673])
def test_a_position_is_rounded_before_its_offset_is_added(device, width):
    """Around the tie between the first two pixels, a fused multiply-add picks the other one.

    These widths divide 2^24 + 1, so the product can fall halfway between 1 and the next float.
    """
    image = np.arange(width, dtype=np.float32).reshape(1, 1, 1, width)
    grid = np.zeros((1, 1, 9, 2), np.float32)
    grid[..., 0] = 2 / width - 1 + np.arange(-4, 5) * 2.0**-24
    check(device, modes(NEAREST, ZEROS, 0), [image, grid])


@every_mode
def test_positions_that_are_huge_or_not_finite(device, rank, attributes):
    rng = np.random.default_rng(2)
    special = [np.nan, np.inf, 1e3 + 0.3, 1e6, 2**23, 2**30, 2**31, 1e20, 5e37, 3.4e38, 0.3, 0.7]
    for sizes in ([3, 4, 5], [1, 3, 1]):
        image, grid = images(rng, (1, 2, *sizes[-rank:]), row_of(300, rank))
        grid[:] = rng.choice(special, grid.shape) * rng.choice([-1, 1], grid.shape)
        check(device, attributes, [image, grid])


@every_mode
def test_a_pixel_that_is_not_finite_reaches_only_its_neighbourhood(device, rank, attributes):
    rng = np.random.default_rng(3)
    image, grid = images(rng, (1, 4, *[5] * rank), row_of(300, rank), reach=2)
    # The first and last pixels are where a careless kernel sends the taps that are outside.
    pixels = image.reshape(4, -1)
    pixels[0, 0], pixels[1, 0], pixels[2, -1], pixels[3, -1] = np.nan, np.inf, np.nan, -np.inf
    check(device, attributes, [image, grid])


@pytest.mark.parametrize(("rank", "mode"), KINDS)
def test_an_empty_axis(device, rank, mode):
    for empty in range(2 + 2 * rank):
        sizes = [0 if axis == empty else 2 for axis in range(2 + 2 * rank)]
        image, grid = images(np.random.default_rng(4), sizes[:-rank], sizes[-rank:])
        grid.flat[:1] = np.nan
        check(device, modes(mode, empty % 3, 0), [image, grid])


@pytest.mark.parametrize("mode", [BILINEAR, BICUBIC])
def test_a_thread_that_takes_many_channels(device, mode):
    check(
        device, modes(mode, ZEROS, 0), images(np.random.default_rng(5), (2, 19, 9, 9), (181, 182))
    )


def test_the_defaults_are_pytorchs(device):
    inputs = images(np.random.default_rng(6), (1, 2, 4, 5), (6, 7))
    [output] = device.call("GridSampler", "2", {}, inputs).outputs
    assert_close(output, grid_sample(*inputs, BILINEAR, ZEROS, 0))
