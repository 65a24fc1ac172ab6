"""What the references of several operators share."""

from collections.abc import Iterator

import torch
from torch import Tensor

PAIRS_AT_A_TIME = 1 << 22


def squared_length(vectors: Tensor) -> Tensor:
    """In the order and precision of the kernels, so that the same points are chosen."""
    x, y, z = vectors.float().unbind(-1)
    return (x * x + y * y) + z * z


def squared_distances(points: Tensor, queries: Tensor) -> Iterator[Tensor]:
    """(B, some of M, N) at a time."""
    for some in queries.split(1 + PAIRS_AT_A_TIME // max(1, points[..., 0].numel()), 1):
        yield squared_length(points.float()[:, None] - some.float()[:, :, None])


def padded(rows: Tensor, count: int, value: float) -> Tensor:
    return torch.cat([rows, rows.new_full((*rows.shape[:-1], count), value)], -1)


def kept_rows(rows: Tensor, mask: Tensor | None) -> list[Tensor]:
    """For each item of the batch, or for the only one."""
    if rows.ndim == 2:
        rows, mask = rows[None], None if mask is None else mask[None]
    return (
        list(rows) if mask is None else [it[keep != 0] for it, keep in zip(rows, mask, strict=True)]
    )
