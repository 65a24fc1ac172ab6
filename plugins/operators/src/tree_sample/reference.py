from torch import Tensor

from ..furthest_point_sample.reference import reference as sample


def reference(points: Tensor, tree: Tensor, samples: int, skip_near_origin: bool) -> Tensor:
    """points (B, N, 3) -> indices (B, samples), each the furthest from those before it."""
    return sample(points, samples, skip_near_origin)
