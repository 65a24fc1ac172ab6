"""The calls that are measured: at full size for a GPU, and reduced for the executor."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator


@dataclass(frozen=True)
class Workload:
    op: str
    label: str
    attributes: dict[str, Any]
    make_inputs: Callable[[Generator], list[np.ndarray]]
    tolerance: float = 0.0
    """Absolute. Without one, all values must be equal."""
    is_slow: bool = False
    """Whether a baseline takes so long that one call is enough to time."""

    def __str__(self) -> str:
        return f"{self.op}, {self.label}"

    @functools.cached_property
    def inputs(self) -> list[np.ndarray]:
        return self.make_inputs(np.random.default_rng(0))

    def check(self, outputs: list[np.ndarray], expected: list[np.ndarray]) -> None:
        for got, wanted in zip(outputs, expected, strict=True):
            np.testing.assert_allclose(got, wanted, 0, self.tolerance, err_msg=str(self))


def sweep(rng: Generator, count: int) -> np.ndarray:
    """Like a lidar's, in metres: flat, and thinning out with range. Points come in no order."""
    reach, angle = 3 * 24 ** rng.random(count), rng.uniform(0, 2 * np.pi, count)
    height = rng.exponential(0.5, count) - 1.7
    return np.stack([reach * np.cos(angle), reach * np.sin(angle), height], -1).astype(np.float32)


def normal(rng: Generator, *shape: int) -> np.ndarray:
    return rng.standard_normal(shape, np.float32)


def sampling(points: int, samples: int) -> Workload:
    return Workload(
        "FurthestPointSample",
        f"{points:,} to {samples:,}",
        {"samples": samples},
        lambda rng: [sweep(rng, points)[None]],
        is_slow=True,
    )


def searches(points: int, queries: int) -> list[Workload]:
    def clouds(*counts: int) -> Callable[[Generator], list[np.ndarray]]:
        return lambda rng: [sweep(rng, count)[None] for count in counts]

    label, ball = f"{queries:,} in {points:,}", {"samples": 32, "radius": 0.8}
    return [
        Workload("BallQuery", label, ball, clouds(points, queries)),
        Workload("Knn", label, {"k": 16}, clouds(points, queries)),
        Workload("ThreeNN", label, {}, clouds(queries, points)),
    ]


def grouping(batch: int, channels: int, points: int, groups: int) -> Workload:
    def make(rng: Generator) -> list[np.ndarray]:
        indices = rng.integers(0, points, (batch, groups, 32), np.int32)
        return [normal(rng, batch, channels, points), indices]

    return Workload("GroupPoints", f"{batch}x{channels}x{points:,} to {groups:,}x32", {}, make)


def interpolation(batch: int, channels: int, points: int, queries: int) -> Workload:
    def make(rng: Generator) -> list[np.ndarray]:
        shape = (batch, queries, 3)
        taps = [rng.integers(0, points, shape, np.int32), rng.random(shape, np.float32)]
        return [normal(rng, batch, channels, points), *taps]

    label = f"{batch}x{channels}x{points:,} to {queries:,}"
    return Workload("ThreeInterpolate", label, {}, make, 2e-6)


def pillars(count: int, height: int, width: int) -> Workload:
    def make(rng: Generator) -> list[np.ndarray]:
        cells = np.divmod(rng.choice(height * width, count, replace=False), width)
        return [normal(rng, count, 64), np.stack(cells, -1).astype(np.int32)]

    attributes = {"grid_shape": [height, width], "channels_first": 1}
    return Workload("CreateVoxelGrid", f"{count:,} into 64x{height}x{width}", attributes, make)


def warping(*sizes: int) -> Workload:
    """Each pixel moves by up to one pixel, as with optical flow."""

    def make(rng: Generator) -> list[np.ndarray]:
        centres = np.stack(list(np.indices(sizes))[::-1], axis=-1)[None] + 0.5
        grid = (centres + rng.uniform(-1, 1, centres.shape)) * 2 / sizes[::-1] - 1
        return [normal(rng, 1, 64, *sizes), grid.astype(np.float32)]

    attributes = {"interpolation_mode": 0, "padding_mode": 0, "align_corners": 0}
    # A position near 256 is rounded to 3e-5, and neighbouring pixels differ by up to about 7.
    return Workload("GridSampler", "x".join(map(str, (64, *sizes))), attributes, make, 2e-4)


def correlation(shape: tuple[int, int, int], patch: int, step: int) -> Workload:
    return Workload(
        "Correlation",
        f"{patch**2} of {'x'.join(map(str, shape))}",
        {"patch_size": patch, "dilation_patch": step, "normalize": 1, "flatten_patch": 1},
        lambda rng: [normal(rng, 1, *shape), normal(rng, 1, *shape)],
        2e-6,
    )


def unique(rows: int) -> Workload:
    return Workload(
        "FixedShapeUnique",
        f"{rows:,}x3",
        {},
        lambda rng: [np.floor(sweep(rng, rows) / 0.2).astype(np.int32)],
    )


def voxelization(points: int) -> Workload:
    attributes = {
        "voxel_size": [0.2, 0.2, 8.0],
        "point_cloud_range": [-51.2, -51.2, -5.0, 51.2, 51.2, 3.0],
        "max_num_points": 20,
        "max_voxels": points // 5,
    }
    return Workload(
        "Voxelize",
        f"{points:,}x4",
        attributes,
        lambda rng: [np.hstack([sweep(rng, points), normal(rng, points, 1)])],
        is_slow=True,
    )


FULL = [
    sampling(4096, 1024),
    sampling(16_384, 4096),
    sampling(120_000, 16_384),
    *searches(16_384, 4096),
    *searches(120_000, 4096),
    grouping(4, 96, 4096, 1024),
    grouping(1, 64, 16_384, 4096),
    interpolation(4, 128, 4096, 16_384),
    pillars(12_000, 496, 432),
    warping(128, 256),
    warping(32, 64, 64),
    correlation((64, 128, 256), 9, 1),
    correlation((256, 48, 64), 21, 2),
    unique(200_000),
    voxelization(200_000),
]

# A search's longest block does not depend on how many blocks there are, so one of 256 will do.
REDUCED = [
    sampling(4096, 128),
    sampling(8192, 512),
    sampling(20_000, 512),
    *searches(16_384, 256),
    *searches(120_000, 256),
    grouping(1, 96, 4096, 256),
    interpolation(1, 128, 1024, 4096),
    pillars(1500, 124, 216),
    warping(128, 256),
    warping(32, 32, 32),
    correlation((64, 32, 64), 9, 1),
    correlation((64, 16, 64), 21, 2),
    unique(20_000),
    voxelization(4000),
]
