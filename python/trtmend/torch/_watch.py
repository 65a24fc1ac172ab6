"""Finds what a model computes from its inputs out of PyTorch's sight.

An exporter writes down such a result as it was for the example, or leaves the buffer blank that
it went into. Both give a file that builds and is wrong. Three things give it away: Python reads
the values of a tensor that depends on the inputs; a compiled extension is called; or a buffer
changes with no call to PyTorch having written to it.
"""

import sys
import zlib
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from types import CodeType, FrameType
from typing import Any, TypeVar
from unittest import mock

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

from ._errors import ExportError
from ._source import NOWHERE, Line, extension_name, is_in_guard, is_users, user_line
from ._tracer import name_of_call, tracer, unseen, untraced
from ._tree import tensors_in

Result = TypeVar("Result")
Listener = Callable[[FrameType, str, Any], None]
Origins = frozenset[Hashable]
"""What a tensor's values come from: the inputs of a run, by its number, or a named source."""

READS_MEMORY = {"numpy", "__array__", "data_ptr", "__dlpack__", "__cuda_array_interface__"}
READS_MEMORY |= {"storage", "untyped_storage"}
READS_VALUES = {"item", "tolist", "equal", "allclose", "is_nonzero", "__contains__"}
READS_VALUES |= {"__bool__", "__int__", "__index__", "__float__"}
COPIES_VALUES = {"tensor", "new_tensor"}
COPIES_LISTS = {"as_tensor", "asarray"}
# Under the tracer, a length is a tensor too.
READS_NO_VALUES = {"shape", "size", "numel", "nelement", "__len__", "new"}
READS_ONLY_SELF = {"to", "type_as", "expand_as", "view_as", "reshape_as"}
OVERWRITES = {"copy_", "zero_", "fill_"}

DECLARE = (
    "Declare the function around it with trtmend.torch.placeholder, or compute it with "
    "trtmend.torch.ops or other PyTorch operators."
)
TRUST = "If the trace is right for every input, pass trust_trace=True."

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


def declared(compute: Callable[[], Result], arguments: object) -> Result:
    """Runs what the exporter writes as one node, so that it may compute its result in any way."""
    watch = _current.get()
    if watch is None or watch.is_paused:
        return compute()
    if watch.listener:
        watch.listener(sys._getframe(), "declared", None)
    with watch.paused(), _unprofiled(watch):
        result = compute()
        watch.mark(tensors_in(result), watch.origins(tensors_in(arguments)) | {watch.runs})
    return result


class Watch:
    """`is_trusting` turns suspicions into `assumptions`. What is proved wrong still raises."""

    def __init__(self, is_trusting: bool) -> None:
        self.is_trusting = is_trusting
        self.is_paused = False
        self.assumptions: list[str] = []
        self.error: ExportError | None = None
        self.extension_caller: str | None = None
        """The module that has called an unknown extension."""
        self.runs = 0
        self.largest = 0
        """The bytes of the largest tensor that the last run made."""
        self.codes: dict[CodeType, dict[str, Any]] = {}
        """The user's functions that have run, and their globals."""
        self.read_in_python: Origins = frozenset()
        self.first_reads: dict[Hashable, Line] = {}
        """Where the last run first used each origin."""
        self.listener: Listener | None = None
        self._origins = WeakIdKeyDictionary()
        self._buffers = WeakIdKeyDictionary()

    def begin(self, held: Sequence[Tensor], sources: Mapping[Hashable, Tensor]) -> None:
        """Before a run: the model's `held` tensors are constants, except the `sources`."""
        self._buffers.clear()
        for storage in _storages([*held, *sources.values()]):
            self._origins.pop(storage, None)
        for origin, tensor in sources.items():
            self.mark([tensor], frozenset([origin]))

    def run(self, model: Callable[[], list[Tensor]], inputs: Sequence[Tensor]) -> list[Tensor]:
        self.runs, self.largest, self.first_reads = self.runs + 1, 0, {}
        self.mark(inputs, frozenset([self.runs]))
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
        for origin in self.origins(outputs):
            if isinstance(origin, int) and origin != self.runs:
                self._refuse(
                    "The result depends on an earlier call, through a tensor outside the model "
                    f"that is read at {self.first_reads.get(origin, NOWHERE)}\nThe export would "
                    "bake it into a constant. Keep it in a buffer of the model, or make it an "
                    "argument and a result of `forward`."
                )
        return outputs

    @contextmanager
    def paused(self) -> Iterator[None]:
        was_paused, self.is_paused = self.is_paused, True
        try:
            yield
        finally:
            self.is_paused = was_paused

    @contextmanager
    def telling(self, listener: Listener) -> Iterator[None]:
        """Of each call of one of the user's functions, of its return, and of each declared node."""
        self.listener = listener
        try:
            yield
        finally:
            self.listener = None

    def mark(self, tensors: Sequence[Tensor], origins: Origins) -> None:
        for storage in _storages(tensors):
            self._origins[storage] = origins | self._origins.get(storage, origins)
            self._buffers.pop(storage, None)

    def origins(self, tensors: Sequence[Tensor]) -> Origins:
        return frozenset().union(*(self._origins.get(it, ()) for it in _storages(tensors)))

    def is_dependent(self, tensors: Sequence[Tensor]) -> bool:
        return self.runs in self.origins(tensors)

    def forget(self, tensor: Tensor) -> None:
        """It is about to be overwritten."""
        for storage in _storages([tensor]):
            if storage.nbytes() == int(tensor.numel()) * tensor.element_size():
                self._origins.pop(storage, None)

    def follow(self, call: Callable[[], Result], origins: Origins, arguments: object) -> Result:
        """Makes a call to PyTorch, whose results depend on `origins`."""
        given = tensors_in(arguments)
        self.check_buffers(given)
        for origin in origins - self.first_reads.keys():
            self.first_reads[origin] = user_line()
        result = call()
        made = given[:1] if result is None else tensors_in(result)  # As with `x[i] = y`.
        if origins:
            self.mark(made, origins)
        before = _storages(given)
        for storage in _storages(made):
            if not any(storage is it for it in before):
                self.largest = max(self.largest, storage.nbytes())
                if storage not in self._origins:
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
        remedy = f"The export would bake the example's result into a constant. {DECLARE}"
        self.doubt(f"{what} at {user_line()}", remedy.removesuffix("."))

    def doubt(self, what: str, remedy: str) -> None:
        if not self.is_trusting:
            self._refuse(f"{what}\n{remedy}. {TRUST}")
        assumption = f"The trace holds for every input, despite this: {what}"
        if assumption not in self.assumptions:
            self.assumptions.append(assumption)

    def _refuse(self, message: str) -> None:
        self.error = self.error or ExportError(message)
        raise self.error

    def _on_call(self, frame: FrameType, event: str, function: Any) -> None:
        if event in ("call", "return"):
            if is_users(frame.f_code.co_filename):
                self.codes[frame.f_code] = frame.f_globals
                if self.listener and not self.is_paused:
                    self.listener(frame, event, function)
        elif event == "c_call" and not self.is_paused and (name := extension_name(function)):
            self.extension_caller = frame.f_globals.get("__name__")
            self.suspect(f"An opaque call to the extension {name} is made")


