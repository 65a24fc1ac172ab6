from torch import Tensor

from ..knn.reference import reference as knn


def reference(
    points: Tensor, queries: Tensor, tree: Tensor, k: int, squared: bool
) -> tuple[Tensor, Tensor]:
    """points (B, N, 3), queries (B, M, 3) -> distances and indices, both (B, M, k)."""
    return knn(points, queries, k, squared=squared)
