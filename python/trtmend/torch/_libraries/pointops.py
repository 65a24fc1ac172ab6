"""Point Transformer's pointops, as openpoints carries it, and its descendant in Pointcept."""

import functools

import torch
from torch import Tensor

from .entry import Entry, UnsupportedError
from .stacked import Clouds, nearest, padded_with_first, sampled, within

FARTHEST_SQUARE = 1e10


def _sample(xyz: Tensor, offset: Tensor, new_offset: Tensor) -> Tensor:
    ends = new_offset.long()
    counts = ends - torch.cat([ends.new_zeros(1), ends[:-1]])
    return sampled(Clouds.ending_at(xyz, offset), counts).int()


def _knn(
    nsample: int, xyz: Tensor, new_xyz: Tensor | None, offset: Tensor, new_offset: Tensor
) -> tuple[Tensor, Tensor]:
    """A missing neighbour is the cloud's first point."""
    points = Clouds.ending_at(xyz, offset)
    queries = Clouds.ending_at(xyz if new_xyz is None else new_xyz, new_offset)
    return _neighbours(points, queries, nsample, queries.starts_in(points))


def _pointcept_knn(
    nsample: int,
    xyz: Tensor,
    offset: Tensor,
    new_xyz: Tensor | None = None,
    new_offset: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    points = queries = Clouds.ending_at(xyz, offset)
    if new_xyz is not None and new_offset is not None:
        queries = Clouds.ending_at(new_xyz, new_offset)
    return _neighbours(points, queries, nsample, -1)


def _neighbours(
    points: Clouds, queries: Clouds, k: int, missing: Tensor | int
) -> tuple[Tensor, Tensor]:
    squares, indices = nearest(points, queries, k)
    indices = torch.where(squares < FARTHEST_SQUARE, indices, missing)
    return indices.int(), squares.clamp(max=FARTHEST_SQUARE).sqrt()


def _ball_query(
    radius: float,
    nsample: int,
    xyz: Tensor,
    new_xyz: Tensor | None,
    offset: Tensor,
    new_offset: Tensor,
) -> Tensor:
    queries = Clouds.ending_at(xyz if new_xyz is None else new_xyz, new_offset)
    hits = within(Clouds.ending_at(xyz, offset), queries, nsample, radius)
    return padded_with_first(hits).clamp(min=0).int()


def _unrepeatable(*_: object) -> Tensor:
    raise UnsupportedError("its own choice among the hits, which is random or follows a heap")


def _group(input: Tensor, idx: Tensor) -> Tensor:
    return input[idx.long()]


def _subtract(input1: Tensor, input2: Tensor, idx: Tensor) -> Tensor:
    return input1[:, None] - _group(input2, idx)


def _aggregate(input: Tensor, position: Tensor, weight: Tensor, idx: Tensor) -> Tensor:
    shares = int(input.shape[1]) // int(weight.shape[2])
    return ((_group(input, idx) + position) * weight.repeat(1, 1, shares)).sum(1)


def _interpolate(
    xyz: Tensor, new_xyz: Tensor, feat: Tensor, offset: Tensor, new_offset: Tensor, k: int = 3
) -> Tensor:
    return _blend(feat, *_knn(k, xyz, new_xyz, offset, new_offset))


def _pointcept_interpolate(
    xyz: Tensor, new_xyz: Tensor, feat: Tensor, offset: Tensor, new_offset: Tensor, k: int = 3
) -> Tensor:
    return _blend(feat, *_pointcept_knn(k, xyz, offset, new_xyz, new_offset))


def _blend(features: Tensor, indices: Tensor, distances: Tensor) -> Tensor:
    weights = 1.0 / (distances + 1e-8)
    return (_group(features, indices) * (weights / weights.sum(1, keepdim=True))[..., None]).sum(1)


# PointWeb's and PAConv's module of this name takes batches, and has no `Subtraction`.
_original = functools.partial(Entry, "pointops.functions.pointops", beside="Subtraction")
LIBRARIES = {
    "point_transformer": [
        _original("FurthestSampling", _sample, needs_order=True),
        _original("KNNQuery", _knn, needs_order=True),
        _original("BallQuery", _ball_query, needs_order=True),
        _original("Grouping", _group),
        _original("Subtraction", _subtract),
        _original("Aggregation", _aggregate),
        _original("Interpolation", _interpolate, needs_order=True),
        _original("interpolation", _interpolate, needs_order=True),
    ],
    "pointcept": [
        Entry("pointops.sampling", "FarthestPointSampling", _sample, needs_order=True),
        Entry("pointops.query", "KNNQuery", _pointcept_knn, needs_order=True),
        Entry("pointops.query", "BallQuery", _unrepeatable),
        Entry("pointops.query", "RandomBallQuery", _unrepeatable),
        Entry("pointops.grouping", "Grouping", _group),
        Entry("pointops.subtraction", "Subtraction", _subtract),
        Entry("pointops.aggregation", "Aggregation", _aggregate),
        Entry("pointops.interpolation", "Interpolation", _pointcept_interpolate, needs_order=True),
    ],
}
