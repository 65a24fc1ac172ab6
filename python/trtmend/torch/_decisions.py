"""Lets eager PyTorch settle near ties as the file did.

A TopK, a threshold or a rounding turns the last digit of a float into a different result. So where
the file made such a decision on the same values within the tolerance, PyTorch is handed the file's
values and decides for itself. Everything after that must then agree as usual.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from ._compare import Array, difference
from ._source import Line, user_line
from ._tracer import name_of_call
from ._tree import map_tensors, tensors_in

ROUNDINGS = {"floor", "ceil", "round", "trunc", "sign", "unique"}
DRAWS = ("rand", "multinomial", "bernoulli", "normal_", "uniform_")
NEAREST_TRIED = 8
ROUNDING = 1e-6
SORTED_AT_A_TIME = 1 << 22

_current: ContextVar["Decisions | None"] = ContextVar("decisions", default=None)


@dataclass(frozen=True)
class Evidence:
    """What the file decided by."""

    floats: Sequence[Array]
    clouds: Sequence[tuple[Array, Array]]
    """The points and the queries of each search, where the model may have a matrix of distances."""


def is_active() -> bool:
    return _current.get() is not None


def as_in_file(operands: Any) -> Any:
    """For a function that decides by parts of its operands, which the file has only whole."""
    decisions = _current.get()
    return decisions.as_in_file(operands) if decisions else operands


def as_one(compute: Callable[..., Any], operands: Sequence[Any]) -> Any:
    """Runs what is one node in the file, and may decide by its operands."""
    decisions = _current.get()
    if decisions is None:
        return compute(*operands)
    decisions.has_decided = True
    if decisions.is_paused:
        return compute(*operands)
    decisions.is_paused = True
    try:
        return compute(*decisions.as_in_file(list(operands)))
    finally:
        decisions.is_paused = False


class Decisions(TorchFunctionMode):
    def __init__(self, evidence: Evidence | None = None, tolerance: float = 0) -> None:
        """Without `evidence`, this only looks on."""
        self.has_decided = self.has_half = self.is_paused = False
        self.draws: set[Line] = set()
        """Where random numbers were drawn."""
        self._is_replay, self._tolerance = evidence is not None, tolerance
        self._clouds = evidence.clouds if evidence else ()
        self._by_size: dict[int, list[tuple[float, Array]]] = {}
        for values in evidence.floats if evidence else ():
            self._by_size.setdefault(values.size, []).append((_summary(values), values))

    @contextmanager
    def following(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            with self:
                yield
        finally:
            _current.reset(token)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, name_of_call(func)
        if self.is_paused:
            return func(*args, **kwargs)
        if name.startswith(DRAWS):
            self.draws.add(user_line())
        if self._is_replay:
            func = LOWEST_INDEX_FIRST.get(name, func)
            if name.removesuffix("_") in ROUNDINGS and name.endswith("_"):
                args[0].copy_(self.as_in_file(args[0]))
        result = func(*args, **kwargs)
        made = tensors_in(result)
        self.has_half |= any(it.dtype == torch.float16 for it in made)
        decides = name in ROUNDINGS or not all(it.is_floating_point() for it in made)
        makes_only = name.startswith("new_") or name.endswith(("_like", "_as"))
        if decides and not makes_only and any(it.is_floating_point() for it in tensors_in(args)):
            self.has_decided = True
            if self._is_replay and not any(it is args[0] for it in made):
                return func(*self.as_in_file(args), **kwargs)
        return result

    def as_in_file(self, operands: Any) -> Any:
        return map_tensors(self._nearest, operands) if self._is_replay else operands

    def _nearest(self, tensor: Tensor) -> Tensor:
        if not tensor.is_floating_point() or tensor.dtype == torch.bfloat16:
            return tensor
        own = tensor.numpy(force=True)
        for values in itertools.chain(self._floats_like(own), self._distances_like(own)):
            return torch.from_numpy(values.reshape(own.shape).astype(own.dtype)).to(tensor.device)
        return tensor

    def _floats_like(self, own: Array) -> Iterator[Array]:
        if alike := self._by_size.get(own.size):
            summary = _summary(own)
            slack = ROUNDING * min(1, abs(own).max(initial=0, where=np.isfinite(own)))
            for _, values in sorted(alike, key=lambda it: abs(it[0] - summary))[:NEAREST_TRIED]:
                values = values.reshape(own.shape).astype(own.dtype, copy=False)
                # Runtimes cut off the tail of a sigmoid at different places.
                with np.errstate(invalid="ignore"):
                    snapped = np.where(abs(values - own) < slack, own, values)
                if not difference(snapped, own, self._tolerance):
                    yield values

    def _distances_like(self, own: Array) -> Iterator[Array]:
        """The matrix behind one of the file's searches, if `own` is that but for its rounding."""
        for points, queries in self._clouds:
            if not own.size or own.size != points[..., 0].size * queries.shape[1]:
                continue
            slack, sign = rounding_of_products(points, queries), -1 if own.sum() < 0 else 1
            for rows, columns in ((queries, points), (points, queries)):
                matrix = own.reshape(len(rows), rows.shape[1], -1)
                for power in (1, 2):
                    if all(
                        np.abs((sign * part) ** power - _squares(some, columns)).max() <= slack
                        for part, some in ((matrix[:, :1], rows[:, :1]), (matrix, rows))
                    ):
                        squares = _squares(rows, columns)
                        yield sign * (squares if power == 1 else np.sqrt(squares))


def rounding_of_products(points: Array, queries: Array) -> float:
    """How far a squared distance may be off if it is computed with a matrix product."""
    lengths = (np.square(it, dtype=np.float64).sum(-1).max(initial=0) for it in (points, queries))
    return ROUNDING * float(sum(lengths))


def _squares(rows: Array, columns: Array) -> Array:
    """Added in the order of our kernels."""
    total = np.zeros((*rows.shape[:2], columns.shape[1]), np.float32)
    with np.errstate(invalid="ignore", over="ignore"):
        for axis in range(rows.shape[2]):
            total += np.square(rows[:, :, None, axis] - columns[:, None, :, axis])
    return total


def _summary(values: Array) -> float:
    return float(np.abs(values).sum(dtype=np.float64, where=np.isfinite(values)))


def _sort(input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool = True) -> Any:
    return torch.sort(input, dim=dim, descending=descending, stable=True)


def _topk(input: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    moved = input.movedim(dim, -1)
    rows = moved.flatten(0, -2) if moved.ndim > 1 else moved[None]
    parts = rows.split(1 + SORTED_AT_A_TIME // max(1, rows.shape[1]))
    best = torch.cat([_sort(it, -1, largest).indices[:, :k].clone() for it in parts])
    indices = best.view(*moved.shape[:-1], k).movedim(-1, dim).contiguous()
    return torch.return_types.topk((input.gather(dim, indices), indices))


def _kthvalue(input: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> Any:
    values, indices = (it.narrow(dim, k - 1, 1) for it in _sort(input, dim))
    found = (values, indices) if keepdim else (values.squeeze(dim), indices.squeeze(dim))
    return torch.return_types.kthvalue(found)


LOWEST_INDEX_FIRST: dict[str, Callable[..., Any]] = {
    "sort": _sort,
    "argsort": lambda *args, **kwargs: _sort(*args, **kwargs).indices,
    "topk": _topk,
    "kthvalue": _kthvalue,
}
"""PyTorch leaves the order of equal values open, and ONNX does not."""
