"""Finds what a model computes from its inputs out of PyTorch's sight.

An exporter writes down such a result as it was for the example, or leaves the buffer blank that
it went into. Both give a file that builds and is wrong. Three things give it away: Python reads
the values of a tensor that depends on the inputs; a compiled extension is called; or a buffer
changes with no call to PyTorch having written to it.
"""

import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from types import FrameType
from typing import Any, TypeVar
from unittest import mock

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

from ._call import tensors_in
from ._errors import ExportError
from ._source import extension_name, is_in_guard, user_line
from ._tracer import tracer, untraced

Result = TypeVar("Result")

READS_MEMORY = {"numpy", "__array__", "data_ptr", "__dlpack__", "__cuda_array_interface__"}
READS_MEMORY |= {"storage", "untyped_storage"}
READS_VALUES = {"item", "tolist", "equal", "allclose", "is_nonzero", "__contains__"}
READS_VALUES |= {"__bool__", "__int__", "__index__", "__float__"}
COPIES_VALUES = {"tensor", "new_tensor"}
COPIES_LISTS = {"as_tensor", "asarray"}
# Under the tracer, a length is a tensor too.
READS_NO_VALUES = {"shape", "size", "numel", "nelement", "__len__", "new"}
READS_ONLY_SELF = {"to", "type_as", "expand_as", "view_as", "reshape_as"}

DECLARE = (
    "Declare the function around it with trtmend.torch.placeholder, or compute it with "
    "trtmend.torch.ops or other PyTorch operators."
)

_current: ContextVar["Watch | None"] = ContextVar("watch", default=None)


def is_active() -> bool:
    return _current.get() is not None


def is_from_inputs(value: object) -> bool:
    """Whether the value holds a tensor that is known to depend on the inputs' values."""
    watch = _current.get()
    if watch is None:
        return False
    with watch.paused():
        return watch.is_dependent(tensors_in(value))


def declared(compute: Callable[[], Result]) -> Result:
    """Runs what the exporter writes as one node, so that it may compute its result in any way."""
    watch = _current.get()
    if watch is None or watch.is_paused:
        return compute()
    with watch.paused():
        result = compute()
        watch.depends_on_inputs(tensors_in(result))
    return result


class Watch:
    """`is_trusting` turns suspicions into `assumptions`. What is proved wrong still raises."""

    def __init__(self, is_trusting: bool) -> None:
        self.is_trusting = is_trusting
        self.is_paused = False
        self.assumptions: list[str] = []
        self.python_lengths: set[str] = set()
        """The lines at which the trace fixed a length, or took a branch by one."""
        self.error: ExportError | None = None
        self._dependent = WeakIdKeyDictionary()
        self._buffers = WeakIdKeyDictionary()

    def run(self, model: Callable[[], list[Tensor]], inputs: Sequence[Tensor]) -> list[Tensor]:
        self.depends_on_inputs(inputs)
        token, profiler = _current.set(self), sys.getprofile()
        try:
            with _Calls(self), _scripts_followed():
                if profiler is None:  # A profiler written in C could not be put back.
                    sys.setprofile(self._on_call)
                outputs = model()
        finally:
            if profiler is None:
                sys.setprofile(None)
            _current.reset(token)
            if self.error:  # The model may have caught it, or TorchScript wrapped it.
                raise self.error
        self.check_buffers(outputs)
        return outputs

    @contextmanager
    def paused(self) -> Iterator[None]:
        was_paused, self.is_paused = self.is_paused, True
        try:
            yield
        finally:
            self.is_paused = was_paused

    def depends_on_inputs(self, tensors: Sequence[Tensor]) -> None:
        for storage in _storages(tensors):
            self._dependent[storage] = True
            self._buffers.pop(storage, None)

    def is_dependent(self, tensors: Sequence[Tensor]) -> bool:
        return any(storage in self._dependent for storage in _storages(tensors))

    def follow(self, call: Callable[[], Result], read: object, arguments: object) -> Result:
        """Makes a call to PyTorch, whose results depend on the values of `read`."""
        given = tensors_in(arguments)
        self.check_buffers(given)
        result = call()
        made = given[:1] if result is None else tensors_in(result)  # As with `x[i] = y`.
        if self.is_dependent(tensors_in(read)):
            self.depends_on_inputs(made)
        before = _storages(given)
        for storage in _storages(made):
            is_new = not any(storage is it for it in before)
            if is_new and storage not in self._dependent:
                self._buffers[storage] = (_content(storage), user_line())
        for storage in before:
            if storage in self._buffers:
                self._buffers[storage] = (_content(storage), self._buffers[storage][1])
        return result

    def check_buffers(self, tensors: Sequence[Tensor]) -> None:
        for storage in _storages(tensors):
            content, origin = self._buffers.get(storage, (None, ""))
            if content is not None and content != _content(storage):
                self._refuse(
                    f"An opaque call filled the tensor that was made at {origin}\n"
                    f"The export would leave it as it was made. {DECLARE}"
                )

    def suspect(self, what: str) -> None:
        if not self.is_trusting:
            self._refuse(
                f"{what} at {user_line()}\nThe export would bake the example's result into a "
                f"constant. {DECLARE} If the trace is right for every input, pass trust_trace=True."
            )
        assumption = f"The trace holds for every input, despite this: {what} at {user_line()}"
        if assumption not in self.assumptions:
            self.assumptions.append(assumption)

    def _refuse(self, message: str) -> None:
        self.error = self.error or ExportError(message)
        raise self.error

    def _on_call(self, frame: FrameType, event: str, function: Any) -> None:
        if event == "c_call" and not self.is_paused and (name := extension_name(function)):
            self.suspect(f"An opaque call to the extension {name} is made")


