"""A call that the benchmark measures."""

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
