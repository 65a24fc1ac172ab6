from torch import Tensor


def reference(data: Tensor, indices: Tensor, updates: Tensor, reduction: str) -> Tensor:
    """data (N, ...), indices (M), updates (M, ...) -> data, combined with the rows' updates."""
    is_inside = (indices >= -len(data)) & (indices < len(data))
    rows, updates = indices[is_inside].long() % max(1, len(data)), updates[is_inside].float()
    targets = rows.view(-1, *[1] * (data.ndim - 1)).expand_as(updates)
    way = {"add": "sum", "mul": "prod", "max": "amax", "min": "amin"}[reduction]
    return data.float().scatter_reduce(0, targets, updates, way).to(data.dtype)
