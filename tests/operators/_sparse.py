"""Sparse grids, and the windows of their layers."""

import itertools

import numpy as np

from operators._workload import sweep

GRID = [2, 5, 9, 8]

LIDAR_GRID = [1, 41, 1440, 1440]

WINDOWS = {
    "submanifold": {"kernel": [3, 3, 3], "padding": [1, 1, 1]},
    "halving": {"kernel": [3, 3, 3], "stride": [2, 2, 2], "padding": [0, 1, 1]},
    "flattening": {"kernel": [3, 1, 1], "stride": [2, 1, 1]},
    "even": {"kernel": [2, 2, 4], "stride": [2, 3, 1], "padding": [1, 0, 5]},
    "dilated": {"kernel": [2, 3, 3], "stride": [1, 2, 3], "dilation": [3, 2, 2]},
    "one tap": {"kernel": [1, 1, 1], "stride": [1, 2, 2]},
}

ODD_NUMBERS = [-1, -2, 5, 9, 2**20 - 1, 2**20, 2**31 - 1, -(2**31), 2**32, 2**32 + 1]


def is_inside(site, grid):
    return all(0 <= at < length for at, length in zip(site, grid, strict=True))


def across(site, is_coarse, kernel, stride=(1, 1, 1), padding=(0, 0, 0), dilation=(1, 1, 1)):
    """For each tap, the site at its other end, or None."""
    options = []
    for at, size, step, pad, gap in zip(site[1:], kernel, stride, padding, dilation, strict=True):
        shifts = [tap * gap - pad for tap in range(size)]
        fine = [at * step + it for it in shifts]
        coarse = [None if (at - it) % step else (at - it) // step for it in shifts]
        options.append(fine if is_coarse else coarse)
    return [None if None in it else (site[0], *it) for it in itertools.product(*options)]


def sites(rng, count, grid=GRID, dtype="i4"):
    cells = rng.choice(np.prod(grid), count, replace=False)
    return np.stack(np.unravel_index(cells, grid), 1).astype(dtype)


def spoiled(rng, count):
    """With several rows at one site, and rows outside the grid."""
    rows = sites(rng, 30)[rng.integers(0, 30, count)]
    return np.where(rng.random(rows.shape) < 0.08, rng.choice(ODD_NUMBERS, rows.shape), rows)


def voxels(rng: np.random.Generator, count: int) -> np.ndarray:
    """Patches of surfaces in a lidar's grid."""
    patches = np.floor(sweep(rng, count // 8)[:, ::-1] / [0.2, 0.1, 0.1] + [10, 720, 720])
    cells = patches[:, None] + rng.integers([0, -2, -2], [2, 3, 3], (len(patches), 20, 3))
    cells = np.unique(cells.reshape(-1, 3).clip(0, np.array(LIDAR_GRID[1:]) - 1), axis=0)
    return np.pad(rng.permutation(cells)[:count], [(0, 0), (1, 0)]).astype(np.int32)
