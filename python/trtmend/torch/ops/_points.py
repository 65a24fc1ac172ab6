"""The operators of PointNet++."""

import math
from collections.abc import Iterator
from typing import Literal

import torch
from torch import Tensor

from ._operator import operator

FIRST_GAP = 1e10
NEAR_ORIGIN = 1e-3
PAIRS_AT_A_TIME = 1 << 22


@operator("FurthestPointSample", lambda it: [(it.points[0], it.samples)], torch.int32)
def furthest_point_sample(
    points: Tensor, samples: int, *, skip_near_origin: bool = False
) -> Tensor:
    """points (B, N, 3) -> indices (B, samples), each the furthest from those before it."""
    picks = points.new_zeros(len(points), samples, dtype=torch.int64)
    points = points.detach()
    gaps = torch.full_like(points[..., 0], FIRST_GAP, dtype=torch.float32)
    if skip_near_origin:
        gaps[squared_length(points).double() <= NEAR_ORIGIN] = -1
    batch = torch.arange(len(points), device=points.device)
    for number in range(1, samples if points.numel() else 0):
        last = points[batch, picks[:, number - 1], None]
        gaps = torch.fmin(gaps, squared_length(points.float() - last.float()))
        picks[:, number] = gaps.argmax(1)
    return picks.int()


@operator("BallQuery", lambda it: [(*it.queries[:2], it.samples)], torch.int32)
def ball_query(
    points: Tensor,
    queries: Tensor,
    samples: int,
    radius: float,
    *,
    min_radius: float = 0.0,
    padding: Literal["first_hit", "minus_one"] = "first_hit",
    inclusive: bool = False,
    squared: bool = False,
) -> Tensor:
    """points (B, N, 3), queries (B, M, 3) -> indices (B, M, samples) of the first within reach."""
    radii = points.new_tensor([min_radius, radius], dtype=torch.float32)
    inner, outer = radii if squared else radii * radii
    miss = points.shape[1]
    parts = []
    for distances in _squared_distances(points.detach(), queries.detach()):
        is_hit = distances <= outer if inclusive else distances < outer
        is_hit &= (distances >= inner) | (distances == 0)
        candidates = torch.where(is_hit, torch.arange(miss, device=points.device), miss)
        parts.append(_padded(candidates, samples, miss).topk(samples, largest=False).values)
    hits = torch.cat(parts, 1)
    if padding == "minus_one":
        return hits.masked_fill(hits == miss, -1).int()
    hits = torch.where(hits == miss, hits[..., :1], hits)
    return hits.masked_fill(hits == miss, 0).int()


@operator("Knn", lambda it: [(*it.queries[:2], it.k)] * 2, "queries", torch.int32)
def knn(points: Tensor, queries: Tensor, k: int, *, squared: bool = False) -> tuple[Tensor, Tensor]:
    """points (B, N, 3), queries (B, M, 3) -> distances and indices, both (B, M, k)."""
    parts = []
    for distances in _squared_distances(points, queries):
        distances = _padded(distances.masked_fill(distances.isnan(), math.inf), k, math.inf)
        parts.append([it[..., :k].clone() for it in distances.sort(stable=True)])
    distances, indices = (torch.cat(it, 1) for it in zip(*parts, strict=True))
    indices = indices.masked_fill(distances.isinf(), 0)
    if not squared:  # PyTorch's float32 root may be off in the last place.
        distances = distances.double().sqrt().float()
    return distances.to(queries.dtype), indices.int()


@operator("ThreeNN", lambda it: [(*it.queries[:2], 3)] * 2, "queries", torch.int32)
def three_nn(queries: Tensor, points: Tensor, *, squared: bool = False) -> tuple[Tensor, Tensor]:
    """queries (B, M, 3), points (B, N, 3) -> distances and indices, both (B, M, 3)."""
    return knn(points, queries, 3, squared=squared)


@operator("GroupPoints", lambda it: [(*it.features[:2], *it.indices[1:])], "features")
def group_points(features: Tensor, indices: Tensor) -> Tensor:
    """features (B, C, N), indices (B, M) or (B, M, K) -> (B, C, M) or (B, C, M, K)."""
    batch, channels, count = features.shape
    # One more point, of zeros, answers for every index that is out of range.
    safe = indices.long().masked_fill((indices < 0) | (indices >= count), count)
    taken = _padded(features, 1, 0).gather(2, safe.flatten(1)[:, None].expand(-1, channels, -1))
    return taken.view(batch, channels, *indices.shape[1:])


@operator("ThreeInterpolate", lambda it: [(*it.features[:2], it.indices[1])], "features")
def three_interpolate(features: Tensor, indices: Tensor, weights: Tensor) -> Tensor:
    """features (B, C, N), indices and weights (B, M, 3) -> their weighted sums (B, C, M)."""
    terms = group_points(features, indices).float() * weights[:, None].float()
    return terms.sum(3).to(features.dtype)


def squared_length(vectors: Tensor) -> Tensor:
    """In the order and precision of the kernels, so that the same points are chosen."""
    x, y, z = vectors.float().unbind(-1)
    return (x * x + y * y) + z * z


def _squared_distances(points: Tensor, queries: Tensor) -> Iterator[Tensor]:
    """(B, some of M, N) at a time."""
    for some in queries.split(1 + PAIRS_AT_A_TIME // max(1, points[..., 0].numel()), 1):
        yield squared_length(points.float()[:, None] - some.float()[:, :, None])


def _padded(rows: Tensor, count: int, value: float) -> Tensor:
    return torch.cat([rows, rows.new_full((*rows.shape[:-1], count), value)], -1)
