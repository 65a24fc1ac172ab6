"""Turns a plain PyTorch function into one that exports as a node. Its signature says how."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, Literal, ParamSpec, TypeVar, cast, get_args, get_origin

import torch
from torch import Tensor

from .. import _watch
from .._call import tensors_in
from .._node import Attribute, Node, Shape, is_capturing, is_tracing
from .._tracer import untraced

DOMAIN = "trtmend"
Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
ShapeRule = Callable[[Any], Sequence[Shape]]
"""Takes an object that has each input's shape and each attribute under its name."""

OPERATORS: dict[str, "Operator"] = {}


class Operator:
    def __init__(
        self, name: str, body: Callable[..., Any], shapes: ShapeRule, dtypes: Sequence[Any]
    ) -> None:
        self.name, self.body, self.shapes, self.dtypes = name, body, shapes, dtypes
        self.signature = inspect.signature(body)
        kinds = {name: it.annotation for name, it in self.signature.parameters.items()}
        self.inputs = [name for name, kind in kinds.items() if kind in (Tensor, Tensor | None)]
        self.attributes = {name: kind for name, kind in kinds.items() if name not in self.inputs}

    def __call__(self, inputs: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        bound = self.signature.bind(*inputs, **keywords)
        bound.apply_defaults()
        tensors = {name: bound.arguments[name] for name in self.inputs}
        values = {it: _plain(it, kind, bound.arguments[it]) for it, kind in self.attributes.items()}

        def compute() -> Any:
            with untraced():
                return _watch.declared(lambda: self.body(**tensors, **values))

        def shapes(known: list[Shape | None]) -> Sequence[Shape]:
            return self.shapes(SimpleNamespace(**dict(zip(tensors, known, strict=True)), **values))

        if not is_tracing() and not is_capturing():
            return compute() if _watch.is_active() else self.body(**tensors, **values)
        attributes = {it: _attribute(self.attributes[it], value) for it, value in values.items()}
        node = Node(f"{DOMAIN}::{self.name}", list(tensors.values()), attributes, shapes)
        if is_tracing():
            outputs = node.trace(tensors_in(compute()))
        else:
            outputs = node.capture([_dtype(it, tensors) for it in self.dtypes])
        return outputs[0] if len(outputs) == 1 else tuple(outputs)


def operator(
    name: str, shapes: ShapeRule, *dtypes: torch.dtype | str
) -> Callable[[Callable[Parameters, Result]], Callable[Parameters, Result]]:
    """Each of `dtypes` is an output's type, or the name of the input whose type it has."""

    def decorate(body: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        OPERATORS[name] = call = Operator(name, body, shapes, dtypes)

        @functools.wraps(body)
        def function(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
            return cast(Result, call(args, kwargs))

        return function

    return decorate


def _plain(name: str, kind: Any, value: Any) -> Any:
    """As its annotation says. A length comes from an exporter as a tensor or a symbol."""
    if get_origin(kind) is Literal:
        choices = get_args(kind)
        if value in range(len(choices)):
            return choices[value]
        if value not in choices:
            raise ValueError(f"`{name}` is {value!r}, not one of {', '.join(choices)}")
        return value
    if kind in (bool, int, float):
        return kind(value)
    item = float if kind == Sequence[float] else int
    is_list = isinstance(value, Sequence) or getattr(value, "ndim", 0) > 0
    return [item(it) for it in (value if is_list else [value])]


def _attribute(kind: Any, value: Any) -> Attribute:
    if get_origin(kind) is Literal:
        return get_args(kind).index(value)
    return int(value) if kind is bool else cast(Attribute, value)


def _dtype(given: torch.dtype | str, tensors: Mapping[str, Tensor | None]) -> torch.dtype:
    if isinstance(given, torch.dtype):
        return given
    tensor = tensors[given]
    return torch.bool if tensor is None else tensor.dtype  # Only masks are optional.
