from torch import Tensor

from ..knn.reference import reference as knn


def reference(queries: Tensor, points: Tensor, squared: bool) -> tuple[Tensor, Tensor]:
    """queries (B, M, 3), points (B, N, 3) -> distances and indices, both (B, M, 3)."""
    return knn(points, queries, 3, squared=squared)
