"""torch_scatter, and PyG's own `scatter`. The composite functions, such as softmax, call these."""

import functools
from typing import Any

import torch
from torch import Tensor

from .. import ops
from .._node import as_length, length_for
from .entry import Entry, UnsupportedError
from .stacked import check_order

WAYS = {"sum": "sum", "mul": "prod", "mean": "sum", "max": "amax", "min": "amin"}


def _spread(index: Tensor, like: Tensor, dim: int) -> Tensor:
    index = index[(None,) * dim] if index.ndim == 1 else index
    return index[(..., *[None] * (like.ndim - index.ndim))].expand_as(like)


def _worst(reduce: str, dtype: torch.dtype) -> Any:
    """What a maximum or a minimum starts from."""
    limits = torch.finfo(dtype) if dtype.is_floating_point else torch.iinfo(dtype)
    return limits.min if reduce == "max" else limits.max


def _without_nan(reduce: str, src: Tensor) -> Tensor:
    worst = _worst(reduce, src.dtype)
    return torch.where(src > worst if reduce == "max" else src < worst, src, worst)


def _positions(src: Tensor, index: Tensor, dim: int, start: Tensor, best: Tensor) -> Tensor:
    """Where each of the `best` is first in `src`. One that is its `start` gets the length."""
    length = src.shape[dim]
    places = _spread(torch.arange(length, device=src.device), src, dim)
    wins = (src == best.gather(dim, index)) & (src != start.gather(dim, index))
    none = torch.zeros_like(best, dtype=torch.int64) + length
    return none.scatter_reduce(dim, index, torch.where(wins, places, length), "amin")


def _scatter(
    reduce: str,
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: Any = None,
) -> Any:
    dim, is_extreme = dim % src.ndim, reduce in ("max", "min")
    spread = _spread(index, src, dim)
    start = out
    if start is None:
        shape = list(src.shape)
        shape[dim] = length_for(index) if dim_size is None else dim_size
        start = src.new_full(
            shape, _worst(reduce, src.dtype) if is_extreme else int(reduce == "mul")
        )
    updates = _without_nan(reduce, src) if is_extreme else src
    result = start.scatter_reduce(dim, spread, updates, WAYS[reduce])
    if reduce == "mean":
        along = min(dim, index.ndim - 1)
        shape = [*index.shape[:along], start.shape[dim], *index.shape[along + 1 :]]
        counts = src.new_zeros(shape).scatter_add(along, index, src.new_ones(index.shape))
        counts = _spread(counts.clamp(min=1), result, dim)
        result = result / counts if src.is_floating_point() else result // counts
    if not is_extreme:
        return result if out is None else out.copy_(result)
    positions = _positions(src, spread, dim, start, result)
    return result.masked_fill(result == start, 0) if out is None else out.copy_(result), positions


def _segment_coo(
    reduce: str, src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: Any = None
) -> Any:
    if out is not None:
        raise UnsupportedError("`out`")
    check_order(index)
    return _scatter(reduce, src, index, index.ndim - 1, None, dim_size)


def _gather_coo(src: Tensor, index: Tensor, out: Tensor | None = None) -> Tensor:
    check_order(index)
    shape = (*src.shape[: index.ndim - 1], index.shape[-1], *src.shape[index.ndim :])
    result = src.gather(
        index.ndim - 1, index[(..., *[None] * (src.ndim - index.ndim))].expand(shape)
    )
    return result if out is None else out.copy_(result)


def _segments(indptr: Tensor, rows: Any) -> Tensor:
    """The segment of each row, where the rows before the first are in -1."""
    if indptr.ndim != 1:
        raise UnsupportedError("an `indptr` of several axes")
    check_order(indptr)
    marks = indptr.new_zeros(rows + 1).index_add(0, indptr.clamp(max=rows), torch.ones_like(indptr))
    return marks[:-1].cumsum(0) - 1


def _segment_csr(reduce: str, src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Any:
    count, segments = indptr.shape[0] - 1, _segments(indptr, src.shape[0])
    # What is in no segment goes to a spare one. `fix` drops whatever of this is not used.
    by_index = _scatter(reduce, src, torch.where(segments < 0, count, segments), 0, None, count + 1)
    result, *positions = (it[:-1] for it in (by_index if reduce in ("max", "min") else [by_index]))
    if src.dtype in (torch.float32, torch.float16):
        rows, way = _without_nan(reduce, src) if positions else src, reduce.replace("sum", "add")
        result = ops.segment_reduce(rows, indptr, reduction=way)  # type: ignore[arg-type]
    result = result if out is None else out.copy_(result)
    return (result, *positions) if positions else result


def _gather_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    if out is not None:
        raise UnsupportedError("`out`")
    return src[_segments(indptr, as_length(indptr[-1]))]


def _pyg_scatter(
    src: Tensor, index: Tensor, dim: int = 0, dim_size: Any = None, reduce: str = "sum"
) -> Tensor:
    """PyG's reads the length in Python. Under an exporter, its maximum of negative numbers is 0."""
    dim, shape = dim % src.ndim, list(src.shape)
    shape[dim] = length_for(index) if dim_size is None else dim_size
    if reduce == "any":
        return src.new_zeros(shape).scatter(dim, _spread(index, src, dim), src)
    if reduce[-3:] in ("max", "min"):
        way, spread = WAYS[reduce[-3:]], _spread(index, src, dim)
        return src.new_zeros(shape).scatter_reduce(dim, spread, src, way, include_self=False)
    total: Tensor = _scatter(reduce.replace("add", "sum"), src, index, dim, None, shape[dim])
    return total


def _entry(file: str, name: str, equivalent: Any) -> Entry:
    is_sorted = file != "scatter"
    return Entry(f"torch_scatter.{file}", name, equivalent, runs_on_cpu=True, needs_order=is_sorted)


LIBRARIES = {
    "torch_scatter": [
        *(_entry("scatter", f"scatter_{it}", functools.partial(_scatter, it)) for it in WAYS),
        *(
            _entry(
                file,
                f"segment_{it}_{file[-3:]}",
                functools.partial(reduce, it.replace("add", "sum")),
            )
            for file, reduce in (("segment_coo", _segment_coo), ("segment_csr", _segment_csr))
            for it in ("sum", "add", "mean", "max", "min")
        ),
        _entry("segment_coo", "gather_coo", _gather_coo),
        _entry("segment_csr", "gather_csr", _gather_csr),
    ],
    "pyg": [Entry("torch_geometric.utils._scatter", "scatter", _pyg_scatter, runs_on_cpu=True)],
}
