import math

import torch
from torch import Tensor

from ..common.reference import padded, squared_distances


def reference(points: Tensor, queries: Tensor, k: int, squared: bool) -> tuple[Tensor, Tensor]:
    """points (B, N, 3), queries (B, M, 3) -> distances and indices, both (B, M, k)."""
    parts = []
    for distances in squared_distances(points, queries):
        distances = padded(distances.masked_fill(distances.isnan(), math.inf), k, math.inf)
        # The bits of a distance are in its order, and the index below them settles ties.
        keys = distances.detach().view(torch.int32).long() << 32
        keys += torch.arange(keys.shape[-1], device=keys.device)
        nearest = keys.topk(k, largest=False).indices
        parts.append([distances.gather(-1, nearest), nearest])
    distances, indices = (torch.cat(it, 1) for it in zip(*parts, strict=True))
    indices = indices.masked_fill(distances.isinf(), 0)
    if not squared:  # PyTorch's float32 root may be off in the last place.
        distances = distances.double().sqrt().float()
    return distances.to(queries.dtype), indices.int()
