"""Notes each length that Python reads under the TorchScript exporter, and how it was computed.

The tracer hands out lengths as tensors and follows arithmetic on them. But an `if`, `len` or
`range` takes a plain number, and the trace then holds for that number alone.
"""

import operator
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

from ._selections import Selections
from ._source import Line, is_in_guard, is_in_text, user_line
from ._tracer import name_of_call, tracer, unseen, untraced
from ._tree import map_tensors, tensors_in
from ._watch import COPIES_LISTS, COPIES_VALUES, READS_VALUES, Watch

MEASURES = {"shape", "size", "numel", "nelement"}
READS = READS_VALUES | {"numpy", "__array__"}
LONGEST_NOTED = 64


@dataclass(frozen=True, eq=False)
class Measured:
    """The length of an axis, or a number whose making is unknown."""

    value: Any
    is_selected: bool = False
    """Whether it depends on the data."""
    least: int = 0


@dataclass(frozen=True, eq=False)
class Computed:
    function: Callable[..., Any]
    operands: tuple[Any, ...]
    keywords: Mapping[str, Any]
    is_selected: bool


Length = Measured | Computed


@dataclass(frozen=True)
class Read:
    line: Line
    length: Length
    value: Any


class Lengths(TorchFunctionMode):
    def __init__(self, watch: Watch, reversed_reads: Collection[int] = ()) -> None:
        """The tests with these numbers in `reads` give Python the opposite answer."""
        self._reversed = reversed_reads
        self.reads: list[Read] = []
        self._watch = watch
        self._tested: set[Length] = set()
        self._lengths = WeakIdKeyDictionary()
        self._selections = Selections(lambda it: watch.is_dependent([it]), self._is_count)
        self._has_warned = False

    def note_warning(self) -> None:
        """The tracer says that it has not followed something in the current call."""
        self._has_warned = True

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, self._has_warned = kwargs or {}, False
        result = func(*args, **kwargs)
        if tracer():
            number = len(self.reads)
            with unseen():
                self._follow(func, name_of_call(func), args, kwargs, result)
            if number < len(self.reads) and number in self._reversed:
                if args[0].dtype == torch.bool:  # It may be asked again.
                    with untraced():
                        args[0].logical_not_()
                return not result
        return result

    def _follow(self, func: Any, name: str, args: Any, kwargs: Any, result: Any) -> None:
        given = tensors_in((args, kwargs))
        if name in MEASURES:
            axis = kwargs.get("dim", args[1] if len(args) > 1 else None)
            return self._measure(args[0], axis, result, is_total=name.startswith("n"))
        if name == "__len__":
            return self._read(self._axis(args[0], 0), result)
        if name in READS and given[0].dtype == torch.bool and given[0] in self._lengths:
            if self._lengths[given[0]] in self._tested:
                return None
            if not is_in_guard():
                self._tested.add(self._lengths[given[0]])
        if name == "__bool__" and given[0] in self._lengths:
            return self._read(_computed(operator.ne, [self._lengths[given[0]], 0]), result)
        if pieces := counted_pieces(name, args, kwargs):
            axis, size = pieces
            count = _computed(lambda it: (it + size - 1) // size, [self._axis(args[0], axis)])
            self._read(count, len(result))

        if name in READS:
            read = given
        elif name in COPIES_VALUES | COPIES_LISTS:
            read = tensors_in([it for it in args if not isinstance(it, Tensor)])
            read += given[-1:] if name in COPIES_VALUES and args[-1:] else []
        else:
            read = [it for it in given if self._has_warned and it in self._lengths]
        for tensor in read:
            # A shape that is printed has its lengths read through `__index__`.
            if name not in ("__index__", "__format__") or not is_in_text(user_line()):
                self._read_tensor(tensor)

        self._selections.follow(name, args, kwargs, result)
        if isinstance(result, Tensor) and not result.ndim and not read:
            self._compute(func, args, kwargs, given, result)
        return None

    def _axis(self, tensor: Tensor, axis: int) -> Measured:
        length, is_selected = tensor.shape[axis], axis % tensor.ndim in self._selections.of(tensor)
        return Measured(length, is_selected, least=int(length in self._selections.never_empty))

    def _measure(self, tensor: Tensor, axis: Any, result: Any, is_total: bool) -> None:
        axes = [self._axis(tensor, it) for it in (range(tensor.ndim) if axis is None else [axis])]
        lengths: list[Length] = [*axes]
        while is_total and len(lengths) > 1:
            lengths[-2:] = [_computed(operator.mul, lengths[-2:])]
        for made, length in zip(tensors_in(result), lengths, strict=False):
            self._lengths[made] = length

    def _compute(
        self, func: Any, args: Any, kwargs: Any, given: list[Tensor], made: Tensor
    ) -> None:
        if not any(it in self._lengths for it in given):
            return
        if any(it.ndim for it in given) or self._watch.is_dependent([made]):
            self._lengths.pop(made, None)
            return
        operands, keywords = map_tensors(
            lambda it: self._lengths[it] if it in self._lengths else it.clone(), (args, kwargs)
        )
        self._lengths[made] = _computed(func, operands, keywords)

    def _is_count(self, tensor: Tensor) -> bool:
        length = self._lengths.get(tensor)
        return bool(length and length.is_selected and not tensor.is_floating_point())

    def _read_tensor(self, tensor: Tensor) -> None:
        if self._watch.is_dependent([tensor]):  # The watch judges values.
            return
        value = repr((tensor.shape, tensor.detach().flatten()[:LONGEST_NOTED].tolist()))
        if tensor in self._lengths:
            self._read(self._lengths[tensor], tensor.item())
        else:
            self._read(Measured(value), value)

    def _read(self, length: Length, value: Any) -> None:
        if not is_in_guard():
            self.reads.append(Read(user_line(), length, value))


def counted_pieces(name: str, args: Any, kwargs: Any) -> tuple[int, int] | None:
    """The axis and the size of a piece, for a call that gives as many tensors as a length says."""
    if name == "unbind" and args:
        return kwargs.get("dim", args[1] if len(args) > 1 else 0), 1
    if name == "split" and len(args) > 1 and type(args[1]) is int:
        return kwargs.get("dim", args[2] if len(args) > 2 else 0), args[1]
    return None


def _computed(function: Any, operands: Any, keywords: Any = None) -> Computed:
    parts = [*operands, *(keywords or {}).values()]
    is_selected = any(isinstance(it, Length) and it.is_selected for it in parts)
    return Computed(function, tuple(operands), keywords or {}, is_selected)


def parts_of_length(length: Length) -> Iterator[Length]:
    """Itself and all that it is computed from, each once and operands first."""
    seen: set[Length] = set()
    waiting: list[tuple[Length, bool]] = [(length, False)]
    while waiting:
        part, is_opened = waiting.pop()
        if is_opened:
            yield part
        elif part not in seen:
            seen.add(part)
            waiting.append((part, True))
            if isinstance(part, Computed):
                operands = [*part.operands, *part.keywords.values()]
                waiting += [(it, False) for it in operands if isinstance(it, Length)]


def evaluate(length: Length, values: Mapping[Measured, Tensor]) -> Tensor:
    """For many lengths at once: the tensors of `values` have one shape."""
    results: dict[Length, Tensor] = {}
    shape = next(iter(values.values())).shape

    def operand(it: Any) -> Any:
        value = results[it] if isinstance(it, Length) else it
        return value.expand(shape).clone() if isinstance(value, Tensor) else value

    for part in parts_of_length(length):
        if isinstance(part, Measured):
            results[part] = values.get(part, torch.tensor(part.value))
        else:
            keywords = {name: operand(it) for name, it in part.keywords.items()}
            results[part] = part.function(*map(operand, part.operands), **keywords)
    return results[length]
