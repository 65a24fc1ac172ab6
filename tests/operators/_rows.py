"""Rows of numbers, and masks in int32, as the plugins take them."""

import numpy as np

# Either side of a warp, of a block and of the 1,024 rows that a block sorts at once.
LENGTHS = [0, 1, 2, 31, 32, 33, 255, 256, 257, 1023, 1024, 1025, 2500]

ODD_FLOATS = np.float32([np.nan, -np.nan, np.inf, -np.inf, 0, -0.0, 1e-45, -1, 3e38])


FAR_INDICES = [0, 1, -1, -3, -4, 2**32, 2**32 + 1, -(2**32), 2**63 - 1, -(2**63)]


def mask(rng, shape, share=0.7):
    """Any value but 0 keeps a row."""
    return (rng.choice([1, 1, -1, 256], shape) * (rng.random(shape) < share)).astype(np.int32)


def one_of(values):
    return lambda rng, size: rng.choice(values, size)


def below(high, low=0):
    return lambda rng, size: rng.integers(low, high, size)
