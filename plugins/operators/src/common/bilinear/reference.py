from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor


def corners(
    x: Tensor, y: Tensor, width: Any, height: Any
) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """For each pixel around a position: whether it is inside, its number, its weight."""
    for row in (y.floor(), y.floor() + 1):
        for column in (x.floor(), x.floor() + 1):
            is_inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
            pixel = row.long() * width + column.long()
            weight = (1 - (y - row).abs()) * (1 - (x - column).abs())
            yield is_inside, torch.where(is_inside, pixel, 0), weight