class _Calls(TorchFunctionMode):
    """Sees the calls that Python makes. A dispatch mode would hide convolutions from the tracer."""

    def __init__(self, watch: Watch) -> None:
        self.watch = watch

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, name_of_call(func)
        if self.watch.is_paused:
            return func(*args, **kwargs)
        # An exporter translates a registered operator or fails.
        is_operator = isinstance(func, torch._ops.OpOverloadPacket | torch._ops.OpOverload)
        if is_operator and not str(func).startswith(("aten.", "prim")):
            return declared(lambda: func(*args, **kwargs), (args, kwargs))
        if name == "data" and len(args) == 1:  # The tracer would take it for a constant.
            return args[0].detach()
        if name in READS_VALUES | READS_MEMORY and not is_in_guard():
            self.watch.read_in_python |= self.watch.origins(tensors_in(args))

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

        sources: object = args[:1] if name in READS_ONLY_SELF else (args, kwargs)
        if name in READS_NO_VALUES:
            sources = ()
        elif name.endswith("_like") or name.startswith("new_") or name in OVERWRITES:
            sources = args[1:]
        with self.watch.paused():
            origins = self.watch.origins(tensors_in(sources))
            if name in OVERWRITES:
                with untraced():
                    self.watch.forget(args[0])
            return self.watch.follow(lambda: func(*args, **kwargs), origins, (args, kwargs))


@contextmanager
def _unprofiled(watch: Watch) -> Iterator[None]:
    """A sampling loop makes many thousands of calls."""
    profiler = sys.getprofile()
    is_ours = getattr(profiler, "__self__", None) is watch
    if is_ours:
        sys.setprofile(None)
    try:
        yield
    finally:
        if is_ours:
            sys.setprofile(profiler)


@contextmanager
def _scripts_followed() -> Iterator[None]:
    """TorchScript makes no calls from Python. Both exporters follow it or fail."""

    def followed(call: Callable[..., Any]) -> Callable[..., Any]:
        def method(*args: Any, **kwargs: Any) -> Any:
            watch = _current.get()
            if watch is None or watch.is_paused:
                return call(*args, **kwargs)
            with watch.paused():
                origins = watch.origins(tensors_in((args, kwargs)))
                return watch.follow(lambda: call(*args, **kwargs), origins, (args, kwargs))

        return method

    with ExitStack() as undo:
        for kind in (torch._C.ScriptFunction, torch._C.ScriptMethod):
            undo.enter_context(mock.patch.object(kind, "__call__", followed(kind.__call__)))
        yield


def _storages(tensors: Sequence[Tensor]) -> list[torch.UntypedStorage]:
    return [it.untyped_storage() for it in tensors if it.layout == torch.strided]


def _content(storage: torch.UntypedStorage) -> int:
    with unseen():
        memory = torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)
        return zlib.crc32(memory.numpy(force=True).data)
