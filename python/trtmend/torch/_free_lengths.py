"""Keeps lengths dynamic through `len`, `int`, `float`, `min`, `max` and `torch.Tensor([...])`.

Python makes a plain number of each. So for a second try, a module in which a length was fixed
gets other functions under these names, which act differently on the faulty lines alone.
"""

import builtins
import functools
import math
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from types import CodeType, ModuleType
from typing import Any

import torch
from torch import Tensor

from . import _watch
from ._source import Line
from ._tracer import tracer

CONSTRUCTORS = {
    "Tensor": torch.float32,
    "FloatTensor": torch.float32,
    "DoubleTensor": torch.float64,
    "IntTensor": torch.int32,
    "LongTensor": torch.int64,
}


@contextmanager
def freed(lines: Collection[Line], modules: dict[CodeType, dict[str, Any]]) -> Iterator[None]:
    """`modules` has the globals of each function that has run."""
    files = {it.path for it in lines}
    namespaces = {id(it): it for code, it in modules.items() if code.co_filename in files}

    def on_lines(original: Any, replacement: Callable[..., Any]) -> Any:
        def call(*args: Any, **kwargs: Any) -> Any:
            is_meant = Line.of(sys._getframe(1)) in lines
            result = replacement(*args, **kwargs) if is_meant else NotImplemented
            return original(*args, **kwargs) if result is NotImplemented else result

        return _type_like(original, call) if isinstance(original, type) else call

    proxy = ModuleType("torch")
    vars(proxy)["__getattr__"] = functools.partial(getattr, torch)
    for name, dtype in CONSTRUCTORS.items():
        vars(proxy)[name] = on_lines(getattr(torch, name), functools.partial(_legacy, dtype))
    with ExitStack() as undo:
        for namespace in namespaces.values():
            for name, replacement in BUILTINS.items():
                if name not in namespace:
                    namespace[name] = on_lines(getattr(builtins, name), replacement)
                    undo.callback(namespace.pop, name)
            if namespace.get("torch") is torch:
                namespace["torch"] = proxy
                undo.callback(namespace.__setitem__, "torch", torch)
        yield


def stacked(data: Any, dtype: torch.dtype) -> Any:
    """A tensor of nested lists, in which the exporter goes on following each length."""
    if isinstance(data, list | tuple):
        return torch.stack([stacked(it, dtype) for it in data])
    if isinstance(data, Tensor):
        return data.to(dtype).cpu()
    return torch.scalar_tensor(data, dtype=dtype)


def has_lengths(data: Any) -> bool:
    """Whether nested lists hold lengths and plain numbers, and nothing else."""

    def flat(it: Any) -> list[Any]:
        return (
            [leaf for each in it for leaf in flat(each)] if isinstance(it, list | tuple) else [it]
        )

    numbers = flat(data)
    return any(map(is_length, numbers)) and all(
        is_length(it) or isinstance(it, int | float) for it in numbers
    )


def is_length(value: object) -> bool:
    if isinstance(value, Tensor):
        return bool(tracer()) and not value.ndim and not _watch.is_from_inputs(value)
    return isinstance(value, torch.SymInt | torch.SymFloat)


def _type_like(original: Any, call: Callable[..., Any]) -> type:
    members = {
        "__call__": staticmethod(call),
        "__instancecheck__": lambda _, it: isinstance(it, original),
        "__getattr__": lambda _, name: getattr(original, name),
        "__eq__": lambda _, other: other is original,
        "__hash__": lambda _: hash(original),
    }
    made: type = type("Like", (type,), members)(original.__name__, (), {})
    return made


def _legacy(dtype: torch.dtype, *args: Any) -> Any:
    is_list = len(args) == 1 and type(args[0]) in (list, tuple)
    return stacked(args[0], dtype) if is_list and has_lengths(args[0]) else NotImplemented


def _len(value: Any) -> Any:
    return value.shape[0] if isinstance(value, Tensor) and value.ndim else NotImplemented


def _int(value: Any = 0, *_: Any, **__: Any) -> Any:
    if not is_length(value):
        return NotImplemented
    if not isinstance(value, Tensor):
        return math.trunc(value) if isinstance(value, torch.SymFloat) else value
    # The tracer computes in float32, which may fall on the other side of a whole number.
    return NotImplemented if value.is_floating_point() else value


def _float(value: Any = 0.0) -> Any:
    if not is_length(value):
        return NotImplemented
    return value.float() if isinstance(value, Tensor) else torch.sym_float(value)


def _extreme(of_tensors: Any, of_symbols: Any, *args: Any, **kwargs: Any) -> Any:
    values = args[0] if len(args) == 1 else args
    if kwargs or not isinstance(values, list | tuple) or not has_lengths(values):
        return NotImplemented
    if not tracer():
        return functools.reduce(of_symbols, values)
    return functools.reduce(of_tensors, map(torch.as_tensor, values))


BUILTINS: dict[str, Callable[..., Any]] = {
    "len": _len,
    "int": _int,
    "float": _float,
    "min": functools.partial(_extreme, torch.minimum, torch.sym_min),
    "max": functools.partial(_extreme, torch.maximum, torch.sym_max),
}
