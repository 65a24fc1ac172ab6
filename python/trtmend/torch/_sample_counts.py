"""Furthest point sampling whose count follows a dynamic axis, as `n // 4` does.

The operator's count is fixed. But fewer picks are the first of more, so the node makes as many as
the largest input needs, and a slice keeps the right number.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch import Tensor

from . import ops
from ._call import Model
from ._redirect import Function, redirected
from ._tracer import unseen


class SampleCounts:
    def __init__(self) -> None:
        self.counts: list[Any] = []
        """Those of the last run."""
        self.limits: list[int] = []
        """Those of the largest input, once they are needed."""

    def adopt_as_limits(self) -> None:
        with unseen():
            self.limits = [int(it) for it in self.counts]

    @property
    def may_vary(self) -> bool:
        return not all(isinstance(it, int) for it in self.counts)

    @contextmanager
    def following(self, model: Model) -> Iterator[None]:
        self.counts = []
        with redirected({ops.furthest_point_sample: self._sample}, model):
            yield

    def _sample(self, original: Function, points: Tensor, samples: Any, **options: Any) -> Any:
        number = len(self.counts)
        self.counts.append(samples)
        if isinstance(samples, int) or not self.limits:
            return original(points, samples, **options)
        return original(points, self.limits[number % len(self.limits)], **options)[:, :samples]
