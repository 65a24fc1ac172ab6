"""Calls as large as those of a lidar detector: 16k points, and a grid of 496 by 432 pillars."""

import numpy as np

from families import points_reference, voxel_reference
from families.case import Case

POINTS, GRID = 16384, (496, 432)


def clouds(*counts):
    # Whole coordinates keep every distance exact.
    return lambda rng: [np.float32(rng.integers(0, 200, (1, count, 3))) for count in counts]


def pillars(rng):
    features, cells = rng.random((POINTS, 64), np.float32), rng.integers(0, GRID, (POINTS, 2))
    return [features, cells, *(rng.random((2, POINTS)) < 0.9)]


def sweep(rng):
    return [np.float32(rng.random((POINTS, 4)) * [*GRID[::-1], 1, 1]), np.ones(POINTS, bool)]


def updates(rng):
    cells = np.prod(GRID)
    values = np.float32(rng.integers(0, 9, (cells + POINTS, 8)))
    return [values[:cells], rng.integers(0, cells, POINTS), values[cells:]]


PILLAR_SIZES = {
    "voxel_size": [1.0, 1.0, 1.0],
    "point_cloud_range": [0.0, 0.0, 0.0, *map(float, GRID[::-1]), 1.0],
    "max_num_points": 32,
    "max_voxels": 16000,
}

REAL_SIZES = [
    Case(op, "real", *rest)
    for op, *rest in [
        (
            "FurthestPointSample",
            {"samples": 1024},
            clouds(POINTS),
            points_reference.furthest_point_sample,
        ),
        (
            "BallQuery",
            {"samples": 32, "radius": 16.0},
            clouds(POINTS, 1024),
            points_reference.ball_query,
        ),
        ("Knn", {"k": 16, "squared": 1}, clouds(POINTS, 1024), points_reference.knn),
        ("CreateVoxelGrid", {"grid_shape": GRID}, pillars, voxel_reference.grid),
        ("FixedShapeUnique", {}, lambda rng: pillars(rng)[1:3], voxel_reference.unique),
        ("Voxelize", PILLAR_SIZES, sweep, voxel_reference.voxelize),
        ("ScatterReduce", {"reduction": 0}, updates, voxel_reference.scatter),
    ]
]
