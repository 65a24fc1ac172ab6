from torch import Tensor

from ..knn.reference import reference as knn
from ..three_interpolate.reference import reference as three_interpolate


def reference(
    points: Tensor,
    queries: Tensor,
    features: Tensor,
    tree: Tensor | None,
    epsilon: float,
    squared: bool,
) -> Tensor:
    """points (B, N, 3), queries (B, M, 3), features (B, C, N) -> features (B, C, M)."""
    distances, indices = knn(points, queries.float(), 3, squared=squared)
    closeness = 1 / (distances + epsilon)
    return three_interpolate(features, indices, closeness / closeness.sum(2, keepdim=True))
