"""Voxels, one point at a time."""

import math

import numpy as np

from operators._case import Case
from operators._rows import LENGTHS, ODD_FLOATS, below, mask, one_of
from operators._sizes import GRID, POINTS, floats
from operators._workload import Workload, normal, sweep

OP = "Voxelize"

MASKS = 1


def reference(points, mask, voxel_size, point_cloud_range, max_num_points, max_voxels):
    if points.ndim == 2:
        settings = (voxel_size, point_cloud_range, max_num_points, max_voxels)
        *each_voxel, num_voxels = reference(points[None], mask[None], *settings)
        return [*(it[0] for it in each_voxel), num_voxels]
    batch, _, features = points.shape
    voxels = np.zeros((batch, max_voxels, max_num_points, features), points.dtype)
    coords = np.zeros((batch, max_voxels, 3), np.int32)
    num_points = np.zeros((batch, max_voxels), np.int32)
    num_voxels = np.zeros(batch, np.int32)

    size, (low, high) = np.float32(voxel_size), np.float32(point_cloud_range).reshape(2, 3)
    lengths = [math.floor(length + 0.5) for length in ((high - low) / size).tolist()]
    with np.errstate(all="ignore"):
        cells = np.floor((points[..., :3].astype(np.float32) - low) / size)
    is_kept = (mask != 0) & np.all((cells >= 0) & (cells < lengths), axis=-1)
    for cloud, kept in enumerate(is_kept):
        numbers = {}
        for point, (x, y, z) in zip(points[cloud, kept], cells[cloud, kept].tolist(), strict=True):
            voxel = numbers.setdefault((z, y, x), len(numbers))
            if voxel < max_voxels and num_points[cloud, voxel] < max_num_points:
                coords[cloud, voxel] = z, y, x
                voxels[cloud, voxel, num_points[cloud, voxel]] = point
                num_points[cloud, voxel] += 1
        num_voxels[cloud] = min(len(numbers), max_voxels)
    return [voxels, coords, num_points, num_voxels]


def case(label, shape, values=None, dtype=np.float32, is_example=False, share=0.9, **changes):
    attributes = {
        "voxel_size": [0.5, 0.4, 1.5],
        "point_cloud_range": [-2.0, -1.0, 0.0, 2.0, 1.0, 3.0],
        "max_num_points": 4,
        "max_voxels": 50,
    }

    def make_inputs(rng):
        points = values(rng, shape) if values else rng.normal(0.5, 1, shape)
        return [points.astype(dtype), mask(rng, shape[:-1], share)]

    return Case(OP, label, attributes | changes, make_inputs, reference, 0, is_example)


CASES = [
    case("example", (200, 4), is_example=True),
    case("half batch", (3, 150, 5), dtype=np.float16, is_example=True),
    *(case(f"{length} points", (length, 3)) for length in LENGTHS),
    case("long batch", (2, 1100, 3), max_voxels=90, max_num_points=40),
    case("no batch", (0, 9, 3)),
    case("one slot", (2, 99, 4), max_voxels=1, max_num_points=1),
    case("one cell", (2, 99, 4), voxel_size=[4.0, 2.0, 3.0], max_num_points=99),
    case("none kept", (99, 4), share=0),
    case("none inside", (99, 4), below(20, 10)),
    case("on the edges", (900, 3), lambda rng, size: rng.integers(-21, 31, size) / 10),
    case("rounded grid", (900, 3), voxel_size=[1.6, 0.9, 0.8]),
    case("256 cells", (900, 3), voxel_size=[0.25, 0.25, 1.5], max_voxels=300),
    case("fine grid", (2, 300, 3), voxel_size=[0.002, 0.002, 0.003], max_voxels=200),
    case("odd floats", (900, 4), one_of([*ODD_FLOATS, 0.5, 0.5, 0.9, 0.9])),
]


def over_the_grid(rng):
    return [np.float32(rng.random((POINTS, 4)) * [*GRID[::-1], 1, 1]), np.ones(POINTS, bool)]


PILLAR_SIZES = {
    "voxel_size": [1.0, 1.0, 1.0],
    "point_cloud_range": [0.0, 0.0, 0.0, *map(float, GRID[::-1]), 1.0],
    "max_num_points": 32,
    "max_voxels": 16000,
}


REAL_SIZES = [Case(OP, "real", PILLAR_SIZES, over_the_grid, reference)]


def too_large(length):
    half = length // 2 + 1
    yield {}, [floats(2, half, 3)]
    yield {}, [floats(1, length)]
    yield {"max_voxels": 2**16, "max_num_points": half >> 15}, [floats(1, 3)]


def workload(points: int) -> Workload:
    attributes = {
        "voxel_size": [0.2, 0.2, 8.0],
        "point_cloud_range": [-51.2, -51.2, -5.0, 51.2, 51.2, 3.0],
        "max_num_points": 20,
        "max_voxels": points // 5,
    }
    return Workload(
        OP,
        f"{points:,}x4",
        attributes,
        lambda rng: [np.hstack([sweep(rng, points), normal(rng, points, 1)])],
        is_slow=True,
    )


TIMED = [workload(200_000)]
COUNTED = [workload(4000)]
