"""The number of stacked clouds, which some libraries read from their data.

The file takes as many as the example has, as it would with a static batch axis. No shape shows
that limit, so the file checks it, and spoils its outputs rather than give wrong ones.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor

from ._tracer import unseen

_current: ContextVar["CloudCounts | None"] = ContextVar("cloud_counts", default=None)


class CloudCounts:
    def __init__(self, assume: Callable[[str], None]) -> None:
        self._assume = assume
        self._counts: list[int] = []
        """Of each call in the first run, which is on the example."""
        self._calls = 0
        self.conditions: list[Tensor] = []

    @contextmanager
    def following(self) -> Iterator[None]:
        self._calls, self.conditions = 0, []
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    def count(self, numbers: Tensor) -> int:
        if self._calls == len(self._counts):
            self._counts.append(_counted(numbers))
        count, self._calls = self._counts[self._calls], self._calls + 1
        self.conditions.append((numbers >= count).float().sum() == 0)
        self._assume(
            f"No input stacks more clouds than the example's {count}. For one that does, every "
            "output is NaN, or -1 if it holds integers."
        )
        return count


def cloud_count(numbers: Tensor) -> int:
    """From the number of each point's cloud."""
    counts = _current.get()
    return counts.count(numbers) if counts else _counted(numbers)


def require(condition: Tensor) -> None:
    """The file is right only for inputs that meet it."""
    if counts := _current.get():
        counts.conditions.append(condition)


def guarded(outputs: list[Tensor]) -> list[Tensor]:
    counts = _current.get()
    if not counts or not counts.conditions:
        return outputs
    is_beyond = (~torch.stack(counts.conditions)).float().sum() > 0
    counts.conditions = []
    return [
        it.masked_fill(is_beyond, math.nan if it.is_floating_point() else -int(it.is_signed()))
        for it in outputs
    ]


def _counted(numbers: Tensor) -> int:
    with unseen():
        return max(1, int(numbers.max()) + 1) if numbers.numel() else 1
