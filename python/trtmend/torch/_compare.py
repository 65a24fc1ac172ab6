"""Says how an output of the file differs from PyTorch's."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Difference:
    description: str
    is_not_finite: bool = False
    is_rare: bool = False


def error_of(actual: Array, expected: Array) -> Array:
    """Of each value, relative to its size plus the output's typical size.

    The median is taken as typical, so that a few huge values do not excuse the rest.
    """
    actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    sizes = np.abs(expected[np.isfinite(expected) & (expected != 0)])
    typical = np.median(sizes) if sizes.size else 1.0
    with np.errstate(invalid="ignore"):
        error = np.abs(actual - expected) / (np.abs(expected) + typical)
    is_same = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
    return np.where(is_same, 0.0, np.where(np.isnan(error), np.inf, error))


def difference(actual: Array, expected: Array, tolerance: float) -> Difference | None:
    if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
        return Difference(
            f"is {actual.dtype} {list(actual.shape)}, not {expected.dtype} {list(expected.shape)}"
        )
    error = error_of(actual, expected)
    is_wrong = error > tolerance if expected.dtype.kind == "f" else actual != expected
    if not is_wrong.any():
        return None
    worst = np.unravel_index(error.argmax(), error.shape)
    gap = abs(float(actual[worst]) - float(expected[worst]))
    return Difference(
        f"differs in {is_wrong.sum()} of {is_wrong.size} values; the worst, at "
        f"{[int(it) for it in worst]}, is {actual[worst]:.6g} and not {expected[worst]:.6g}: "
        f"off by {gap:.3g}, or {error[worst]:.3g} relatively",
        is_not_finite=bool((np.isfinite(expected) & ~np.isfinite(actual)).any()),
        is_rare=bool(is_wrong.mean() < 0.02),
    )
