import torch
from torch import Tensor


def reference(data: Tensor, pointers: Tensor, reduction: str) -> Tensor:
    """data (N, ...), pointers (M + 1) -> (M, ...), each row of which combines a run of rows."""
    pointers = pointers.long().clamp(0, len(data))
    lengths = pointers.diff().clamp(min=0)
    segments = torch.repeat_interleave(lengths)
    shifts = pointers[:-1] - (lengths.cumsum(0) - lengths)
    rows = data.float()[torch.arange(len(segments), device=data.device) + shifts[segments]]
    targets = segments.view(-1, *[1] * (data.ndim - 1)).expand_as(rows)
    way = {"add": "sum", "mean": "mean", "max": "amax", "min": "amin"}[reduction]
    zeros = rows.new_zeros(len(lengths), *data.shape[1:])
    return zeros.scatter_reduce(0, targets, rows, way, include_self=False).to(data.dtype)
