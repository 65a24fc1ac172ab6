"""Writes one custom ONNX node, under either exporter."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from . import _watch
from ._tracer import set_value_of, tracer, value_of

Attribute = int | float | str | list[int] | list[float] | list[str]
Shape = Sequence[Any]
"""A length may be symbolic, or NaN where it is unknown. Arithmetic works on both."""


@dataclass(frozen=True)
class Node:
    name: str
    """As `domain::Op`."""
    inputs: Sequence[Tensor | None]
    attributes: dict[str, Attribute]
    shapes: Callable[[list[Shape | None]], Sequence[Shape]]
    """From the inputs' shapes to the outputs'."""

    def trace(self, outputs: Sequence[Tensor]) -> list[Tensor]:
        """Under the TorchScript exporter: the node's outputs, which take the given values."""
        traced = list(_Traced.apply(_Record(self, outputs), *self._inputs()))
        if not torch.onnx.is_in_onnx_export():  # A scripted model's trace has to be runnable.
            return traced
        # The exporter fails on a tuple that nothing uses, so the node gets plain outputs.
        unpack = value_of(traced[0]).node()
        call = unpack.input().node()
        for tensor in traced:
            set_value_of(tensor, call.addOutput().setType(value_of(tensor).type()))
        unpack.destroy()
        call.eraseOutput(0)
        return traced

    def capture(self, dtypes: Sequence[torch.dtype]) -> list[Tensor]:
        """Under the dynamo exporter: the node's outputs, which have no values."""
        shapes = self.shapes([None if it is None else it.shape for it in self.inputs])
        outputs = torch.onnx.ops.symbolic_multi_out(
            self.name, self._inputs(), {**self.attributes}, dtypes=dtypes, shapes=shapes, version=1
        )
        device = next(it.device for it in self.inputs if it is not None)
        return [it if it.device == device else it.to(device) for it in outputs]

    def _inputs(self) -> list[Tensor | None]:
        inputs = list(self.inputs)
        while inputs and inputs[-1] is None:
            inputs.pop()
        return inputs


def is_tracing() -> bool:
    """Whether the TorchScript exporter is recording."""
    is_for_onnx = torch.onnx.is_in_onnx_export() or _watch.is_active()
    return is_for_onnx and tracer() is not None


def is_capturing() -> bool:
    """Whether the dynamo exporter is recording."""
    return torch.onnx.is_in_onnx_export() and torch.compiler.is_exporting()


def as_length(count: Tensor) -> Any:
    """One integer that depends on the data, in the form that the exporter takes as a length."""
    if is_tracing():
        return count
    length = count.item()
    torch._check(length >= 0)
    return length


def length_for(indices: Tensor) -> Any:
    """That of an axis which has every one of them."""
    return as_length(torch.cat([indices.flatten().long() + 1, indices.new_zeros(1).long()]).max())


@dataclass(frozen=True, repr=False)
class _Record:
    """One argument that the tracer does not look into."""

    node: Node
    outputs: Sequence[Tensor]

    def __repr__(self) -> str:
        return f"{self.node.name}({self.node.attributes})"


class _Traced(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, record: _Record, *inputs: Tensor | None) -> tuple[Tensor, ...]:
        return tuple(it.clone() for it in record.outputs)  # They might be the inputs themselves.

    @staticmethod
    def symbolic(g: Any, record: _Record, *inputs: Any) -> Any:
        node = record.node
        attributes = {f"{name}_{_kind(value)}": value for name, value in node.attributes.items()}
        omitted = torch.OptionalType.ofTensor()
        values = [g.op("prim::Constant").setType(omitted) if it is None else it for it in inputs]
        made = g.op(node.name, *values, outputs=len(record.outputs), **attributes)
        outputs = made if isinstance(made, tuple) else (made,)

        # Later nodes are folded by these types, so a length is stated only if it cannot vary.
        known = [_known_shape(*pair) for pair in zip(inputs, node.inputs, strict=False)]
        shapes = node.shapes(known + [None] * (len(node.inputs) - len(known)))
        for output, example, shape in zip(outputs, record.outputs, shapes, strict=True):
            lengths = [None if math.isnan(it) else int(it) for it in shape]
            output.setType(torch.TensorType.create_from_tensor(example).with_sizes(lengths))
        return outputs


def _known_shape(value: Any, example: Tensor | None) -> Shape | None:
    if example is None:
        return None
    lengths = value.type().varyingSizes() or [None] * example.ndim
    return [math.nan if length is None else length for length in lengths]


def _kind(value: Attribute) -> str:
    first = value[0] if isinstance(value, list) else value
    return "s" if isinstance(first, str) else "f" if isinstance(first, float) else "i"
