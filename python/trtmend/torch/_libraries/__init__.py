"""The extension libraries that export without a declaration."""

import sys
from collections.abc import Callable, Iterator
from typing import Any

from .._call import tensors_in
from .._errors import ExportError
from .._redirect import Function, Handler
from . import flow, mmcv, pointnet, pytorch3d
from .entry import Entry, UnsupportedError

ENTRIES = [*pointnet.ENTRIES, *mmcv.ENTRIES, *pytorch3d.ENTRIES, *flow.ENTRIES]


def export_handlers(assume: Callable[[str], None]) -> dict[Any, Handler]:
    """Each call is made with our operators instead."""

    def handler(entry: Entry) -> Handler:
        def handle(original: Function, /, *args: Any, **kwargs: Any) -> Any:
            assume(f"{entry} is to give the results of the upstream library on CUDA.")
            try:
                return entry.equivalent(*args, **kwargs)
            except UnsupportedError as error:
                raise ExportError(
                    f"{entry} cannot be exported with {error}. Avoid that, or declare it as a "
                    "plugin of your own with trtmend.torch.placeholder."
                ) from None

        return handle

    return {target: handler(entry) for target, entry in _imported()}


def reference_handlers(on_stand_in: Callable[[str], None]) -> dict[Any, Handler]:
    """Each call is left to the library, unless it has no CPU code that agrees with its CUDA."""

    def handler(entry: Entry) -> Handler:
        def handle(original: Function, /, *args: Any, **kwargs: Any) -> Any:
            if entry.runs_on_cpu or any(it.is_cuda for it in tensors_in((args, kwargs))):
                return original(*args, **kwargs)
            on_stand_in(str(entry))
            return entry.equivalent(*args, **kwargs)

        return handle

    return {target: handler(entry) for target, entry in _imported()}


def _imported() -> Iterator[tuple[Any, Entry]]:
    """Several of the libraries are copied into projects, so any package may come first."""
    endings = tuple({f".{entry.module}" for entry in ENTRIES})
    for name, module in list(sys.modules.items()):
        for entry in ENTRIES if f".{name}".endswith(endings) else []:
            if f".{name}".endswith(f".{entry.module}") and hasattr(module, entry.name):
                yield getattr(module, entry.name), entry
