"""Follows the axes whose lengths depend on the data, as that of `x[mask]` does.

Where such an axis arises is known exactly. From there it is followed by its length, and in doubt
an axis counts as one.
"""

from collections.abc import Callable, Collection, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from ._tree import map_tensors, tensors_in

FIRST_AXIS = {"nonzero", "argwhere", "masked_select", "bincount", "nms"}
MOVES_AXES = {"t", "T", "mT", "transpose", "permute", "movedim", "swapaxes"}
TAKES_LENGTHS = {"arange", "zeros", "ones", "full", "empty", "linspace", "topk", "narrow"}
TAKES_LENGTHS |= {"new_zeros", "new_ones", "new_full", "new_empty", "repeat", "expand"}


class Selections:
    def __init__(
        self, is_dependent: Callable[[Tensor], bool], is_count: Callable[[Tensor], bool]
    ) -> None:
        """The two say whether a tensor comes from the inputs' values, or from such a length."""
        self._is_dependent, self._is_count = is_dependent, is_count
        self._axes = WeakIdKeyDictionary()
        self.never_empty: set[int] = set()
        """The example's lengths of selections that were joined with something fixed."""

    def of(self, tensor: Tensor) -> Collection[int]:
        axes: Collection[int] = self._axes.get(tensor, ())
        return axes

    def follow(self, name: str, args: Any, kwargs: Any, result: Any) -> None:
        given, made = tensors_in((args, kwargs)), tensors_in(result)
        counts = [
            it
            for it in given
            if self._is_count(it) or (name in TAKES_LENGTHS and self._is_read_length(it))
        ]
        inherits = bool(counts or (self._axes and any(map(self.of, given))))
        for position, tensor in enumerate(made):
            axes = set(self._arising(name, args, kwargs, position, tensor))
            self.never_empty -= {tensor.shape[it] for it in axes}
            if inherits and tensor.ndim:
                axes |= self._inherited(name, given, counts, tensor)
            if axes:
                self._axes[tensor] = axes

    def _is_read_length(self, tensor: Tensor) -> bool:
        return not tensor.ndim and not tensor.is_floating_point() and self._is_dependent(tensor)

    def _arising(
        self, name: str, args: Any, kwargs: Any, position: int, result: Tensor
    ) -> Iterator[int]:
        if name == "__getitem__":
            yield from self._indexed(args[0], args[1], result)
            return
        is_first = name in FIRST_AXIS or (name == "where" and len(args) + len(kwargs) == 1)
        is_unique = name.startswith("unique")
        if not (is_first or is_unique or name in ("repeat_interleave", "one_hot")):
            return
        given = tensors_in((args, kwargs))
        if not result.ndim or not any(map(self._is_dependent, given)):
            return
        if is_first:
            yield 0
        elif is_unique:
            if position == 0:
                yield (kwargs.get("dim") or 0) % result.ndim
            elif position == 2 or not kwargs.get("return_inverse"):
                yield 0
        elif name == "one_hot":
            if len(args) + len(kwargs) == 1:
                yield result.ndim - 1
        elif self._is_dependent(given[-1]) and (len(given) > 1 or len(args) + len(kwargs) == 1):
            yield (kwargs.get("dim", args[2] if len(args) > 2 else 0) or 0) % result.ndim

    def _indexed(self, tensor: Tensor, index: Any, result: Tensor) -> Iterator[int]:
        """Indexes again, with masks and bounds that take less or more."""
        items = index if isinstance(index, tuple) else (index,)
        bounds = tensors_in([it for it in items if isinstance(it, slice)])
        masks = [it for it in tensors_in(items) if it.dtype in (torch.bool, torch.uint8)]
        varying = {id(it) for it in (*bounds, *masks) if self._is_dependent(it)}
        for count in (0, 1) if varying else ():

            def other(it: Tensor, count: int = count) -> Tensor:
                if id(it) not in varying:
                    return it
                if not it.ndim:
                    return torch.full_like(it, count)
                return (torch.arange(it.numel(), device=it.device) < count).view(it.shape)

            try:
                shape = tensor[map_tensors(other, items)].shape
            except (IndexError, RuntimeError, ValueError):
                continue
            yield from (axis for axis, it in enumerate(result.shape) if it != shape[axis])

    def _inherited(
        self, name: str, given: list[Tensor], counts: list[Tensor], result: Tensor
    ) -> set[int]:
        marked = [(it, axis) for it in given for axis in self.of(it)]
        if marked and not counts and name not in MOVES_AXES:
            places = {(axis + result.ndim - it.ndim, it.shape[axis]) for it, axis in marked}
            if places <= set(enumerate(result.shape)):
                return {axis for axis, _ in places}
        lengths = {it.shape[axis] for it, axis in marked} | {int(it) for it in counts}
        same = {axis for axis, length in enumerate(result.shape) if length in lengths}
        if lengths <= set(result.shape):
            return same
        if name in ("cat", "concat", "concatenate"):
            axes = {axis for _, axis in marked}
            if any(it.numel() and not self.of(it) for it in given):
                self.never_empty |= {result.shape[it] for it in axes} - lengths
            return axes
        fixed = {1} | {length for it in given for length in it.shape}
        return same | {axis for axis, length in enumerate(result.shape) if length not in fixed}
