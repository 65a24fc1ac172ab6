"""The rows that each sparse layer has room for, where the user wants fewer than can occur."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor

from .._report import Error

MARGIN = 1.25
"""On the most sites that the sample frames have."""

_current: ContextVar["Capacities | None"] = ContextVar("capacities", default=None)


class Capacities:
    def __init__(self, limits: Sequence[int] = ()) -> None:
        """One for each layer that makes new sites, in the order of their calls, or none at all."""
        self.limits = list(limits)
        self.counts: list[Tensor] = []
        """How many sites each of those layers has made in the last run."""

    @staticmethod
    def around(frames: Sequence[Sequence[Tensor]]) -> "Capacities":
        most = (max(map(int, it)) for it in zip(*frames, strict=True))
        return Capacities([math.ceil(max(1, it) * MARGIN) for it in most])

    @contextmanager
    def following(self) -> Iterator[None]:
        self.counts, token = [], _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    def overflow(self) -> Tensor:
        if len(self.counts) != len(self.limits):
            raise Error(
                f"There are {len(self.limits)} capacities, but {len(self.counts)} sparse layers "
                "make new sites."
            )
        counts = torch.cat(self.counts)
        return (counts > counts.new_tensor(self.limits)).float().sum() > 0


def next_capacity() -> int | None:
    """That of the layer whose count is noted next."""
    capacities = _current.get()
    limits = capacities.limits[len(capacities.counts) :] if capacities else []
    return limits[0] if limits else None


def note_count(count: Tensor) -> None:
    if capacities := _current.get():
        capacities.counts.append(count)
