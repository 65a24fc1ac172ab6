import torch
from torch import Tensor

from ..common.reference import squared_length

FIRST_GAP = 1e10
NEAR_ORIGIN = 1e-3


def reference(points: Tensor, samples: int, skip_near_origin: bool) -> Tensor:
    """points (B, N, 3) -> indices (B, samples), each the furthest from those before it."""
    picks = points.new_zeros(len(points), samples, dtype=torch.int64)
    points = points.detach()
    gaps = torch.full_like(points[..., 0], FIRST_GAP, dtype=torch.float32)
    if skip_near_origin:
        gaps[squared_length(points).double() <= NEAR_ORIGIN] = -1
    batch = torch.arange(len(points), device=points.device)
    for number in range(1, samples if points.numel() else 0):
        last = points[batch, picks[:, number - 1], None]
        gaps = torch.fmin(gaps, squared_length(points.float() - last.float()))
        picks[:, number] = gaps.argmax(1)
    return picks.int()
