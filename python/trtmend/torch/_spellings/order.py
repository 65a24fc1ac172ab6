"""Sorting, and what works on sorted values."""

from typing import Any

import torch
from torch import Tensor

from .._redirect import Function
from .._tracer import unseen

COMPARED_AT_ONCE = 1 << 22
BITS_OF_A_LENGTH = 31


def _sort(input: Tensor, dim: int = -1, descending: bool = False, *, stable: Any = None) -> Any:
    """ONNX's TopK is always stable, and takes no bools."""
    if input.dtype != torch.bool:
        return input.sort(dim, descending)
    values, indices = input.int().sort(dim, descending)
    return torch.return_types.sort((values.bool(), indices))


def _argsort(input: Tensor, dim: int = -1, descending: bool = False, *, stable: Any = None) -> Any:
    return _sort(input, dim, descending)[1]


def _topk(input: Tensor, k: Any, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    """Each runtime has another order for what need not be sorted."""
    return NotImplemented if sorted else input.topk(k, dim, largest)


def _kthvalue(input: Tensor, k: Any, dim: int = -1, keepdim: bool = False) -> Any:
    last = (it.narrow(dim, k - 1, 1) for it in input.topk(k, dim, largest=False))
    values, indices = (it if keepdim else it.select(dim, 0) for it in last)
    return torch.return_types.kthvalue((values, indices))


def _searchsorted(
    sorted_sequence: Tensor,
    input: Any,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    edges = sorted_sequence if sorter is None else sorted_sequence.gather(-1, sorter)
    values = input if isinstance(input, Tensor) else torch.tensor(input, device=edges.device)

    def is_passed(edge: Tensor, value: Tensor) -> Tensor:
        return ~(edge > value) if right or side == "right" else ~(edge >= value)

    with unseen():
        pairs = getattr(
            getattr(pairs := values.numel() * edges.shape[-1], "node", 0), "hint", pairs
        )
    if pairs is not None and pairs <= COMPARED_AT_ONCE:
        rows = edges if edges.ndim == 1 else edges[..., None, :]
        count = is_passed(rows, values[..., None]).long().sum(-1)
    else:
        count, length = torch.zeros_like(values, dtype=torch.int64), edges.shape[-1]
        for bit in reversed(range(BITS_OF_A_LENGTH)):
            more = count + (1 << bit)
            last = more.clamp(max=length) - 1
            edge = edges[last] if edges.ndim == 1 else edges.gather(-1, last)
            count = torch.where((more <= length) & is_passed(edge, values), more, count)
    return count.int() if out_int32 else count


def _bucketize(
    input: Any, boundaries: Tensor, *, out_int32: bool = False, right: bool = False
) -> Any:
    return _searchsorted(boundaries, input, out_int32=out_int32, right=right)


def _diff(
    input: Tensor,
    n: int = 1,
    dim: int = -1,
    prepend: Tensor | None = None,
    append: Tensor | None = None,
) -> Tensor:
    parts = [it for it in (prepend, input, append) if it is not None]
    result, before = torch.cat(parts, dim) if n else input, [slice(None)] * (dim % input.ndim)
    for _ in range(n):
        later, earlier = result[(*before, slice(1, None))], result[(*before, slice(-1))]
        result = later ^ earlier if result.dtype == torch.bool else later - earlier
    return result


def _unique_consecutive(
    input: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Any:
    rows = input.flatten() if dim is None else input.movedim(dim, 0)
    places = torch.arange(rows.shape[0], device=input.device)
    differs = rows != rows.index_select(0, (places - 1).clamp(min=0))
    is_first = (differs.flatten(1).any(1) if rows.ndim > 1 else differs) | (places == 0)
    starts = is_first.nonzero()[:, 0]
    values = rows.index_select(0, starts)
    results = [values if dim is None else values.movedim(0, dim)]
    if return_inverse:
        inverse = is_first.long().cumsum(0) - 1
        results.append(inverse.view_as(input) if dim is None else inverse)
    if return_counts:
        results.append(torch.cat([starts, places[-1:] + 1])[1:] - starts)
    return results[0] if len(results) == 1 else tuple(results)


FOR_BOTH: dict[str, Function] = {
    "sort": _sort,
    "argsort": _argsort,
    "topk": _topk,
    "kthvalue": _kthvalue,
    "searchsorted": _searchsorted,
    "bucketize": _bucketize,
    "unique_consecutive": _unique_consecutive,
}
FOR_TRACER: dict[str, Function] = {"diff": _diff}
