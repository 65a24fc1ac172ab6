"""The sizes of a lidar detector, and inputs that have a shape but take no memory."""

import numpy as np

POINTS, GRID = 16384, (496, 432)


def whole_clouds(*counts):
    # Whole coordinates keep every distance exact.
    return lambda rng: [np.float32(rng.integers(0, 200, (1, count, 3))) for count in counts]


def pillars(rng):
    features, cells = rng.random((POINTS, 64), np.float32), rng.integers(0, GRID, (POINTS, 2))
    return [features, cells, *(rng.random((2, POINTS)) < 0.9)]


def floats(*shape):
    return np.broadcast_to(np.float16(0), shape)


def ints(*shape):
    return np.broadcast_to(np.int32(0), shape)
