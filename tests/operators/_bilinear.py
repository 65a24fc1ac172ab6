"""The pixels around a position, one at a time."""

import math

import numpy as np

ODD_NUMBERS = [np.nan, np.inf, -np.inf, 6e4, -6e4, 0, 1, -1]


def corners(x, y, width, height):
    """The row, the column and the weight of each that is inside."""
    x, y = float(x), float(y)
    if math.isfinite(x + y):
        for row in range(max(0, math.floor(y)), min(height, math.floor(y) + 2)):
            for column in range(max(0, math.floor(x)), min(width, math.floor(x) + 2)):
                yield row, column, (1 - abs(y - row)) * (1 - abs(x - column))


def spoiled(rng, values):
    return np.where(rng.random(values.shape) < 0.2, rng.choice(ODD_NUMBERS, values.shape), values)
