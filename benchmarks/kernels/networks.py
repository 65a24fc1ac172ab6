"""The plugin calls of whole networks, each on the results of those before it.

The layers between them are TensorRT's, so random features stand for their results.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from operators._sparse import LIDAR_GRID, voxels
from operators._workload import Workload, normal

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


Network = Callable[[Run], list[np.ndarray]]

TIMED: list[Network] = [SparseBackbone(100_000)]
COUNTED: list[Network] = [SparseBackbone(200)]
