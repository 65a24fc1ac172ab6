"""torch_cluster, and the same operators in pyg-lib, which PyG calls from 2.8 on."""

import functools
import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import ops
from .._cloud_counts import cloud_count, require
from .entry import Entry
from .stacked import Clouds, nearest, pointers_of, sampled, spatial, within

EXACT_DENOMINATOR = 256
"""With a ratio such as 1/4, float32 makes no error, so integers give the same count."""


def _matrix(points: Tensor) -> Tensor:
    return points[:, None] if points.ndim == 1 else points.flatten(1)


def pointers_of_both(
    batch_x: Tensor | None, batch_y: Tensor | None, batch_size: Any = None
) -> list[Tensor | None]:
    if batch_x is None or batch_y is None:
        return [None, None]
    count = cloud_count(torch.cat([batch_x, batch_y])) if batch_size is None else batch_size
    return [pointers_of(it, count) for it in (batch_x, batch_y)]


def _pointers(index: Tensor | None, size: Any = None) -> Tensor | None:
    return pointers_of(index, cloud_count(index) if size is None and index is not None else size)


def _share_of(length: Any, ratio: float) -> Any:
    """Rounded up, after a product in float32."""
    numerator, denominator = ratio.as_integer_ratio()
    if denominator <= EXACT_DENOMINATOR:
        return (length * numerator + denominator - 1) // denominator
    if isinstance(length, Tensor):
        return (length.float() * ratio).ceil().long()
    return math.ceil(np.float32(int(length)) * np.float32(ratio))


def _sample(
    src: Tensor, ptr: Tensor | None, ratio: float = 0.5, random_start: bool = True
) -> Tensor:
    points = Clouds(_matrix(src), ptr)
    most = _share_of(src.shape[0], ratio)
    if ptr is not None:
        lengths = ptr[1:] - ptr[:-1]
        if lengths.shape[0] > 1:
            return sampled(points, _share_of(lengths, ratio), most)
        require(lengths[0] == src.shape[0])
    return ops.furthest_point_sample(spatial(points.rows)[None], most)[0].long()


def _fps(
    src: Tensor,
    batch: Tensor | None = None,
    ratio: Tensor | float | None = None,
    random_start: bool = True,
    batch_size: int | None = None,
    ptr: Tensor | list[int] | None = None,
) -> Tensor:
    ptr = torch.tensor(ptr, device=src.device) if isinstance(ptr, list) else ptr
    ptr = _pointers(batch, batch_size) if ptr is None else ptr
    return _sample(src, ptr, 0.5 if ratio is None else float(ratio))


def _edges(neighbours: Tensor, is_kept: Tensor) -> Tensor:
    queries = torch.arange(neighbours.shape[0], device=neighbours.device)[:, None]
    pairs = torch.stack([queries.expand_as(neighbours).flatten(), neighbours.flatten()])
    return pairs.index_select(1, is_kept.flatten().nonzero()[:, 0])


def _knn_by_pointers(
    x: Tensor,
    y: Tensor,
    ptr_x: Tensor | None = None,
    ptr_y: Tensor | None = None,
    k: int = 1,
    cosine: bool = False,
    num_workers: int = 1,
) -> Tensor:
    x, y = _matrix(x), _matrix(y)
    if cosine:
        x, y = (it / (it * it).sum(1, keepdim=True).sqrt() for it in (x, y))
    squares, neighbours = nearest(Clouds(x, ptr_x), Clouds(y, ptr_y), k)
    return _edges(neighbours, squares < math.inf)


def _knn(
    x: Tensor,
    y: Tensor,
    k: int,
    batch_x: Tensor | None = None,
    batch_y: Tensor | None = None,
    cosine: bool = False,
    num_workers: int = 1,
    batch_size: int | None = None,
) -> Tensor:
    ptr_x, ptr_y = pointers_of_both(batch_x, batch_y, batch_size)
    return _knn_by_pointers(x, y, ptr_x, ptr_y, k, cosine)


