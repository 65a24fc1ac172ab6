"""The usual forms of sampling, ball query and nearest neighbours, which all give indices."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor

from .. import ops
from .._decisions import rounding_of_products

Arguments = Mapping[str, Any]

PROBES = ((1.0, 0.0, 96, 7), (40.0, -0.5, 61, 16), (0.01, -0.5, 40, 3))
"""Each has a scale, a shift, a number of points and a number of results."""


@dataclass(frozen=True)
class Row:
    """One pick, or the points of one query, about which two results differ."""

    points: Tensor
    query: Tensor
    earlier: Tensor
    ours: Tensor
    theirs: Tensor
    slack: float


@dataclass(frozen=True)
class Form(ABC):
    """Its texts are names of the function's parameters."""

    points: str
    queries: str
    count: str
    channels_first: bool
    dtype: torch.dtype

    operator: ClassVar[str]
    starts_anywhere: ClassVar[bool] = False

    @property
    def parameters(self) -> set[str]:
        return {self.points, self.queries, self.count}

    def takes(self, arguments: Arguments) -> bool:
        clouds = [arguments[self.points], arguments[self.queries]]
        is_cloud = all(_is_cloud(it, self.channels_first) for it in clouds)
        return is_cloud and _is_count(arguments[self.count])

    def compute(self, arguments: Arguments) -> Tensor:
        points, queries = self._clouds(arguments)
        return self._indices(points, queries, arguments).to(self.dtype)

    def agree(
        self, arguments: Arguments, ours: Tensor, theirs: Any, is_exact: bool = False
    ) -> bool:
        if not isinstance(theirs, Tensor) or (ours.shape, ours.dtype) != (
            theirs.shape,
            theirs.dtype,
        ):
            return False
        ours, theirs = self._canonical(ours), self._canonical(theirs)
        if is_exact or torch.equal(ours, theirs):
            return torch.equal(ours, theirs)
        points, queries = (it.double() for it in self._clouds(arguments))
        slack = rounding_of_products(points.numpy(force=True), queries.numpy(force=True))
        differing = (ours != theirs).view(len(ours), ours.shape[1], -1).any(2).nonzero().tolist()
        if self.starts_anywhere:  # After one other pick, all the later ones differ.
            differing = [next(rows) for _, rows in itertools.groupby(differing, lambda it: it[0])]
        rows = (
            Row(
                points[item],
                queries[item, at % queries.shape[1]],
                ours[item, :at],
                ours[item, at],
                theirs[item, at],
                slack,
            )
            for item, at in differing
        )
        return all(self._is_near_tie(it, arguments) for it in rows)

    def probes(self, arguments: Arguments) -> Iterator[dict[str, Any]]:
        generator, like = torch.Generator().manual_seed(0), arguments[self.points]
        batch = min(2, len(like))
        for scale, shift, size, count in PROBES:
            points = (torch.rand(batch, size, 3, generator=generator) + shift) * scale
            points[:, 5] = 0
            queries = (torch.rand(batch, 11, 3, generator=generator) + shift) * scale
            clouds = {self.queries: queries, self.points: points}
            settings = self._settings(points, queries, scale)
            for name, it in clouds.items():
                clouds[name] = (it.mT.contiguous() if self.channels_first else it).to(like.device)
            yield {**clouds, self.count: count, **settings}

    def _clouds(self, arguments: Arguments) -> list[Tensor]:
        clouds = [arguments[self.points], arguments[self.queries]]
        return [it.transpose(1, 2) if self.channels_first else it for it in clouds]

    def _settings(self, points: Tensor, queries: Tensor, scale: float) -> dict[str, Any]:
        """The other arguments of a probe, whose clouds it may change."""
        return {}

    def _canonical(self, indices: Tensor) -> Tensor:
        return indices

    @abstractmethod
    def _indices(self, points: Tensor, queries: Tensor, arguments: Arguments) -> Tensor: ...

    @abstractmethod
    def _is_near_tie(self, row: Row, arguments: Arguments) -> bool: ...


