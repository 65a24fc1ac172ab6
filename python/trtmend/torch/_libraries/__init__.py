"""The extension libraries that export without a declaration."""

import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ..._report import Error
from .._decisions import as_one
from .._errors import ExportError
from .._redirect import Function, Handler
from .._tree import tensors_in
from . import flow, mmcv, pointnet, pytorch3d
from .entry import Entry, UnsupportedError

LIBRARIES = {
    **pointnet.LIBRARIES,
    "mmcv": mmcv.ENTRIES,
    "pytorch3d": pytorch3d.ENTRIES,
    **flow.LIBRARIES,
}
ENTRIES = [entry for entries in LIBRARIES.values() for entry in entries]


class Libraries:
    def __init__(self, copies: Mapping[str, str]) -> None:
        """`copies` has the user's modules that are a known library under another name."""
        for module, library in copies.items():
            if library not in LIBRARIES:
                raise Error(
                    f"libraries names {library}, which is not one of {', '.join(LIBRARIES)}."
                )
            if not any(hasattr(sys.modules.get(module), it.name) for it in LIBRARIES[library]):
                raise Error(f"libraries names {module}, which is no imported copy of {library}.")
        self._copies = copies

    def for_export(self, assume: Callable[[str], None]) -> dict[Any, Handler]:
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

        handlers = {target: handler(entry) for target, entry in self._imported()}
        # Under an exporter PyG takes a detour, on which the maximum of negative numbers is 0.
        if asks := getattr(sys.modules.get("torch_geometric._onnx"), "is_in_onnx_export", None):
            handlers[asks] = lambda _: False
        return handlers

    def for_reference(self, on_stand_in: Callable[[str], None]) -> dict[Any, Handler]:
        """Each call is left to the library, unless it has no CPU code that agrees with its CUDA."""

        def handler(entry: Entry) -> Handler:
            def handle(original: Function, /, *args: Any, **kwargs: Any) -> Any:
                if entry.runs_on_cpu or any(it.is_cuda for it in tensors_in((args, kwargs))):
                    return as_one(lambda *given: original(*given, **kwargs), args)
                on_stand_in(str(entry))
                return entry.equivalent(*args, **kwargs)

            return handle

        return {target: handler(entry) for target, entry in self._imported()}

    def _imported(self) -> Iterator[tuple[Any, Entry]]:
        """Several of the libraries are copied into projects, so any package may come first."""
        endings = tuple({f".{entry.module}" for entry in ENTRIES})
        for name, module in list(sys.modules.items()):
            if name in self._copies:
                entries = LIBRARIES[self._copies[name]]
            elif f".{name}".endswith(endings):
                entries = [it for it in ENTRIES if f".{name}".endswith(f".{it.module}")]
            else:
                entries = pointnet.entries_of_copy(name, module)
            yield from (
                (getattr(module, it.name), it) for it in entries if hasattr(module, it.name)
            )
