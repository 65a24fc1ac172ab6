from collections.abc import Sequence

import torch
from torch import Tensor

from ..common.sparse.reference import across_each_tap, cell_numbers


def reference(
    coordinates: Tensor,
    room: Tensor,
    grid: Sequence[int],
    output_grid: Sequence[int],
    kernel: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    transposed: bool,
) -> tuple[Tensor, Tensor]:
    """coordinates (N, 4), room (M) -> the active output sites (M, 4), and their count (1)."""
    inputs = coordinates[cell_numbers(coordinates, grid) >= 0]
    reached = across_each_tap(inputs, transposed, kernel, stride, padding, dilation)
    each_tap = (cell_numbers(it, output_grid) for it in reached)
    cells = torch.cat([it[it >= 0] for it in each_tap]).unique()
    sites = coordinates.new_full((len(room), 4), -1, dtype=torch.int32)
    sites[: len(cells)] = torch.stack(torch.unravel_index(cells[: len(room)], output_grid), 1)
    return sites, sites.new_tensor([len(cells)])
