"""PyTorch3D, whose clouds are padded to one length. `p1` holds the queries."""

import math

import torch
from torch import Tensor

from .. import ops
from .entry import Entry, UnsupportedError
from .pointnet import squared_distances_to

LARGEST_K = 128


def _is_within(lengths: Tensor, count: int) -> Tensor:
    """(B, count, 1)"""
    return (torch.arange(count, device=lengths.device) < lengths[:, None])[..., None]


def _without_padding(points: Tensor, lengths: Tensor) -> Tensor:
    """A point at infinity is nobody's neighbour."""
    return torch.where(_is_within(lengths, points.shape[1]), points, math.inf)


def _require_xyz(points: Tensor) -> None:
    if points.shape[2] != 3:
        raise UnsupportedError("points that do not have three coordinates")


def _knn(
    p1: Tensor,
    p2: Tensor,
    lengths1: Tensor,
    lengths2: Tensor,
    K: int,
    version: int,
    norm: int = 2,
    return_sorted: bool = True,
) -> tuple[Tensor, Tensor]:
    if isinstance(norm, bool):  # Before 0.6.2, this place was that of `return_sorted`.
        norm = 2
    points = _without_padding(p2, lengths2)
    if norm == 2 and K <= LARGEST_K:
        distances, indices = ops.knn(points, p1, K, squared=True)
    else:
        offsets = p1[:, :, None] - points[:, None]
        terms = offsets * offsets if norm == 2 else offsets.abs()
        distances, indices = terms.sum(3).topk(K, largest=False)
    is_found = _is_within(lengths1, p1.shape[1]) & _is_within(lengths2, K).transpose(1, 2)
    return torch.where(is_found, distances, 0.0), torch.where(is_found, indices.long(), 0)


def _ball_query(
    p1: Tensor,
    p2: Tensor,
    lengths1: Tensor,
    lengths2: Tensor,
    K: int,
    radius: float,
    skip_points_outside_cube: bool = False,
) -> tuple[Tensor, Tensor]:
    _require_xyz(p1)
    hits = ops.ball_query(_without_padding(p2, lengths2), p1, K, radius, padding="minus_one")
    hits = torch.where(_is_within(lengths1, p1.shape[1]), hits, -1)
    return torch.where(hits >= 0, squared_distances_to(p2, p1, hits), 0.0), hits.long()


def _sample(
    points: Tensor,
    lengths: Tensor | None = None,
    K: int | list[int] | Tensor = 50,
    random_start_point: bool = False,
) -> tuple[Tensor, Tensor]:
    _require_xyz(points)
    points = points.float()
    counts = K if isinstance(K, list) else K.tolist() if isinstance(K, Tensor) else K
    samples = max(counts) if isinstance(counts, list) else counts
    if lengths is None:
        lengths = torch.ones_like(points[..., 0], dtype=torch.int64).sum(1)
    else:  # Copies of the first pick are not picked.
        points = torch.where(_is_within(lengths, points.shape[1]), points, points[:, :1])
    if isinstance(counts, list):
        lengths = torch.minimum(lengths, torch.tensor(counts, device=lengths.device))
    picks = ops.furthest_point_sample(points, samples).long()
    picks = torch.where(_is_within(lengths, samples)[..., 0], picks, -1)
    return _masked_gather(points, picks), picks


def _masked_gather(points: Tensor, idx: Tensor) -> Tensor:
    grouped = ops.group_points(points.transpose(1, 2), idx)
    return grouped.permute(0, *range(2, grouped.ndim), 1).contiguous()


def _knn_gather(x: Tensor, idx: Tensor, lengths: Tensor | None = None) -> Tensor:
    if lengths is None:
        lengths = torch.ones_like(x[..., 0], dtype=torch.int64).sum(1)
    return _masked_gather(
        x, torch.where(_is_within(lengths, idx.shape[2]).transpose(1, 2), idx, -1)
    )


ENTRIES = [
    Entry("pytorch3d.ops.knn", "_knn_points", _knn, runs_on_cpu=True),
    Entry("pytorch3d.ops.ball_query", "_ball_query", _ball_query, runs_on_cpu=True),
    Entry(
        "pytorch3d.ops.sample_farthest_points",
        "sample_farthest_points",
        _sample,
        runs_on_cpu=True,
        settled={"random_start_point": False},
    ),
    # These two are plain PyTorch, but branch on values or assign through masks.
    Entry("pytorch3d.ops.knn", "knn_gather", _knn_gather, runs_on_cpu=True),
    Entry("pytorch3d.ops.utils", "masked_gather", _masked_gather, runs_on_cpu=True),
]
