"""An operator's contract, as docs/operator-files.md describes it."""

import ctypes
import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ._node import Attribute, Node, Shape

FLAG = ["false", "true"]
ARITHMETIC = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "floor_divide": operator.floordiv,
}


@dataclass(frozen=True)
class Contract:
    declared: Mapping[str, Any]

    @property
    def name(self) -> str:
        """As `domain::Op`."""
        return f"{self.declared['namespace']}::{self.declared['name']}"

    @property
    def inputs(self) -> list[str]:
        return [it["name"] for it in self.declared["inputs"]]

    def settings(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Every attribute as Python has it: a bool, a choice's name, a number or a list."""
        declared = {it["name"]: it for it in self.declared["attributes"]}
        if unknown := [name for name in given if name not in declared]:
            raise TypeError(f"it has no attribute {unknown[0]!r}")
        values = {name: given.get(name, it["default"]) for name, it in declared.items()}
        if missing := [name for name, value in values.items() if value is None]:
            raise TypeError(f"missing a required argument: {missing[0]!r}")
        return {name: _plain(name, declared[name]["kind"], it) for name, it in values.items()}

    def completed(self, inputs: Sequence[Tensor | None]) -> list[Tensor | None]:
        """With `None` for each optional input that is left out."""
        declared, given = self.declared["inputs"], list(inputs)
        while given and given[-1] is None:
            given.pop()
        if len(given) > len(declared):
            raise TypeError(f"it has {len(given)} inputs, but takes only {', '.join(self.inputs)}")
        given += [None] * (len(declared) - len(given))
        for it, tensor in zip(declared, given, strict=True):
            if tensor is None and not it["optional"]:
                raise TypeError(f"missing a required argument: {it['name']!r}")
        return given

    def node(self, inputs: Sequence[Tensor | None], settings: Mapping[str, Any]) -> Node:
        attributes = self._attributes(settings)
        return Node(self.name, inputs, attributes, lambda shapes: self._shapes(shapes, attributes))

    def dtypes(self, inputs: Sequence[Tensor | None]) -> list[torch.dtype]:
        def dtype(element: Mapping[str, Any]) -> Any:
            if "always" in element:
                return getattr(torch, element["always"])
            position = element["like_input"]
            if (tensor := inputs[position]) is not None:
                return tensor.dtype
            return getattr(torch, self.declared["inputs"][position]["elements"][0])

        return [dtype(it["element"]) for it in self.declared["outputs"]]

    def _attributes(self, settings: Mapping[str, Any]) -> dict[str, Attribute]:
        def attribute(value: Any, kind: Mapping[str, Any]) -> Any:
            if isinstance(value, str):
                return kind["choice"].index(value)
            return int(value) if isinstance(value, bool) else value

        kinds = {it["name"]: it["kind"] for it in self.declared["attributes"]}
        return {name: attribute(value, kinds[name]) for name, value in settings.items()}

    def _shapes(self, inputs: Sequence[Shape | None], attributes: Mapping[str, Any]) -> list[Shape]:
        """Of the outputs. Whether the inputs' lengths agree is for `trtmend fix` to say."""
        ranks = [None if it is None else len(it) for it in inputs]
        cause = f"it takes no inputs of the ranks {ranks}"
        for form in self.declared["forms"]:
            lengths = _Lengths(attributes)
            pairs = zip(form["inputs"], inputs, strict=False)
            if all(shape is None or lengths.bind(pattern, shape) for pattern, shape in pairs):
                conditions = self.declared["conditions"] + form["conditions"]
                unmet = [it["otherwise"] for it in conditions if not lengths.meets(it)]
                if not unmet:
                    return [lengths.shape(pattern) for pattern in form["outputs"]]
                cause = unmet[0]
        raise ValueError(f"The call does not fit {self.name}: {cause}")


class _Lengths:
    """Gives the names in a form their lengths."""

    def __init__(self, attributes: Mapping[str, Any]) -> None:
        self.attributes, self.named = attributes, dict[str, list[Any]]()

    def bind(self, pattern: Sequence[Mapping[str, Any]], shape: Shape) -> bool:
        """False if the rank does not fit."""
        run, rest = len(shape) + 1 - len(pattern), list(shape)
        if run < 0 or (run != 1 and not any("any" in it for it in pattern)):
            return False
        for extent in pattern:
            count = run if "any" in extent else 1
            own, rest = rest[:count], rest[count:]
            match extent:
                case {"named": name} | {"any": name} | {"at_least": [name, _]}:
                    self.named.setdefault(name, own)
        return True

    def meets(self, condition: Mapping[str, Any]) -> bool:
        value = self.length(condition["of"])
        return any(it["start"] <= value <= it["end"] for it in condition["within"])

    def shape(self, pattern: Sequence[Mapping[str, Any]]) -> Shape:
        shape = []
        for extent in pattern:
            match extent:
                case {"any": name}:
                    shape += self.named[name]
                case {"each": name}:
                    shape += self.attributes[name]
                case _:
                    shape.append(self.length(extent))
        return shape

    def length(self, extent: Mapping[str, Any]) -> Any:
        match extent:
            case {"named": name} | {"at_least": [name, _]}:
                return self.named[name][0]
            case {"fixed": value}:
                return value
            case {"attribute": name}:
                return self.attributes[name]
            case {"item": [name, position]}:
                return self.attributes[name][position % len(self.attributes[name])]
            case {"count": name}:
                return len(self.attributes[name])
            case {"product": name}:
                return math.prod(self.attributes[name])
            case {"cells": {"range": bounds, "size": size, "axis": axis}}:
                return _cells(self.attributes[bounds], self.attributes[size], axis)
            case {"computed": [left, op, right]}:
                return ARITHMETIC[op](self.length(left), self.length(right))
            case {"called": [_, inner]}:
                return self.length(inner)
        raise ValueError(f"{extent} is no length")


def _cells(bounds: Sequence[float], sizes: Sequence[float], axis: int) -> int:
    """In float32, but with no tensor, which an exporter would record."""
    span = _float32(_float32(bounds[len(sizes) + axis]) - _float32(bounds[axis]))
    return math.floor(_float32(_float32(span / _float32(sizes[axis])) + 0.5))


def _float32(value: float) -> float:
    return ctypes.c_float(value).value


def _plain(name: str, kind: Mapping[str, Any], value: Any) -> Any:
    """A length comes from an exporter as a tensor or a symbol."""
    choices = kind.get("choice")
    if choices == FLAG:
        return bool(FLAG.index(value) if isinstance(value, str) else value)
    if choices:
        if value in range(len(choices)):
            return choices[int(value)]
        if value not in choices:
            raise ValueError(f"`{name}` is {value!r}, not one of {', '.join(choices)}")
        return value
    item = int if "int" in kind or "ints" in kind else float
    if "int" in kind or "float" in kind:
        return item(value)
    is_list = isinstance(value, Sequence) or getattr(value, "ndim", 0) > 0
    return [item(it) for it in (value if is_list else [value])]
