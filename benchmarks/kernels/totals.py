"""The plugin calls of whole networks, each on the results of those before it.

The layers between them are TensorRT's, so random features stand for their results.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from operators import rotated_nms, voxelize
from operators._sparse import LIDAR_GRID, voxels
from operators._workload import Workload, normal, sweep

Run = Callable[[Workload], list[np.ndarray]]
"""Runs one plugin, and keeps account of its cost."""


def call(run: Run, op: str, *inputs: np.ndarray, **attributes: Any) -> list[np.ndarray]:
    return run(Workload(op, "in a network", attributes, lambda _: list(inputs)))


class Layer(NamedTuple):
    channels: int
    kernel: tuple[int, ...] = (3, 3, 3)
    stride: tuple[int, ...] = (1, 1, 1)
    padding: tuple[int, ...] = (1, 1, 1)

    @property
    def is_submanifold(self) -> bool:
        return self.stride == (1, 1, 1)


SECOND = [
    *[Layer(16)] * 2,
    *[Layer(32, stride=(2, 2, 2)), Layer(32), Layer(32)],
    *[Layer(64, stride=(2, 2, 2)), Layer(64), Layer(64)],
    *[Layer(64, stride=(2, 2, 2), padding=(0, 1, 1)), Layer(64), Layer(64)],
    Layer(128, (3, 1, 1), (2, 1, 1), (0, 0, 0)),
]


@dataclass(frozen=True)
class SparseBackbone:
    """SECOND's, in float16, with the capacities that an export has by default."""

    count: int

    def __str__(self) -> str:
        return f"SECOND's backbone, {self.count:,} voxels, float16"

    def inputs(self) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng(0)
        sites = voxels(rng, self.count)
        return normal(rng, len(sites), 4).astype("f2"), sites

    def layers(self) -> Iterator[tuple[Layer, np.ndarray]]:
        rng, channels = np.random.default_rng(1), 4
        for layer in SECOND:
            weight = normal(rng, layer.channels, math.prod(layer.kernel), channels)
            yield layer, (weight / math.sqrt(4 * channels)).astype("f2")
            channels = layer.channels

    def __call__(self, run: Run) -> list[np.ndarray]:
        """The last layer's features and sites, without the spare rows."""
        (features, sites), grid, table = self.inputs(), LIDAR_GRID, None
        spread, first = np.ones(3, int), len(sites)
        for layer, weight in self.layers():
            window = {
                "grid": grid,
                "kernel": layer.kernel,
                "stride": layer.stride,
                "padding": layer.padding,
            }
            reached = sites
            if not layer.is_submanifold:
                kernel, stride, padding = map(np.array, layer[1:])
                grid = [1, *(np.array(grid[1:]) + 2 * padding - kernel) // stride + 1]
                spread = (spread + kernel - 2) // stride + 1
                room = np.zeros(min(first * spread.prod(), math.prod(grid)), np.int32)
                reached, _ = call(run, "SparseSites", sites, room, output_grid=grid, **window)
            if table is None or not layer.is_submanifold:
                [table] = call(run, "SparseTable", sites, reached, **window)
            zeros = np.zeros((1, layer.channels), "f2")
            [features] = call(run, "SparseConv", features, table, weight, zeros[0], zeros, relu=1)
            sites, table = reached, table if layer.is_submanifold else None
        return [it[sites[:, 0] >= 0] for it in (features, sites)]


@dataclass(frozen=True)
class CenterPoint:
    """Voxels, SECOND's backbone on as many, and an NMS for each of nuScenes' six heads."""

    points: int

    def __str__(self) -> str:
        return f"CenterPoint, {self.points:,} points, float16"

    def __call__(self, run: Run) -> list[np.ndarray]:
        *_, count = run(voxelize.workload(self.points))
        SparseBackbone(count.item())(run)
        return [it for _ in range(6) for it in run(rotated_nms.workload(1000, 83))]


@dataclass(frozen=True)
class PwcNet:
    """Its five cost volumes. TensorRT's own layer does the warping between them."""

    height: int
    width: int

    def __str__(self) -> str:
        return f"PWC-Net, {self.height}x{self.width}"

    def __call__(self, run: Run) -> list[np.ndarray]:
        rng, volumes = np.random.default_rng(0), []
        for level, channels in enumerate([32, 64, 96, 128, 196], 2):
            pair = normal(rng, 2, 1, channels, self.height >> level, self.width >> level)
            volumes += call(run, "LeakyCorrelation", *pair, patch_size=9, normalize=1)
        return volumes


@dataclass(frozen=True)
class PointNet:
    """PointRCNN's multi-scale PointNet++: four levels of two radii, and the way back up."""

    points: int
    is_combined: bool = True
    """Whether the calls are those that `fix` writes, or one for each of the library's functions."""
    channels: tuple[int, ...] = (1, 96, 256, 512, 1024)

    def __str__(self) -> str:
        return f"PointNet++, {self.points:,} points{', not combined' * (not self.is_combined)}"

    def __call__(self, run: Run) -> list[np.ndarray]:
        rng, results = np.random.default_rng(0), list[np.ndarray]()
        clouds, features = [sweep(rng, self.points)[None]], normal(rng, 1, 1, self.points)
        trees = []
        for level, radii in enumerate([(0.1, 0.5), (0.5, 1.0), (1.0, 2.0), (2.0, 4.0)]):
            cloud = clouds[-1]
            is_shared = self.is_combined and cloud.shape[1] > 4096
            trees.append(call(run, "PointTree", cloud)[0] if is_shared else np.zeros(1, np.int32))
            picks = self.sample(run, cloud, trees[-1], level)
            clouds.append(call(run, "GroupPoints", cloud.mT, picks)[0].mT)
            for radius, samples in zip(radii, (16, 32), strict=True):
                ball = {"radius": radius, "samples": samples}
                indices, offsets = self.group(run, cloud, clouds[-1], trees[-1], ball)
                results += [offsets, *call(run, "GroupPoints", features, indices)]
            features = normal(rng, 1, self.channels[level + 1], picks.shape[1])
        for level in 4, 3, 2, 1:
            features = normal(rng, 1, self.channels[level], clouds[level].shape[1])
            results += self.interpolate(run, clouds[level], clouds[level - 1], features)
        return results

    def sample(self, run: Run, cloud: np.ndarray, tree: np.ndarray, level: int) -> np.ndarray:
        samples = cloud.shape[1] // 4
        if self.is_combined and level > 0:
            return np.arange(samples, dtype=np.int32)[None]
        if tree.ndim == 2:
            return call(run, "TreeSample", cloud, tree, samples=samples)[0]
        return call(run, "FurthestPointSample", cloud, samples=samples)[0]

    def group(
        self,
        run: Run,
        cloud: np.ndarray,
        centres: np.ndarray,
        tree: np.ndarray,
        ball: dict[str, Any],
    ) -> list[np.ndarray]:
        if self.is_combined:
            return call(run, "BallGroup", cloud, centres, tree, **ball)
        [indices] = call(run, "BallQuery", cloud, centres, **ball)
        return [indices, call(run, "GroupPoints", cloud.mT, indices)[0] - centres.mT[..., None]]

    def interpolate(
        self, run: Run, points: np.ndarray, queries: np.ndarray, features: np.ndarray
    ) -> list[np.ndarray]:
        if self.is_combined:
            return call(run, "NearestInterpolate", points, queries, features, np.zeros(1, np.int32))
        distances, indices = call(run, "ThreeNN", queries, points)
        closeness = 1 / (distances + 1e-8)
        weights = closeness / closeness.sum(2, keepdims=True)
        return call(run, "ThreeInterpolate", features, indices, weights)


Network = Callable[[Run], list[np.ndarray]]

TIMED: list[Network] = [PointNet(16_384), PointNet(16_384, is_combined=False), PwcNet(448, 1024)]
TIMED += [SparseBackbone(100_000), CenterPoint(300_000)]

FEW_CHANNELS = (1, 8, 8, 8, 8)
COUNTED: list[Network] = [PointNet(4352, it, FEW_CHANNELS) for it in (True, False)]
COUNTED += [PwcNet(64, 128), SparseBackbone(200), CenterPoint(1000)]
