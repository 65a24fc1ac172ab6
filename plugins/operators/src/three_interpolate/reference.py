from torch import Tensor

from ..group_points.reference import reference as group_points


def reference(features: Tensor, indices: Tensor, weights: Tensor) -> Tensor:
    """features (B, C, N), indices and weights (B, M, 3) -> their weighted sums (B, C, M)."""
    terms = group_points(features, indices).float() * weights[:, None].float()
    return terms.sum(3).to(features.dtype)