class _Calls(TorchFunctionMode):
    """Sees the calls that Python makes. A dispatch mode would hide convolutions from the tracer."""

    def __init__(self, watch: Watch) -> None:
        self.watch = watch

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, _name(func)
        if self.watch.is_paused:
            return func(*args, **kwargs)
        # An exporter translates a registered operator or fails.
        is_operator = isinstance(func, torch._ops.OpOverloadPacket | torch._ops.OpOverload)
        if is_operator and not str(func).startswith(("aten.", "prim")):
            return declared(lambda: func(*args, **kwargs))
        if name == "data" and len(args) == 1:  # The tracer would take it for a constant.
            return args[0].detach()

        read = args if name in READS_MEMORY else ()
        if tracer():  # torch.export follows these, or fails.
            if name in READS_VALUES:
                read = args
            elif name in COPIES_VALUES:
                read = args[-1:]
            elif name in COPIES_LISTS:
                read = [it for it in args if not isinstance(it, Tensor)]
        if read and self.watch.is_dependent(tensors_in(read)) and not is_in_guard():
            self.watch.suspect(f"An opaque use of the input's values, through `{name}`, is made")

        sources = args[:1] if name in READS_ONLY_SELF else (args, kwargs)
        if name in READS_NO_VALUES:
            sources = ()
        elif name.endswith("_like") or name.startswith("new_"):
            sources = args[1:]
        with self.watch.paused():
            return self.watch.follow(lambda: func(*args, **kwargs), sources, (args, kwargs))


@contextmanager
def _scripts_followed() -> Iterator[None]:
    """TorchScript makes no calls from Python. Both exporters follow it or fail."""

    def followed(call: Callable[..., Any]) -> Callable[..., Any]:
        def method(*args: Any, **kwargs: Any) -> Any:
            watch = _current.get()
            if watch is None or watch.is_paused:
                return call(*args, **kwargs)
            with watch.paused():
                return watch.follow(lambda: call(*args, **kwargs), *[(args, kwargs)] * 2)

        return method

    with ExitStack() as undo:
        for kind in (torch._C.ScriptFunction, torch._C.ScriptMethod):
            undo.enter_context(mock.patch.object(kind, "__call__", followed(kind.__call__)))
        yield


def _name(func: Any) -> str:
    if getattr(func, "__name__", "") == "__get__":
        func = getattr(func.__self__, "fget", func.__self__)
    return str(getattr(func, "__name__", ""))


def _storages(tensors: Sequence[Tensor]) -> list[torch.UntypedStorage]:
    return [it.untyped_storage() for it in tensors if it.layout == torch.strided]


def _content(storage: torch.UntypedStorage) -> int:
    with untraced():
        memory = torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)
        return zlib.crc32(memory.numpy(force=True).data)
