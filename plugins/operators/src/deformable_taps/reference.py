from collections.abc import Sequence

import torch
from torch import Tensor

from ..common.bilinear.reference import corners


def reference(
    input: Tensor,
    offset: Tensor,
    mask: Tensor,
    kernel: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
) -> Tensor:
    """input (B, C, H, W), offset (B, K, 2, oH, oW), mask (B, K, oH, oW) -> (B, C, K, oH, oW)."""
    batch, channels, height, width = input.shape
    taps, rows, columns = (torch.arange(it, device=input.device) for it in mask.shape[1:])
    y = rows[:, None] * stride[0] - padding[0] + (taps // kernel[1] * dilation[0]).view(-1, 1, 1)
    x = columns * stride[1] - padding[1] + (taps % kernel[1] * dilation[1]).view(-1, 1, 1)
    planes = torch.cat([input.float().flatten(2), input.new_zeros(batch, channels, 1)], 2)
    sums = planes.new_zeros(batch, channels, mask.shape[1:].numel())
    down, right = offset.float().unbind(2)
    for is_inside, pixel, weight in corners(x + right, y + down, width, height):
        places = torch.where(is_inside, pixel, height * width).flatten(1)[:, None]
        weights = torch.where(is_inside, weight * mask, 0).flatten(1)[:, None]
        sums += planes.gather(2, places.expand_as(sums)) * weights
    return sums.view(batch, channels, *mask.shape[1:]).to(input.dtype)
