import torch
from torch import Tensor

from ..common.bilinear.reference import corners


def reference(
    value: Tensor, shapes: Tensor, starts: Tensor, locations: Tensor, weights: Tensor
) -> Tensor:
    """value (B, S, H, D), locations (B, Q, H, L, P, 2), weights (B, Q, H, L, P) -> (B, Q, H, D)."""
    batch, rows, heads, channels = value.shape
    padded = torch.cat([value.float(), value.new_zeros(batch, 1, heads, channels)], 1)
    items = torch.arange(batch, device=value.device).view(-1, 1, 1, 1)
    own_heads = torch.arange(heads, device=value.device).view(-1, 1)
    sums = padded.new_zeros(*weights.shape[:3], channels)
    for level, ((height, width), start) in enumerate(
        zip(shapes.tolist(), starts.tolist(), strict=True)
    ):
        if min(height, width) < 1 or not 0 <= start < rows or height * width > rows:
            continue
        x, y = locations[:, :, :, level].float().unbind(-1)
        for is_inside, pixel, weight in corners(x * width - 0.5, y * height - 0.5, width, height):
            exists = is_inside & (start + pixel < rows)
            found = padded[items, torch.where(exists, start + pixel, rows), own_heads]
            sums += (
                found * torch.where(exists, weight * weights[:, :, :, level], 0)[..., None]
            ).sum(3)
    return sums.to(value.dtype)
