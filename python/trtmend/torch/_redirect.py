"""Sends the calls of functions, autograd Functions and modules elsewhere for a while.

Patching a module's attribute would miss `from library import three_nn`, and the customary
`three_nn = ThreeNN.apply`. So a Python function has its code swapped and a class its `forward`,
which reaches every reference. A compiled function is replaced where a module or the model holds it.
"""

import functools
import gc
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from types import CodeType, FunctionType, MethodType
from typing import Any
from unittest import mock

import torch

Function = Callable[..., Any]
Handler = Callable[..., Any]
"""Takes the original and then the call's arguments. A module's original is its bound `forward`."""


@contextmanager
def redirected(handlers: Mapping[Any, Handler], model: object) -> Iterator[None]:
    """Calls from other threads, and those that a handler makes, still reach the originals."""
    dispatch = _Dispatch()
    aliases: dict[Any, Function] = {}
    with ExitStack() as undo:

        def patch(owner: Any, name: str, value: Any) -> None:
            undo.enter_context(mock.patch.object(owner, name, value, create=True))

        for target, handler in handlers.items():
            send = functools.partial(dispatch, handler)
            if isinstance(target, FunctionType):
                undo.enter_context(_swapped_code(target, send))
            elif isinstance(target, torch.nn.Module):
                patch(target, "forward", MethodType(_method(type(target).forward, send), target))
            elif isinstance(target, type) and issubclass(target, torch.nn.Module):
                patch(target, "forward", _method(target.forward, send))
            elif isinstance(target, type) and issubclass(target, torch.autograd.Function):
                patch(target, "symbolic", None)
                patch(target, "forward", staticmethod(_forward(target, send)))
            elif isinstance(target, torch._ops.OpOverloadPacket):
                library, name = target._qualified_op_name.split("::")
                patch(getattr(torch.ops, library), name, functools.partial(send, target))
            else:
                aliases[target] = functools.partial(send, target)

        for namespace in _namespaces(model, aliases) if aliases else []:
            for name, value in list(namespace.items()):
                if any(value is it for it in aliases):
                    undo.callback(namespace.__setitem__, name, value)
                    namespace[name] = aliases[value]
        yield


class _Dispatch:
    def __init__(self) -> None:
        self.thread = threading.current_thread()
        self.is_handling = False

    def __call__(self, handler: Handler, original: Function, /, *args: Any, **kwargs: Any) -> Any:
        if self.is_handling or threading.current_thread() is not self.thread:
            return original(*args, **kwargs)
        self.is_handling, token = True, _handling.set(self)
        try:
            return handler(original, *args, **kwargs)
        finally:
            self.is_handling = False
            _handling.reset(token)


_handling: ContextVar[_Dispatch] = ContextVar("handling")


def as_the_model(call: Function, /, *args: Any, **kwargs: Any) -> Any:
    """For a handler that calls the model's own layers, whose calls are to be redirected."""
    dispatch = _handling.get()
    dispatch.is_handling = False
    try:
        return call(*args, **kwargs)
    finally:
        dispatch.is_handling = True


def _namespaces(model: object, functions: Iterable[Function]) -> list[dict[str, Any]]:
    """A module that was compiled on the fly need not be in `sys.modules`."""
    modules = [it for it in gc.get_referrers(*functions) if type(it) is dict and "__spec__" in it]
    layers = model.modules() if isinstance(model, torch.nn.Module) else []
    return [*modules, *map(vars, layers)]


def _method(forward: Function, send: Handler) -> Function:
    @functools.wraps(forward)
    def method(self: object, /, *args: Any, **kwargs: Any) -> Any:
        return send(MethodType(forward, self), *args, **kwargs)

    return method


def _forward(function: type[torch.autograd.Function], send: Handler) -> Function:
    original = function.forward

    @functools.wraps(original)
    def forward(*args: Any, **kwargs: Any) -> Any:
        if not _takes_context(function):
            return send(original, *args, **kwargs)
        return send(functools.partial(original, args[0]), *args[1:], **kwargs)

    return forward


def _takes_context(function: type[torch.autograd.Function]) -> bool:
    return function.setup_context is torch.autograd.Function.setup_context


@contextmanager
def _swapped_code(function: FunctionType, send: Handler) -> Iterator[None]:
    code, keywords = function.__code__, function.__kwdefaults__
    original = FunctionType(
        code, function.__globals__, function.__name__, function.__defaults__, function.__closure__
    )
    original.__kwdefaults__ = keywords
    function.__kwdefaults__ = {**(keywords or {}), "_send": functools.partial(send, original)}
    function.__code__ = _trampoline(len(code.co_freevars))
    try:
        yield
    finally:
        function.__code__, function.__kwdefaults__ = code, keywords


@functools.cache
def _trampoline(free_variables: int) -> CodeType:
    """Code that calls `_send`. It must have as many free variables as the function has cells."""
    cells = ", ".join(f"cell{number}" for number in range(free_variables))
    source = (
        f"lambda {cells}: lambda *args, _send, **kwargs: "
        f"_send(*args, **kwargs) if _send else [{cells}]"
    )
    outer = eval(compile(source, "<trtmend>", "eval"))
    code: CodeType = outer(*[None] * free_variables).__code__
    return code
