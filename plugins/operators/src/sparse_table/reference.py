from collections.abc import Sequence

import torch
from torch import Tensor

from ..common.reference import padded
from ..common.sparse.reference import across_each_tap, cell_numbers


def reference(
    coordinates: Tensor,
    sites: Tensor,
    grid: Sequence[int],
    kernel: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    transposed: bool,
) -> Tensor:
    """coordinates (N, 4), sites (M, 4) -> the row (K, M) that each tap of a site reads, or -1."""
    cells, rows = padded(cell_numbers(coordinates, grid), 1, 2**31).sort(stable=True)
    table = []
    for others in across_each_tap(sites, not transposed, kernel, stride, padding, dilation):
        wanted = cell_numbers(others, grid)
        place = torch.searchsorted(cells, wanted)
        table.append(torch.where((cells[place] == wanted) & (wanted >= 0), rows[place], -1).int())
    return torch.stack(table)
