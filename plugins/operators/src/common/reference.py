"""What the references of several operators share."""

import functools
from collections.abc import Iterator

import torch
from torch import Tensor

DIFFERENCES_AT_A_TIME = 1 << 23


def squared_length(vectors: Tensor) -> Tensor:
    """In the order and precision of the kernels, so that the same points are chosen."""
    return functools.reduce(torch.add, (it * it for it in vectors.float().unbind(-1)))


def squared_distances(points: Tensor, queries: Tensor) -> Iterator[tuple[slice, Tensor]]:
    """Some of the M queries at a time, and their (B, some, N) distances.

    A caller writes its results into one tensor. Small ones, each kept between two large
    temporaries, would keep the allocator from using that memory again.
    """
    step = 1 + DIFFERENCES_AT_A_TIME // max(1, points.numel())
    for some in (slice(start, start + step) for start in range(0, queries.shape[1], step)):
        yield some, squared_length(points.float()[:, None] - queries.float()[:, some, None])


def padded(rows: Tensor, count: int, value: float) -> Tensor:
    return torch.cat([rows, rows.new_full((*rows.shape[:-1], count), value)], -1)


def kept_rows(rows: Tensor, mask: Tensor | None) -> list[Tensor]:
    """For each item of the batch, or for the only one."""
    if rows.ndim == 2:
        rows, mask = rows[None], None if mask is None else mask[None]
    return (
        list(rows) if mask is None else [it[keep != 0] for it, keep in zip(rows, mask, strict=True)]
    )
