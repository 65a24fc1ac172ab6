"""Operations on the bits of integers and bools."""

import functools
import operator
from typing import Any

import torch
from torch import Tensor

from .._errors import ExporterError
from .._node import Node
from .._redirect import Function
from .._source import user_line
from .._tracer import untraced
from .opset import has_opset


def _operands(input: Any, other: Any) -> list[Tensor]:
    dtype = torch.result_type(input, other)
    device = (input if isinstance(input, Tensor) else other).device
    return [
        it.to(dtype) if isinstance(it, Tensor) else torch.tensor(it, device=device).to(dtype)
        for it in (input, other)
    ]


def _combined(name: str, input: Any, other: Any) -> Tensor:
    input, other = _operands(input, other)
    if input.dtype == torch.bool:
        logical: Tensor = getattr(operator, f"__{name}__")(input, other)
        return logical
    if not has_opset(18):
        raise ExporterError(f"A bitwise `{name}` needs opset_version=18 or later, at {user_line()}")
    node = Node(f"onnx::Bitwise{name.title()}", [input, other], {}, _broadcast)
    with untraced():
        value = getattr(torch, f"bitwise_{name}")(input, other)
    return node.trace([value])[0]


def _broadcast(shapes: Any) -> Any:
    return [[float("nan")] * max(map(len, shapes))]


def _not(input: Tensor) -> Any:
    if input.dtype == torch.bool:
        return NotImplemented
    return (255 if input.dtype == torch.uint8 else -1) - input


def _power_of_two(count: Any, like: Tensor) -> Any:
    if isinstance(count, int):
        return 1 << count
    powers = torch.tensor([1 << it for it in range(63)] + [-(1 << 63)], device=like.device)
    return powers[count.long()].to(torch.result_type(like, count))


def _left(input: Any, other: Any) -> Any:
    if not isinstance(input, Tensor):
        return _power_of_two(other, other) * input
    return input * _power_of_two(other, input)


def _right(input: Any, other: Any) -> Any:
    """The sign is kept, so the quotient is rounded down."""
    if not isinstance(input, Tensor):
        input = torch.full_like(other, input)
    power = _power_of_two(other, input)
    return torch.div(input - torch.remainder(input, power), power, rounding_mode="trunc")


def _swapped(spelling: Function) -> Function:
    return lambda other, input: spelling(input, other)


FOR_BOTH: dict[str, Function] = {
    "__lshift__": _left,
    "__rlshift__": _swapped(_left),
    "bitwise_left_shift": _left,
    "__rshift__": _right,
    "__rrshift__": _swapped(_right),
    "bitwise_right_shift": _right,
}
FOR_TRACER: dict[str, Function] = {
    "__invert__": _not,
    "bitwise_not": _not,
    **{
        spelled: functools.partial(_combined, name)
        for name in ("and", "or", "xor")
        for spelled in (f"__{name}__", f"__r{name}__", f"bitwise_{name}")
    },
}
