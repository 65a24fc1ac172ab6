"""Autograd Functions under the TorchScript exporter.

Its tracer records a call of one twice: as a `PythonOp`, whose outputs are used, and as the nodes of
`forward`, whose outputs are not. The exporter's own inlining of the latter fails on nested calls
and on some tuples, so it is turned off and done here.
"""

import functools
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock

import torch
from torch import Tensor

from . import _watch
from ._redirect import Function
from ._tracer import tracer, untraced, value_of


class Inliner:
    def __init__(self) -> None:
        self._calls: list[tuple[Any, list[Any]]] = []
        """Each `PythonOp`, and the values that its `forward` returned."""
        self.has_met_symbolic = False

    @contextmanager
    def recording(self) -> Iterator[None]:
        base = torch.autograd.Function
        with ExitStack() as undo:

            def patch(function: Any, forward: Function | None = None) -> None:
                forward = forward or function.forward
                if getattr(function, "symbolic", None):
                    is_users = not function.__module__.startswith(__package__)
                    wrapped = staticmethod(self._declared(forward, is_users))
                else:
                    wrapped = staticmethod(self._recorded(forward))
                undo.enter_context(mock.patch.object(function, "forward", wrapped))

            for function, forward in {it: it.forward for it in subclasses(base)}.items():
                patch(function, forward)
            undo.enter_context(mock.patch.object(base, "__init_subclass__", classmethod(patch)))
            yield

    def inline(self, outputs: list[Tensor]) -> list[Tensor]:
        """Ends the trace. Returns the same outputs, none of which is from a removed node."""
        outputs = [it.clone() for it in outputs] if self._calls else outputs
        while self._calls:  # Last first, since its values may be those of an earlier call.
            call, values = self._calls.pop()
            is_tuple = isinstance(call.output().type(), torch.TupleType)
            source = call.output().uses()[0].user if is_tuple else call
            for output, value in zip(source.outputs(), values, strict=True):
                if value is not None:
                    output.replaceAllUsesWith(value)
            if is_tuple:
                source.destroy()
            call.destroy()
        return outputs

    def _recorded(self, forward: Function) -> Function:
        @functools.wraps(forward)
        def recorded_forward(*args: Any, **kwargs: Any) -> Any:
            call = _open_call()
            result = forward(*args, **kwargs)
            if call is not None:
                results = result if isinstance(result, tuple) else (result,)
                values = [value_of(it) if isinstance(it, Tensor) else None for it in results]
                self._calls.append((call, values))
            return result

        return recorded_forward

    def _declared(self, forward: Function, is_users: bool) -> Function:
        """A Function with a `symbolic` becomes what that says, whatever it calls."""

        @functools.wraps(forward)
        def declared_forward(*args: Any, **kwargs: Any) -> Any:
            if _open_call() is None:
                return forward(*args, **kwargs)
            self.has_met_symbolic |= is_users
            with untraced():
                return _watch.declared(lambda: forward(*args, **kwargs), args[1:])

        return declared_forward


def _open_call() -> Any:
    """Claims the node that `apply` has just made. There is none if `forward` is called directly."""
    if not tracer():
        return None
    last = tracer().graph().insertPoint().prev()
    if last.kind() != "prim::PythonOp" or last.outputsSize() or last.hasAttribute("name"):
        return None
    return last.s_("name", "claimed")


def subclasses(base: Any) -> list[Any]:
    return [it for child in base.__subclasses__() for it in (child, *subclasses(child))]