@dataclass(frozen=True)
class Sampling(Form):
    operator = "FurthestPointSample"
    starts_anywhere = True

    def _indices(self, points: Tensor, queries: Tensor, arguments: Arguments) -> Tensor:
        return ops.furthest_point_sample(points, arguments[self.count])

    def _is_near_tie(self, row: Row, arguments: Arguments) -> bool:
        if not len(earlier := row.points[row.earlier]):
            return False
        mine, other = (_squared(earlier, row.points[it]).min() for it in (row.ours, row.theirs))
        return bool(abs(mine - other) <= row.slack)


@dataclass(frozen=True)
class Nearest(Form):
    is_sorted: bool
    operator = "Knn"

    def _indices(self, points: Tensor, queries: Tensor, arguments: Arguments) -> Tensor:
        return ops.knn(points, queries, arguments[self.count], squared=True)[1]

    def _canonical(self, indices: Tensor) -> Tensor:
        return indices if self.is_sorted else indices.sort(-1).values

    def _is_near_tie(self, row: Row, arguments: Arguments) -> bool:
        mine, other = (_squared(row.points[it], row.query) for it in (row.ours, row.theirs))
        return bool((self._canonical(mine) - self._canonical(other)).abs().max() <= row.slack)


@dataclass(frozen=True)
class Ball(Form):
    radius: str
    inclusive: bool
    repeats_first: bool
    missing: int | None
    """What stands for no point. None is the number of points."""
    operator = "BallQuery"

    @property
    def parameters(self) -> set[str]:
        return super().parameters | {self.radius}

    def takes(self, arguments: Arguments) -> bool:
        return super().takes(arguments) and isinstance(arguments[self.radius], int | float)

    def _indices(self, points: Tensor, queries: Tensor, arguments: Arguments) -> Tensor:
        count, radius = arguments[self.count], float(arguments[self.radius])
        hits = ops.ball_query(
            points, queries, count, radius, padding="minus_one", inclusive=self.inclusive
        ).long()
        if self.repeats_first:
            hits = torch.where(hits < 0, hits[..., :1], hits)
        return torch.where(
            hits < 0, points.shape[1] if self.missing is None else self.missing, hits
        )

    def _settings(self, points: Tensor, queries: Tensor, scale: float) -> dict[str, Any]:
        """One query has no point within reach, and one has a point at exactly the radius."""
        radius = 2.0 ** torch.tensor(scale / 4).log2().round().item()
        queries[:, 0], queries[:, 1], points[:, 0] = 4 * scale, 0, torch.tensor([radius, 0, 0])
        return {self.radius: radius}

    def _is_near_tie(self, row: Row, arguments: Arguments) -> bool:
        beyond = _squared(row.points, row.query) - arguments[self.radius] ** 2
        return bool(beyond.abs().min() <= row.slack)


def forms_of(arguments: Arguments, dtype: torch.dtype) -> Iterator[Form]:
    """Those that a call with these arguments could be."""
    counts = [name for name, it in arguments.items() if _is_count(it)]
    numbers = [name for name, it in arguments.items() if type(it) in (int, float)]
    tensors = [name for name, it in arguments.items() if isinstance(it, Tensor) and it.ndim]
    for channels_first, count in itertools.product((False, True), counts):
        if not 0 < len(tensors) < 3 or not all(
            _is_cloud(arguments[it], channels_first) for it in tensors
        ):
            continue
        for points, queries in dict.fromkeys(zip(tensors, reversed(tensors), strict=True)):
            common = points, queries, count, channels_first, dtype
            if points == queries:
                yield Sampling(*common)
            yield from (Nearest(*common, is_sorted) for is_sorted in (True, False))
            radii = [it for it in numbers if it != count and points != queries]
            for rest in itertools.product(radii, (True, False), (True, False), (None, 0, -1)):
                yield Ball(*common, *rest)


def _is_cloud(value: Any, channels_first: bool) -> bool:
    if not isinstance(value, Tensor) or value.ndim != 3 or value.dtype != torch.float32:
        return False
    return bool(value.shape[1 if channels_first else 2] == 3)


def _is_count(value: Any) -> bool:
    """Under an exporter, a length is a tensor or a symbol."""
    if isinstance(value, Tensor):
        return not value.ndim and value.dtype == torch.int64
    return type(value) in (int, torch.SymInt)


def _squared(points: Tensor, query: Tensor) -> Tensor:
    return (points - query).square().sum(-1)
