import math

import torch
from torch import Tensor

from ..common.reference import padded, squared_distances


def reference(points: Tensor, queries: Tensor, k: int, squared: bool) -> tuple[Tensor, Tensor]:
    """points (B, N, D), queries (B, M, D) -> distances and indices, both (B, M, k)."""
    distances = queries.new_empty(*queries.shape[:2], k, dtype=torch.float32)
    indices = torch.empty_like(distances, dtype=torch.int64)
    for some, squares in squared_distances(points, queries):
        squares = padded(squares.masked_fill(squares.isnan(), math.inf), k, math.inf)
        # The bits of a distance are in its order, and the index below them settles ties.
        keys = squares.detach().view(torch.int32).long() << 32
        keys += torch.arange(keys.shape[-1], device=keys.device)
        indices[:, some] = nearest = keys.topk(k, largest=False).indices
        distances[:, some] = squares.gather(-1, nearest)
    indices = indices.masked_fill(distances.isinf(), 0)
    if not squared:  # PyTorch's float32 root may be off in the last place.
        distances = distances.double().sqrt().float()
    return distances.to(queries.dtype), indices.int()
