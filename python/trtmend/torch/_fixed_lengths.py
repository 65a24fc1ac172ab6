"""Decides whether a length that Python has read can be another within the profile.

Traces at other sizes show which lengths vary at all. What Python made of them is then computed
for every length in their range, so that nothing is left to the luck of a sample.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor

from ._lengths import Computed, Measured, Read, evaluate, parts_of_length
from ._profile import Profile, Sizes
from ._tracer import name_of_call

Symbol = TypeVar("Symbol")

EVERY_LENGTH = 1 << 14
"""So many lengths are all tried. Beyond them, lengths grow by a factor."""
LONGEST_AXIS = 2**31 - 1
ORDERS = {"gt", "ge", "lt", "le", "__gt__", "__ge__", "__lt__", "__le__"}


@dataclass(frozen=True)
class Span:
    example: int
    least: int
    most: float
    step: int = 1

    def candidates(self) -> Tensor:
        low = -((self.example - self.least) // self.step)
        high = (int(min(self.most, LONGEST_AXIS)) - self.example) // self.step
        far = torch.logspace(0, math.log2(max(1, high)), 256, 2, dtype=torch.float64).long()
        near = torch.arange(-EVERY_LENGTH // 4, EVERY_LENGTH // 4)
        steps = [low + torch.arange(EVERY_LENGTH), near, far, torch.tensor([high])]
        distinct: Tensor = torch.cat(steps).clamp(min(low, 0), max(high, 0)).unique()
        return self.example + self.step * distinct


def takes_several_values(
    compute: Callable[[Mapping[Symbol, Tensor]], Tensor], spans: Mapping[Symbol, Span]
) -> bool:
    """Each symbol runs through its span, with the others at the example and at either end."""
    candidates = {symbol: it.candidates() for symbol, it in spans.items()}
    usual = compute({symbol: torch.tensor([it.example]) for symbol, it in spans.items()})
    for symbol, values in candidates.items():
        for end in (None, 0, -1) if len(spans) > 1 else (None,):
            others = {
                other: torch.full_like(
                    values, it.example if end is None else int(candidates[other][end])
                )
                for other, it in spans.items()
            }
            if (compute(others | {symbol: values}) != usual).any():
                return True
    return False


def reads_that_vary(
    reads: Sequence[Read], others: Mapping[Sizes, Sequence[Read]], profile: Profile
) -> Iterator[int]:
    """Gives their numbers. `others` has the reads of traces at other sizes."""
    judged: dict[object, bool] = {}
    aligned = dict(others)
    for number, read in enumerate(reads):
        # After a branch has gone another way, the traces have nothing more in common.
        aligned = {
            sizes: it
            for sizes, it in aligned.items()
            if number < len(it) and it[number].line == read.line
        }
        versions = [read, *(it[number] for it in aligned.values())]
        if any(repr(it.value) != repr(read.value) for it in versions):
            yield number
            continue
        measured = [_measured_in(it) for it in versions]
        if any(len(it) != len(measured[0]) for it in measured):
            continue
        columns = list(zip(*measured, strict=True))
        seen = {it[0]: tuple(each.value for each in it) for it in columns}
        key = (read.line, formula_of(read), *seen.values())
        if key not in judged:
            judged[key] = _can_vary(read, seen, [profile.example, *aligned], profile)
        if judged[key]:
            yield number


def _measured_in(read: Read) -> list[Measured]:
    return [it for it in parts_of_length(read.length) if isinstance(it, Measured)]


def formula_of(read: Read) -> str:
    return repr(
        [
            (it.is_selected, it.least)
            if isinstance(it, Measured)
            else (name_of_call(it.function), [n for n in it.operands if isinstance(n, int | float)])
            for it in parts_of_length(read.length)
        ]
    )


def _can_vary(
    read: Read, seen: Mapping[Measured, Sizes], traced: Sequence[Sizes], profile: Profile
) -> bool:
    """Lengths that were equal in every trace count as one."""
    spans: dict[object, Span] = {}
    symbols, are_free = {}, True
    for measured, values in seen.items():
        if measured.is_selected:
            span: Span | None = Span(values[0], measured.least, math.inf)
        elif not isinstance(values[0], int):
            continue
        elif not (span := _of_an_input(values, traced, profile)):
            span = _of_an_inner_axis(values, traced, profile)
            are_free &= span is None
        if span:
            symbols[measured] = symbol = (measured.is_selected, values)
            spans[symbol] = span
    # Inner lengths follow from each other in unknown ways, so only the traces can speak for them.
    if not spans or (len(spans) > 1 and not are_free and not _is_threshold(read)):
        return False

    def compute(values: Mapping[object, Tensor]) -> Tensor:
        return evaluate(read.length, {it: values[symbol] for it, symbol in symbols.items()})

    try:
        return takes_several_values(compute, spans)
    except (RuntimeError, TypeError, ValueError):  # In doubt it can.
        return True


def _of_an_input(values: Sizes, traced: Sequence[Sizes], profile: Profile) -> Span | None:
    for number, it in enumerate(profile.ranges):
        for axis in it.axes:
            if it.least < it.most and values == tuple(axis.length(at[number]) for at in traced):
                step = _step(values) or axis.step
                return Span(values[0], axis.length(it.least), axis.length(it.most), step)
    return None


def _of_an_inner_axis(values: Sizes, traced: Sequence[Sizes], profile: Profile) -> Span | None:
    if not _step(values):
        return None
    is_open = any(
        max(sizes[number] for sizes in traced) < it.most for number, it in enumerate(profile.ranges)
    )
    most = math.inf if is_open and max(values) > values[0] else max(values)
    return Span(values[0], min(values), most, _step(values))


def _step(values: Sizes) -> int:
    """A model that takes only multiples of 8 has only been traced at those."""
    return math.gcd(*(it - values[0] for it in values))


def _is_threshold(read: Read) -> bool:
    """Whether a product or a sum of lengths is compared with a number, as in `h * w > 4096`."""
    steps = [it for it in parts_of_length(read.length) if isinstance(it, Computed)]
    names = [name_of_call(it.function) for it in steps]
    if len(names) < 2 or names[-2] not in ORDERS or not set(names[:-2]) <= {"mul", "add"}:
        return False
    return any(isinstance(it, int | float) for it in steps[-2].operands)
