"""Says how an output of the file differs from PyTorch's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ._errors import CannotVerifyError

Array = NDArray[Any]

AT_A_TIME = 1 << 20


@dataclass(frozen=True)
class Difference:
    description: str
    is_not_finite: bool = False
    count: float = math.inf
    error: float = math.inf


def errors_of(actual: Array, expected: Array) -> Array:
    """Of each value, relative to its size plus the output's typical size.

    The median is taken as typical, so that a few huge values do not excuse the rest.
    """
    sizes = np.abs(expected[np.isfinite(expected) & (expected != 0)])
    typical = float(np.median(sizes, overwrite_input=True)) if sizes.size else 1.0
    errors = np.empty(expected.size, np.float32)
    actual_row, expected_row = actual.reshape(-1), expected.reshape(-1)
    for start in range(0, expected.size, AT_A_TIME):
        part = slice(start, start + AT_A_TIME)
        got, wanted = actual_row[part].astype(np.float64), expected_row[part].astype(np.float64)
        with np.errstate(invalid="ignore", over="ignore"):
            error = np.abs(got - wanted) / (np.abs(wanted) + (typical or 1.0))
            is_same = (got == wanted) | (np.isnan(got) & np.isnan(wanted))
            errors[part] = np.where(is_same, 0.0, np.where(np.isnan(error), np.inf, error))
    return errors.reshape(expected.shape)


def difference(actual: Array, expected: Array, tolerance: float) -> Difference | None:
    if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
        return Difference(
            f"is {actual.dtype} {list(actual.shape)}, not {expected.dtype} {list(expected.shape)}"
        )
    error = errors_of(actual, expected)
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
        count=int(is_wrong.sum()),
        error=float(error[worst]),
    )


def are_close(tensors: Sequence[Tensor], others: Sequence[Tensor], tolerance: float = 1e-4) -> bool:
    """For two runs of PyTorch."""

    def array(tensor: Tensor) -> Array:
        return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True)

    return len(tensors) == len(others) and not any(
        difference(array(it), array(other), tolerance)
        for it, other in zip(tensors, others, strict=True)
    )


def arrays(tensors: Sequence[Tensor]) -> list[Array]:
    try:
        return [it.numpy(force=True) for it in tensors]
    except TypeError as error:
        raise CannotVerifyError(f"NumPy lacks a type of the model ({error}).") from error
