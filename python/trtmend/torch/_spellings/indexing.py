"""Writing into a tensor at given places, where a place may be named twice."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import ops
from .._errors import ExporterError
from .._node import Node, is_tracing, length_for
from .._redirect import Function
from .._source import user_line
from .._tracer import unseen, untraced
from .opset import has_opset

WAYS = {"sum": "add", "prod": "mul", "amax": "max", "amin": "min"}


def _scattered(input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str) -> Tensor:
    """With `input` included. Before opset 16 the exporter overwrites instead."""
    if has_opset(18 if reduce in ("amax", "amin") else 16):
        if reduce == "sum":
            return input.scatter_add(dim, index, src)
        if not is_tracing():
            return input.scatter_reduce(dim, index, src, reduce)
        # The exporter wraps its node in Ifs for scalars, and then misjudges the shape.
        with untraced():
            value = input.scatter_reduce(dim, index, src, reduce)
        settings: Any = {"axis": dim, "reduction": WAYS[reduce]}
        node = Node(
            "onnx::ScatterElements", [input, index, src], settings, lambda it: [it[0] or []]
        )
        return node.trace([value])[0]
    if input.dtype not in (torch.float32, torch.float16):
        raise ExporterError(f"A scatter of {input.dtype} needs opset_version=18, at {user_line()}")
    places = torch.arange(input.numel(), device=input.device).view_as(input).gather(dim, index)
    updates = _cropped(src, index).flatten()
    way: Any = WAYS[reduce]
    return ops.scatter_reduce(input.flatten(), places.flatten(), updates, reduction=way).view_as(
        input
    )


def _cropped(src: Tensor, index: Tensor) -> Tensor:
    return src[tuple(slice(it) for it in index.shape)]


def _scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Any:
    return NotImplemented if has_opset(16) else _scattered(input, dim, index, src, "sum")


def _scatter(input: Tensor, dim: int, index: Tensor, src: Any, *, reduce: str) -> Tensor:
    src = src if isinstance(src, Tensor) else torch.full_like(index, src, dtype=input.dtype)
    return _scattered(input, dim, index, src, "sum" if reduce == "add" else "prod")


def _scatter_reduce(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    src = _cropped(src, index)
    if include_self and reduce != "mean":
        return _scattered(input, dim, index, src, reduce)
    # Counts are floats, which the plugin takes, and exact as far as 2^24.
    zeros = torch.zeros_like(input, dtype=torch.float32)
    counts = _scattered(zeros, dim, index, torch.ones_like(index, dtype=torch.float32), "sum")
    start = input if include_self else torch.full_like(input, _neutral(reduce, input.dtype))
    result = _scattered(start, dim, index, src, "sum" if reduce == "mean" else reduce)
    if reduce == "mean":
        divisor = (counts + 1 if include_self else counts.clamp(min=1)).to(input.dtype)
        result = result / divisor if input.is_floating_point() else result // divisor
    return result if include_self else torch.where(counts > 0, result, input)


def _neutral(reduce: str, dtype: torch.dtype) -> float:
    if reduce in ("amax", "amin"):
        if dtype.is_floating_point:
            return -torch.inf if reduce == "amax" else torch.inf
        return torch.iinfo(dtype).min if reduce == "amax" else torch.iinfo(dtype).max
    return int(reduce == "prod")


def _spread(index: Tensor, dim: int, source: Tensor) -> Tensor:
    shape = [-1 if axis == dim % source.ndim else 1 for axis in range(source.ndim)]
    return index.long().view(shape).expand_as(source)


def _index_add(input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Any = 1) -> Tensor:
    scaled = source if isinstance(alpha, int) and alpha == 1 else source * alpha
    return _scattered(input, dim, _spread(index, dim, source), scaled, "sum")


def _index_reduce(
    input: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    reduce: str,
    *,
    include_self: bool = True,
) -> Tensor:
    spread = _spread(index, dim, source)
    return _scatter_reduce(input, dim, spread, source, reduce, include_self=include_self)


def _index_put(
    input: Tensor, indices: Sequence[Tensor], values: Tensor, accumulate: bool = False
) -> Any:
    if not accumulate:
        return NotImplemented
    columns = [each for it in indices for each in (torch.where(it) if _is_mask(it) else [it])]
    places: Any = 0
    for column, length in zip(columns, input.shape, strict=False):
        column = column.to(input.device).long()
        places = places * length + torch.where(column < 0, column + length, column)
    rest = input.shape[len(columns) :]
    rows = input.flatten(0, len(columns) - 1)
    updates = values.expand(*places.shape, *rest).reshape(-1, *rest)
    return _index_add(rows, 0, places.flatten(), updates).view_as(input)


def _put(input: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Any:
    rows, places, values = input.flatten(), (index.flatten(),), source.flatten()
    result = (
        _index_put(rows, places, values, True) if accumulate else rows.index_put(places, values)
    )
    return result.view_as(input)


def _assigned(input: Tensor, index: Any, value: Any) -> Any:
    items = list(index) if isinstance(index, tuple) else [index]
    while items and (items[-1] is ... or _is_all(items[-1])):
        items.pop()
    axes = [axis for axis, it in enumerate(items) if isinstance(it, Tensor) and it.ndim]
    if not axes or not all(axis in axes or _is_all(it) for axis, it in enumerate(items)):
        return NotImplemented
    indices = [items[axis] for axis in axes]
    if not isinstance(value, Tensor):
        if axes[-1] - axes[0] < len(axes):
            return NotImplemented
        value = torch.tensor(value, dtype=input.dtype, device=input.device)
    with unseen():  # The tracer drops a first axis of length 1, although that may be dynamic.
        is_single = value.shape[:1] == (1,)
    if len(items) == 1 and _is_mask(mask := items[0]):
        rank = input.ndim - mask.ndim
        if value.ndim <= rank:  # The exporter would hand out the value's elements one by one.
            return torch.where(mask.bool()[(..., *[None] * rank)], value.to(input.dtype), input)
        if is_single and value.ndim == rank + 1:
            return input.index_put((mask,), value)
    elif axes[-1] - axes[0] >= len(axes) and not any(map(_is_mask, indices)):
        # Indices that are apart put their axis first, which the exporter cannot do.
        order = [*axes, *(it for it in range(input.ndim) if it not in axes)]
        result = input.permute(order).index_put(tuple(it.long() for it in indices), value)
        return result.permute([order.index(it) for it in range(input.ndim)])
    elif is_single and not any(map(_is_mask, indices)):
        ones = [1] * max(it.ndim for it in indices)
        whole = [
            torch.arange(input.shape[axis], device=input.device).view(
                -1, *[1] * (axes[0] - axis - 1), *ones
            )
            for axis in range(axes[0])
        ]
        if value.ndim <= input.ndim - len(indices) + len(ones):
            return input.index_put((*whole, *(it.long() for it in indices)), value)
    return NotImplemented


def _is_all(item: object) -> bool:
    return isinstance(item, slice) and item.start is item.stop is item.step is None


def _is_mask(index: Tensor) -> bool:
    return index.dtype in (torch.bool, torch.uint8)


def _bincount(input: Tensor, weights: Tensor | None = None, minlength: Any = 0) -> Tensor:
    index = input.long()
    length = length_for(torch.cat([index, index.new_full((1,), -1) + minlength]))
    if weights is None:
        weights = torch.ones_like(index)
    elif weights.dtype != torch.float32:
        weights = weights.double()
    return _scattered(weights.new_zeros(length), 0, index, weights, "sum")


def _segment_reduce(
    data: Tensor,
    reduce: str,
    *,
    lengths: Tensor | None = None,
    offsets: Tensor | None = None,
    axis: int = 0,
    unsafe: bool = False,
    initial: float | None = None,
) -> Any:
    if lengths is not None and lengths.ndim == 1:
        offsets = torch.cat([lengths.new_zeros(1).long(), lengths.cumsum(0)])
    ways: Any = WAYS | {"mean": "add", "max": "max", "min": "min"}
    is_float = data.dtype in (torch.float32, torch.float16)
    if offsets is None or offsets.ndim != 1 or axis or reduce == "prod" or not is_float:
        return NotImplemented
    totals = ops.segment_reduce(data.float(), offsets, reduction=ways[reduce])
    counts = (offsets[1:] - offsets[:-1]).view(-1, *[1] * (data.ndim - 1))
    if ways[reduce] == "add":
        totals = totals + initial if initial else totals
        if reduce == "mean":
            totals = totals / (counts if initial is None else counts.clamp(min=1))
        return totals.to(data.dtype)
    is_max = ways[reduce] == "max"
    start = _neutral(f"a{ways[reduce]}", data.dtype) if initial is None else initial
    is_beaten = totals < start if is_max else totals > start
    return totals.masked_fill(is_beaten | (counts == 0), start).to(data.dtype)


FOR_BOTH: dict[str, Function] = {
    "segment_reduce": _segment_reduce,
    "scatter_reduce": _scatter_reduce,
    "index_reduce": _index_reduce,
    "scatter": _scatter,
    "index_add": _index_add,
    "put": _put,
    "bincount": _bincount,
}
FOR_TRACER: dict[str, Function] = {
    "scatter_add": _scatter_add,
    "index_put": _index_put,
    "__setitem__": _assigned,
}