def _radius_by_pointers(
    x: Tensor,
    y: Tensor,
    ptr_x: Tensor | None = None,
    ptr_y: Tensor | None = None,
    r: float = 1.0,
    max_num_neighbors: int = 32,
    num_workers: int = 1,
    ignore_same_index: bool = False,
) -> Tensor:
    points, queries = Clouds(_matrix(x), ptr_x), Clouds(_matrix(y), ptr_y)
    # The library squares the radius before it rounds it to float32.
    hits = within(points, queries, max_num_neighbors + ignore_same_index, r * r, squared=True)
    is_kept = hits >= 0
    if ignore_same_index:
        is_kept = is_kept & (hits != queries.positions[:, None])
        is_kept = is_kept & (is_kept.long().cumsum(1) <= max_num_neighbors)
    return _edges(hits, is_kept)


def _radius(
    x: Tensor,
    y: Tensor,
    r: float,
    batch_x: Tensor | None = None,
    batch_y: Tensor | None = None,
    max_num_neighbors: int = 32,
    num_workers: int = 1,
    batch_size: int | None = None,
    ignore_same_index: bool = False,
) -> Tensor:
    ptr_x, ptr_y = pointers_of_both(batch_x, batch_y, batch_size)
    return _radius_by_pointers(x, y, ptr_x, ptr_y, r, max_num_neighbors, 1, ignore_same_index)


def _nearest_by_pointers(
    x: Tensor, y: Tensor, ptr_x: Tensor | None = None, ptr_y: Tensor | None = None
) -> Tensor:
    return nearest(Clouds(_matrix(y), ptr_y), Clouds(_matrix(x), ptr_x), 1)[1][:, 0]


def _nearest(
    x: Tensor, y: Tensor, batch_x: Tensor | None = None, batch_y: Tensor | None = None
) -> Tensor:
    return _nearest_by_pointers(x, y, *pointers_of_both(batch_x, batch_y))


def _grid_cluster(
    pos: Tensor, size: Tensor, start: Tensor | None = None, end: Tensor | None = None
) -> Tensor:
    pos = _matrix(pos)
    start, end = pos.amin(0) if start is None else start, pos.amax(0) if end is None else end
    cells, counts = ((pos - start) / size).long(), ((end - start) / size).long() + 1
    number = cells[:, -1]
    for axis in reversed(range(pos.shape[1] - 1)):
        number = number * counts[axis] + cells[:, axis]
    return number


_ordered = functools.partial(Entry, runs_on_cpu=True, needs_order=True)
FIRST_POINT = {"random_start": False}
PYG = "torch.ops.pyg"
LIBRARIES = {
    # On the CPU, `radius` keeps other hits.
    "torch_cluster": [
        _ordered("torch_cluster.fps", "fps", _fps, settled=FIRST_POINT),
        _ordered("torch_cluster.knn", "knn", _knn),
        _ordered("torch_cluster.radius", "radius", _radius, runs_on_cpu=False),
        _ordered("torch_cluster.nearest", "nearest", _nearest),
        Entry("torch_cluster.grid", "grid_cluster", _grid_cluster, runs_on_cpu=True),
    ],
    "pyg_lib": [
        _ordered(PYG, "fps", _sample, settled=FIRST_POINT),
        _ordered(PYG, "knn", _knn_by_pointers),
        _ordered(PYG, "radius", _radius_by_pointers, runs_on_cpu=False),
        _ordered(PYG, "nearest", _nearest_by_pointers),
        Entry(PYG, "grid_cluster", _grid_cluster, runs_on_cpu=True),
        _ordered("torch_geometric.index", "index2ptr", _pointers),
        _ordered(
            "torch_geometric.nn.pool",
            "_batch_to_ptr",
            lambda batch, batch_size=None: _pointers(batch, batch_size),
        ),
    ],
}
