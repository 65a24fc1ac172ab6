"""Notes each symbolic length that Python reads under the dynamo exporter.

torch.export turns such a read into a guard, and the ONNX file has no place for guards.
"""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock

import torch
from torch import Tensor
from torch.fx.experimental.proxy_tensor import get_proxy_mode
from torch.fx.experimental.sym_node import SymNode
from torch.overrides import TorchFunctionMode

from ._fixed_lengths import Span, takes_several_values
from ._lengths import counted_pieces
from ._profile import Profile
from ._source import FRAMEWORK, Line, is_in_guard, user_line
from ._tracer import name_of_call

CONVERSIONS = ("__bool__", "__int__", "__index__", "__float__", "guard_int", "guard_float")
"""Code in C, such as `torch.Tensor([...])`, calls the last two."""
ROUNDINGS = ("__trunc__", "__floor__", "__ceil__")
EXACT_FRACTION = 256
OURS = ("__torch_function__", "noting")


class Symbols(TorchFunctionMode):
    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._reads: dict[tuple[Line, Any], None] = {}
        self._axes: dict[Any, tuple[int, Any]] = {}
        """For each symbol, the number of its range and its axis."""
        self._unfixed: dict[Any, torch.SymInt] = {}

    @contextmanager
    def noting(self, inputs: Sequence[Tensor]) -> Iterator[None]:
        for number, it in enumerate(self._profile.ranges):
            for axis in it.axes:
                length: Any = inputs[axis.position].shape[axis.axis]
                if isinstance(length, torch.SymInt) and length.node.expr.is_symbol:
                    self._axes[length.node.expr] = number, axis
                    self._unfixed[length.node.expr] = length
        with ExitStack() as undo:
            for kind in (torch.SymBool, torch.SymInt, torch.SymFloat, SymNode):
                for name in vars(kind).keys() & CONVERSIONS:
                    noting = self._noting(getattr(kind, name), name == "__bool__")
                    undo.enter_context(mock.patch.object(kind, name, noting))
            for name in vars(torch.SymFloat).keys() & ROUNDINGS:
                noting = self._noting_rounding(getattr(torch.SymFloat, name))
                undo.enter_context(mock.patch.object(torch.SymFloat, name, noting))
            with self:
                yield

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        """Some operators read a length too. Their nodes also get the line, for our messages."""
        kwargs = kwargs or {}
        if pieces := counted_pieces(name_of_call(func), args, kwargs):
            axis, size = pieces
            if isinstance(count := (args[0].shape[axis] + size - 1) // size, torch.SymInt):
                self._reads[user_line(), count.node.expr] = None
        result = func(*args, **kwargs)
        for symbol in [it for it, length in self._unfixed.items() if length.node.expr.is_number]:
            self._reads[user_line(), symbol] = None
            del self._unfixed[symbol]
        recorder: Any = get_proxy_mode()
        for node in reversed(recorder.tracer.graph.nodes) if recorder else ():
            if node.meta.get("has_line") or node.op == "placeholder":
                break
            path, number, function = user_line()
            node.meta["stack_trace"] = f'File "{path}", line {number}, in {function}'
            node.meta["has_line"] = True
        return result

    def _noting(self, convert: Callable[..., Any], is_test: bool) -> Callable[..., Any]:
        def noting(value: Any, *args: Any, **kwargs: Any) -> Any:
            caller = sys._getframe(1).f_code
            is_pytorchs = caller.co_filename.startswith(FRAMEWORK[0])
            if not is_pytorchs and caller.co_name not in OURS and not is_in_guard():
                read = value != 0 if is_test and not isinstance(value, torch.SymBool) else value
                if hasattr(node := getattr(read, "node", read), "expr"):
                    self._reads[user_line(), node.expr] = None
            return convert(value, *args, **kwargs)

        return noting

    def _noting_rounding(self, round_off: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """The file computes `n * 0.7` in float32, which may fall beyond a whole number."""

        def noting(value: Any) -> Any:
            result, formula = round_off(value), value.node.expr
            factors = [float(it) * EXACT_FRACTION for it in formula.atoms() if it.is_Float]
            is_pytorchs = sys._getframe(1).f_code.co_filename.startswith(FRAMEWORK[0])
            if not is_pytorchs and not all(it.is_integer() for it in factors):
                self._reads[user_line(), formula] = None
            return result

        return noting

    def lines_that_vary(self, has_failed: bool) -> Iterator[Line]:
        """If the export went through, PyTorch has proved each read of a data-dependent length."""
        for line, formula in self._reads:
            if formula.free_symbols - self._axes.keys():
                if has_failed:
                    yield line
            elif formula.free_symbols and self._can_vary(formula):
                yield line

    def _can_vary(self, formula: Any) -> bool:
        from torch.fx.experimental.symbolic_shapes import SYMPY_INTERP
        from torch.utils._sympy.printers import PythonPrinter

        axes = {str(it): self._axes[it] for it in formula.free_symbols}
        code = compile(PythonPrinter().doprint(formula), "<trtmend>", "eval")

        def compute(sizes: Mapping[int, Tensor]) -> Tensor:
            columns = [axis.length(sizes[number]).tolist() for number, axis in axes.values()]
            rows = (dict(zip(axes, it, strict=True)) for it in zip(*columns, strict=True))
            names = dict(SYMPY_INTERP)
            return torch.tensor([float(eval(code, names, it)) for it in rows], dtype=torch.float64)

        ranges = {number: self._profile.ranges[number] for number, _ in axes.values()}
        spans = {number: Span(it.example, it.least, it.most) for number, it in ranges.items()}
        try:
            return takes_several_values(compute, spans)
        except ArithmeticError:
            return True
