"""Searches and sampling in clouds that are stacked into one list of points.

Our operators take a batch. So each cloud gets a copy of the list, in which the points of the others
are infinitely far away. An index is then one into the whole list.
"""

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from .. import ops
from .._cloud_counts import require
from .._node import as_length, is_capturing, is_tracing
from .._watch import is_from_inputs
from .entry import UnsupportedError


@dataclass(frozen=True)
class Clouds:
    rows: Tensor
    pointers: Tensor | None
    """Where each cloud starts, and where the last ends. None for a single one."""

    def __post_init__(self) -> None:
        if self.pointers is not None:
            check_order(self.pointers)
            if is_eager() and self.pointers[[0, -1]].tolist() != [0, len(self.rows)]:
                raise ValueError(f"The stacked clouds do not have {len(self.rows)} points in all.")

    @staticmethod
    def ending_at(rows: Tensor, ends: Tensor) -> "Clouds":
        return Clouds(rows, torch.cat([ends.new_zeros(1), ends]).long())

    @staticmethod
    def of_lengths(rows: Tensor, lengths: Tensor) -> "Clouds":
        return Clouds.ending_at(rows, lengths.long().cumsum(0))

    @property
    def positions(self) -> Tensor:
        return torch.arange(self.rows.shape[0], device=self.rows.device)

    def as_points(self) -> Tensor:
        """(clouds, rows, coordinates)"""
        if self.pointers is None:
            return self.rows[None]
        positions = self.positions
        is_own = (positions >= self.pointers[:-1, None]) & (positions < self.pointers[1:, None])
        return torch.where(is_own[..., None], self.rows, math.inf)

    def as_queries(self) -> Tensor:
        count = 1 if self.pointers is None else self.pointers.shape[0] - 1
        return self.rows[None].expand(count, -1, -1)

    def own(self, results: Tensor) -> Tensor:
        """From (clouds, rows, columns), what each row has found in its own cloud."""
        if self.pointers is None:
            return results[0]
        return results.flatten(0, 1)[self._numbers() * self.rows.shape[0] + self.positions]

    def starts_in(self, points: "Clouds") -> Tensor:
        """(rows, 1): the first of the points that each row may search."""
        assert points.pointers is not None
        return points.pointers[self._numbers()][:, None]

    def _numbers(self) -> Tensor:
        assert self.pointers is not None
        is_past = self.positions[:, None] >= self.pointers[1:]
        return is_past.long().sum(1).clamp(max=self.pointers.shape[0] - 2)


def is_eager() -> bool:
    return not is_tracing() and not is_capturing()


def check_order(numbers: Tensor) -> None:
    if is_eager() and (numbers[..., 1:] < numbers[..., :-1]).any():
        raise ValueError("The numbers or the ends of stacked clouds or segments must ascend.")


def pointers_of(numbers: Tensor | None, count: Any) -> Tensor | None:
    """From the number of each row's cloud."""
    if numbers is None:
        return None
    check_order(numbers)
    return torch.searchsorted(numbers, torch.arange(count + 1, device=numbers.device).to(numbers))


def nearest(points: Clouds, queries: Clouds, k: int) -> tuple[Tensor, Tensor]:
    """Squared distances and indices. A missing neighbour is infinitely far away."""
    distances, indices = ops.knn(points.as_points(), queries.as_queries(), k, squared=True)
    return queries.own(distances), queries.own(indices).long()


def within(points: Clouds, queries: Clouds, count: int, radius: float, **options: Any) -> Tensor:
    """The first points within the radius, and then -1."""
    cloud, centres = spatial(points.as_points()), spatial(queries.as_queries())
    hits = ops.ball_query(cloud, centres, count, radius, padding="minus_one", **options)
    return queries.own(hits).long()


def padded_with_first(hits: Tensor) -> Tensor:
    return torch.where(hits < 0, hits[:, :1], hits)


def spatial(points: Tensor) -> Tensor:
    if points.shape[-1] > 3:
        raise UnsupportedError("points that have more than three coordinates")
    return points if points.shape[-1] == 3 else F.pad(points, (0, 3 - int(points.shape[-1])))


def sampled(points: Clouds, counts: Tensor | list[int], most: Any = None) -> Tensor:
    """So many picks from each cloud in turn. `most` is no less than any of the counts."""
    assert points.pointers is not None
    if isinstance(counts, list):
        most = max(counts)
    elif most is None:
        most = as_length(counts.max())
        if is_from_inputs(counts) or isinstance(most, torch.SymInt):
            most = points.rows.shape[0]
            require(counts.max() <= most)
    # Each cloud comes to the front, and copies of its first point follow, which are never picked.
    starts, ends = points.pointers[:-1, None], points.pointers[1:, None]
    places = starts + points.positions
    places = torch.where(places < ends, places, starts.clamp(max=points.rows.shape[0] - 1))
    picks = ops.furthest_point_sample(spatial(points.rows)[places], most) + starts
    if isinstance(counts, list):
        return torch.cat([picks[cloud, :count] for cloud, count in enumerate(counts)])
    if starts.shape[0] == 1:
        return picks[0, : as_length(counts[0])]
    return picks[torch.arange(picks.shape[1], device=picks.device) < counts[:, None]]
