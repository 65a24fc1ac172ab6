"""What the references of the sparse operators share."""

import itertools
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

LONGEST_AXIS = 1 << 20


def cell_numbers(sites: Tensor, grid: Sequence[int]) -> Tensor:
    """-1 for a site outside the grid."""
    numbers = torch.zeros_like(sites[:, 0], dtype=torch.int64)
    for column, length in zip(sites.unbind(1), grid, strict=True):
        numbers = numbers * length + column
    return torch.where(((sites >= 0) & (sites < sites.new_tensor(grid))).all(1), numbers, -1)


def across_each_tap(
    sites: Tensor, is_coarse: bool, kernel: Sequence[int], *steps: Sequence[int]
) -> Iterator[Tensor]:
    """The site at the tap's other end, or one in item -1. `steps`: stride, padding, dilation."""
    stride, padding, dilation = (sites.new_tensor(it, dtype=torch.int64) for it in steps)
    is_sound = ((sites >= 0) & (sites < LONGEST_AXIS)).all(1)
    for tap in itertools.product(*map(range, kernel)):
        shift = stride.new_tensor(tap) * dilation - padding
        other, exists = sites[:, 1:] * stride + shift, is_sound
        if not is_coarse:
            other = (sites[:, 1:] - shift) // stride
            exists = exists & (other * stride + shift == sites[:, 1:]).all(1)
        yield torch.cat([torch.where(exists, sites[:, 0], -1)[:, None], other], 1)
