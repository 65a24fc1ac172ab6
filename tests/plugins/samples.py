"""Inputs for the plugin tests, and the comparison that they share."""

import numpy as np

from operators import grid_sampler
from operators.grid_sampler import grid_sample
from operators.three_interpolate import three_interpolate

FLOATS = [np.float32, np.float16]
INDICES = [np.int32, np.int64]

# Either side of a warp and of a block, and of the channels that a thread takes at once.
QUERY_COUNTS = [1, 2, 31, 32, 33, 127, 128, 129, 257]
CHANNEL_COUNTS = [1, 3, 4, 5, 8, 11]


def modes(interpolation, padding, align_corners):
    return {
        "interpolation_mode": interpolation,
        "padding_mode": padding,
        "align_corners": align_corners,
    }


def points(rng, batches, channels, sources, queries, types=(np.float32, np.int32, np.float32)):
    return [
        rng.standard_normal((batches, channels, sources)).astype(types[0]),
        rng.integers(0, max(sources, 1), (batches, queries, 3)).astype(types[1]),
        rng.uniform(-1, 1, (batches, queries, 3)).astype(types[2]),
    ]


def images(rng, shape, output_sizes, types=(np.float32, np.float32), reach=1.5):
    grid_shape = (shape[0], *output_sizes, len(output_sizes))
    return [
        rng.standard_normal(shape).astype(types[0]),
        rng.uniform(-reach, reach, grid_shape).astype(types[1]),
    ]


def example(name, scale=1):
    """An operator's attributes, none at its default, with inputs and the expected output."""
    rng = np.random.default_rng(scale)
    if name == "ThreeInterpolate":
        inputs = points(rng, scale, 2 + scale, 7 * scale, 9 * scale)
        return {}, inputs, three_interpolate(*inputs)
    attributes = modes(grid_sampler.BICUBIC, grid_sampler.REFLECTION, 1)
    inputs = images(rng, (scale, 2 + scale, 3 * scale, 4 * scale), (2 * scale, 5 * scale))
    return attributes, inputs, grid_sample(*inputs, **attributes)


def assert_close(got, expected):
    """Allows float32's rounding in a sum of terms near 1, and one unit of a float16 result."""
    relative = 2**-10 if expected.dtype == np.float16 else 0
    np.testing.assert_allclose(got, expected, rtol=relative, atol=2e-6, strict=True)
