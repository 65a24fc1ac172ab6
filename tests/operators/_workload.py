"""A call that the benchmark measures."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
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


def varied(workload: Workload, label: str, change: Callable[[np.ndarray], np.ndarray]) -> Workload:
    """The same call, with `change` made to each input."""
    return replace(
        workload,
        label=f"{workload.label}, {label}",
        make_inputs=lambda rng: [change(it) for it in workload.make_inputs(rng)],
    )


def in_float16(workload: Workload) -> Workload:
    narrowed = varied(workload, "float16", lambda it: it.astype("f2") if it.dtype == "f4" else it)
    return replace(narrowed, tolerance=workload.tolerance and 4e-3)


def with_strays(clouds: np.ndarray) -> np.ndarray:
    """Point 0 is in the sample from which the tree's grid is chosen."""
    strayed = clouds.copy()
    strayed[:, [0, clouds.shape[1] // 2]] = [[4e4, -4e4, 4e4], [-900, 0, 0]]
    return strayed


def with_duplicates(clouds: np.ndarray) -> np.ndarray:
    """As when a short sweep is padded to a fixed size with its own points."""
    return clouds[:, np.arange(clouds.shape[1]) % (clouds.shape[1] // 2)]


def harder_clouds(workload: Workload) -> list[Workload]:
    return [
        varied(
            workload, "batch of 8", lambda it: it * np.linspace(1, 2, 8, dtype="f4")[:, None, None]
        ),
        varied(workload, "two stray points", with_strays),
        varied(workload, "each point twice", with_duplicates),
    ]
