"""The extension libraries that export without a declaration."""

import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from operator import attrgetter
from typing import Any

import torch

from ..._report import Error
from .._decisions import as_one
from .._errors import ExportError
from .._redirect import Function, Handler
from .._source import user_line
from .._tracer import unseen
from .._tree import tensors_in
from . import (
    bev,
    boxes,
    cluster,
    deformable,
    flow,
    mmcv,
    openpcdet,
    pointnet,
    pointops,
    pytorch3d,
    scatter,
    spconv,
)
from .entry import Entry, UnsupportedError

LIBRARIES = {
    **pointnet.LIBRARIES,
    **openpcdet.LIBRARIES,
    **pointops.LIBRARIES,
    "mmcv": mmcv.ENTRIES,
    "pytorch3d": pytorch3d.ENTRIES,
    **scatter.LIBRARIES,
    **cluster.LIBRARIES,
    **flow.LIBRARIES,
    **boxes.LIBRARIES,
    **deformable.LIBRARIES,
    **bev.LIBRARIES,
    "spconv": spconv.ENTRIES,
}
ENTRIES = [entry for entries in LIBRARIES.values() for entry in entries]


class Libraries:
    def __init__(self, model: object, copies: Mapping[str, str]) -> None:
        """`copies` has the user's modules that are a known library under another name."""
        for module, library in copies.items():
            if library not in LIBRARIES:
                raise Error(
                    f"libraries names {library}, which is not one of {', '.join(LIBRARIES)}."
                )
            if not _names_in_common(module, library):
                raise Error(f"libraries names {module}, which is no imported copy of {library}.")
        self._copies, self._splatting = copies, bev.splatting_methods(model)

    def for_export(self, assume: Callable[[str], None]) -> dict[Any, Handler]:
        """Each call is made with our operators instead."""

        def handler(entry: Entry) -> Handler:
            def handle(original: Function, /, *args: Any, **kwargs: Any) -> Any:
                assume(f"{entry} is to give the results of the upstream library on CUDA.")
                if entry.settled:
                    assume(f"{entry} starts at each cloud's first point, and never at random.")
                try:
                    return _ours(entry, original, args, kwargs)
                except UnsupportedError as error:
                    raise ExportError(
                        f"{entry} cannot be exported with {error}, at {user_line()}\nAvoid that, "
                        "or declare it as a plugin of your own with trtmend.torch.placeholder."
                    ) from None

            return handle

        handlers = {target: handler(entry) for target, entry in self._imported()}
        # Under an exporter PyG takes a detour, on which the maximum of negative numbers is 0.
        if asks := getattr(sys.modules.get("torch_geometric._onnx"), "is_in_onnx_export", None):
            handlers[asks] = lambda _: False
        return handlers | self._splatting

    def for_reference(self, on_stand_in: Callable[[str], None]) -> dict[Any, Handler]:
        """Each call is left to the library, unless it has no CPU code that agrees with its CUDA."""

        def handler(entry: Entry) -> Handler:
            def handle(original: Function, /, *args: Any, **kwargs: Any) -> Any:
                if entry.reference:
                    return entry.reference(original, *args, **kwargs)
                if not (entry.runs_on_cpu or any(it.is_cuda for it in tensors_in((args, kwargs)))):
                    on_stand_in(str(entry))
                    return _ours(entry, original, args, kwargs)
                if entry.needs_order:
                    with unseen():
                        _ours(entry, original, args, kwargs)
                if entry.settled:
                    names = inspect.signature(entry.equivalent).parameters
                    args, kwargs = (
                        (),
                        dict(zip(names, args, strict=False)) | kwargs | {**entry.settled},
                    )
                return as_one(lambda given, named: original(*given, **named), (args, kwargs))

            return handle

        return {target: handler(entry) for target, entry in self._imported()}

    def _imported(self) -> Iterator[tuple[Any, Entry]]:
        """Several of the libraries are copied into projects, so any package may come first."""
        endings = tuple({f".{entry.module}" for entry in ENTRIES})
        for name, module in [*sys.modules.items(), (cluster.PYG, torch.ops.pyg)]:
            if name in self._copies:
                entries = LIBRARIES[self._copies[name]]
            elif f".{name}".endswith(endings):
                entries = [it for it in ENTRIES if f".{name}".endswith(f".{it.module}")]
                entries = [it for it in entries if not it.beside or hasattr(module, it.beside)]
            else:
                entries = pointnet.entries_of_copy(name, module)
            for entry in entries:
                with suppress(AttributeError):
                    yield attrgetter(entry.name)(module), entry


def advice_on_copy(module: str) -> str:
    """How to declare the module, with the libraries whose names it has."""
    shared = {library: _names_in_common(module, library) for library in LIBRARIES}
    likely = [library for library, it in shared.items() if 0 < it == max(shared.values())]
    first, *others = likely or ["LIBRARY"]
    advice = (
        f'If its module is a copy of a known library, pass libraries={{"{module}": "{first}"}}.'
    )
    return advice + f" Its names also fit {', '.join(others)}, so check which it is." * bool(others)


def _names_in_common(module: str, library: str) -> int:
    return len({it.name for it in LIBRARIES[library] if hasattr(sys.modules.get(module), it.name)})


def _ours(entry: Entry, original: Function, args: Any, kwargs: Any) -> Any:
    owner = getattr(original, "__self__", None)
    return entry.equivalent(*[owner] * isinstance(owner, torch.nn.Module), *args, **kwargs)
