from typing import Any

from torch import Tensor

from ..ball_query.reference import reference as ball_query
from ..group_points.reference import reference as group_points


def reference(
    points: Tensor, queries: Tensor, tree: Tensor | None, **settings: Any
) -> tuple[Tensor, Tensor]:
    """points (B, N, 3), queries (B, M, 3) -> indices (B, M, S) and offsets (B, 3, M, S)."""
    indices = ball_query(points, queries, **settings)
    offsets = group_points(points.mT, indices).float() - queries.mT[..., None].float()
    return indices, offsets.to(points.dtype)
