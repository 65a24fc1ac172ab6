import math
from collections.abc import Sequence

import torch
from torch import Tensor

from ..common.reference import kept_rows


def reference(
    features: Tensor,
    indices: Tensor,
    features_mask: Tensor | None,
    indices_mask: Tensor | None,
    grid_shape: list[int],
    wrap_negative: bool,
    channels_first: bool,
) -> Tensor:
    """features (N, C), indices (M, K) -> a grid (*grid_shape, C) of zeros and those features.

    All tensors may have a batch axis first.
    """
    lengths, channels = indices.new_tensor(grid_shape, dtype=torch.int64), features.shape[-1]
    cell_count = math.prod(grid_shape)
    grid = features.new_zeros(math.prod(features.shape[:-2]), cell_count, channels)
    items = zip(kept_rows(features, features_mask), kept_rows(indices, indices_mask), strict=True)
    for item, (rows, cells) in enumerate(items):
        cells = cells[: len(rows), : len(grid_shape)].long()
        if wrap_negative:
            cells = torch.where(cells < 0, cells + lengths, cells)
        [inside] = torch.where(((cells >= 0) & (cells < lengths)).all(1))
        last = inside.new_full([cell_count], -1)
        last.scatter_reduce_(0, _flat(cells[inside], grid_shape), inside, "amax")
        grid[item, last >= 0] = rows[last[last >= 0]]
    grid = grid.view(*features.shape[:-2], *grid_shape, channels)
    return grid.movedim(-1, features.ndim - 2).contiguous() if channels_first else grid


def _flat(cells: Tensor, lengths: Sequence[int]) -> Tensor:
    strides = [math.prod(lengths[axis + 1 :]) for axis in range(len(lengths))]
    return (cells * cells.new_tensor(strides)).sum(1)
