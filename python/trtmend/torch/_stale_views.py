"""Finds a view that is used after its memory was written through another tensor.

PyTorch then gives the new values, and the TorchScript exporter the old ones. If the example
happens to leave them unchanged, no comparison would show that.
"""

from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

from ._errors import ExporterError
from ._source import Line, user_line
from ._tracer import name_of_call, tracer, unseen
from ._tree import tensors_in
from ._watch import READS_NO_VALUES


class StaleViews(TorchFunctionMode):
    def __init__(self) -> None:
        self._writes = WeakIdKeyDictionary()
        """For each tensor that has views: the parts that were written, through what, and where."""
        self._seen = WeakIdKeyDictionary()
        """For each view, how many of those writes it has taken in."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, name_of_call(func)
        if self._writes and tracer() and name not in READS_NO_VALUES and not _is_property(func):
            self.check(tensors_in((args, kwargs)))
        written = args[0] if args and isinstance(args[0], Tensor) else None
        with torch._C.DisableTorchFunction():
            version = None if written is None or written.is_inference() else written._version
        result = func(*args, **kwargs)
        with torch._C.DisableTorchFunction():
            if written is not None and version is not None and written._version != version:
                self._note_write(written, args[1] if name == "__setitem__" else ...)
            for it in tensors_in(result):
                if it._base is not None and it not in self._seen:
                    self._seen[it] = len(self._writes.get(it._base, ()))
        return result

    def _note_write(self, tensor: Tensor, index: Any = ...) -> None:
        with unseen():
            base = tensor if tensor._base is None else tensor._base
            items = index if isinstance(index, tuple) else (index,)
            # Which rows a tensor names may differ from run to run, so all of them count.
            plain = tuple(slice(None) if _is_computed(it) else it for it in items)
            is_basic = not any(isinstance(it, Tensor) and it.ndim > 1 for it in items)
            part = tensor[plain] if is_basic else tensor
            write = _layout(part), id(tensor), user_line()
        self._writes.setdefault(base, []).append(write)

    def check(self, tensors: list[Tensor]) -> None:
        for view in [it for it in tensors if it in self._seen]:
            with unseen():
                writes = self._writes.get(view._base, ())
                unknown, self._seen[view] = writes[self._seen[view] :], len(writes)
                for part, writer, line in unknown:
                    if writer != id(view) and _overlaps(view, part):
                        raise _error(line)


def _is_property(func: Any) -> bool:
    return getattr(func, "__name__", "") == "__get__" and name_of_call(func) not in ("T", "mT")


def _is_computed(item: Any) -> bool:
    return isinstance(item, list) or bool(tensors_in(item))


def _layout(tensor: Tensor) -> Any:
    return tensor.shape, tensor.stride(), tensor.storage_offset()


def _overlaps(view: Tensor, part: Any) -> bool:
    marks = torch.zeros(view.untyped_storage().nbytes() // view.element_size(), dtype=torch.bool)
    marks.as_strided(*part).fill_(True)
    return bool(marks.as_strided(*_layout(view)).any())


def _error(write: Line) -> ExporterError:
    return ExporterError(
        f"A view is used at {user_line()}\nafter its tensor was changed at {write}\nThe "
        "TorchScript exporter would keep the old values. Take the view after the change."
    )
