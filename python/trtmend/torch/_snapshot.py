"""What a model holds, so that its changes can be found and undone."""

import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ._call import Model
from ._tree import Attribute, Path, fill, like, parts_of, put

REGISTRIES = ("_parameters", "_buffers", "_modules")
MODULE_PLUMBING = vars(torch.nn.Module()).keys() - set(REGISTRIES)
INSTALLED = tuple(sysconfig.get_path(it) for it in ("stdlib", "purelib"))
DEEPEST = 8
"""Containers below a layer. A logger or a trainer would lead on to everything in the process."""


class Snapshot:
    """Without `values`, it undoes assignments but not writes into a tensor."""

    def __init__(self, model: Model, values: bool = True) -> None:
        self._roots = {**_global_tables(model), None: model}
        walked = list(self._walk())
        self._containers = [(it, parts) for _, it, parts in walked if parts is not None]
        self.places = {path: it for path, it, parts in walked if parts is None}
        """What each path led to."""
        held = {id(it): it for it in self.places.values() if values and _has_values(it)}
        self._saved = {key: _Saved(it) for key, it in held.items()}

    @property
    def tensors(self) -> list[Tensor]:
        return [it for it in self.places.values() if isinstance(it, Tensor)]

    def changes(self) -> dict[Path, Any]:
        """What each path leads to now, if that has been assigned or written to."""
        return {
            path: it
            for path, it, parts in self._walk()
            if parts is None and (path not in self.places or self._has_changed(path, it))
        }

    def get(self, path: Path) -> Any:
        value: Any = self._roots
        for key in path:
            value = dict(_parts(value) or []).get(key)
        return value

    def put(self, path: Path, value: Any) -> None:
        container, key = self.get(path[:-1]), path[-1]
        if isinstance(container, tuple):
            items = [value if each == key else it for each, it in _parts(container) or []]
            self.put(path[:-1], like(container, items))
        else:
            put(container, key, value)

    @contextmanager
    def restoring(self) -> Iterator[None]:
        try:
            yield
        finally:
            for container, parts in self._containers:
                if not _are_same(parts, _parts(container) or []):
                    _refill(container, parts)
            for saved in self._saved.values():
                saved.restore()

    def _has_changed(self, path: Path, now: Any) -> bool:
        before = self.places[path]
        if now is not before:
            return not (isinstance(now, int | float | str) and repr(now) == repr(before))
        return id(now) in self._saved and self._saved[id(now)].is_written()

    def _walk(self) -> Iterator[tuple[Path, Any, list[tuple[Any, Any]] | None]]:
        seen = set()
        waiting: list[tuple[Path, Any, int]] = [((), self._roots, 0)]
        while waiting:
            path, value, depth = waiting.pop()
            depth = 0 if isinstance(value, torch.nn.Module) else depth
            parts = _parts(value) if depth < DEEPEST else None
            if parts is not None and not isinstance(value, tuple):
                if id(value) in seen:
                    continue
                seen.add(id(value))
            yield path, value, parts
            waiting += [((*path, key), it, depth + 1) for key, it in reversed(parts or [])]


def public_keys(path: Path) -> list[str]:
    """The path as the user would write it."""
    return [str(key) for key in path if key is not None and key not in REGISTRIES]


class _Saved:
    def __init__(self, held: Any) -> None:
        self.held = held
        if isinstance(held, Tensor):
            self.data, self.version = held.data, _version(held)
            self.copy: Any = held.detach().to("cpu", copy=True)
        else:
            self.copy = held.copy()

    def is_written(self) -> bool:
        return self._differs() or (
            isinstance(self.held, Tensor) and _version(self.held) != self.version
        )

    def restore(self) -> None:
        if not isinstance(self.held, Tensor):
            if self._differs():
                self.held[...] = self.copy
            return
        if self._differs():
            with torch.inference_mode(self.held.is_inference()):
                self.held.data = self.data
                self.data.copy_(self.copy)
        self.version = _version(self.held)

    def _differs(self) -> bool:
        if isinstance(self.held, np.ndarray):
            return bool(self.held.tobytes() != self.copy.tobytes())
        now = self.held.detach().cpu()
        if (now.shape, now.dtype) != (self.copy.shape, self.copy.dtype):
            return True
        return not torch.equal(now, self.copy) and not torch.equal(_bytes(now), _bytes(self.copy))


def _bytes(tensor: Tensor) -> Tensor:
    return tensor.contiguous().flatten().view(torch.uint8)


def _version(tensor: Tensor) -> int:
    return 0 if tensor.is_inference() else tensor._version


def _has_values(held: object) -> bool:
    if isinstance(held, Tensor):
        return held.layout == torch.strided and not (held.is_meta or held.is_quantized)
    return type(held) is np.ndarray and held.flags.writeable


def _parts(value: Any) -> list[tuple[Any, Any]] | None:
    if isinstance(value, torch.jit.ScriptModule):
        buffers = value.named_buffers(recurse=False)
        return [(Attribute(name), it) for name, it in (*buffers, *value.named_children())]
    if isinstance(value, torch.nn.Module):
        return [
            (Attribute(key), it) for key, it in vars(value).items() if key not in MODULE_PLUMBING
        ]
    return parts_of(value)


def _are_same(parts: list[tuple[Any, Any]], others: list[tuple[Any, Any]]) -> bool:
    return [(key, id(it)) for key, it in parts] == [(key, id(it)) for key, it in others]


def _refill(container: Any, parts: list[tuple[Any, Any]]) -> None:
    if isinstance(container, torch.jit.ScriptModule):
        for name, it in parts:
            if isinstance(it, Tensor):
                setattr(container, str(name), it)
    elif isinstance(container, torch.nn.Module):
        own = vars(container)
        fill(
            container, [*((Attribute(it), own[it]) for it in own.keys() & MODULE_PLUMBING), *parts]
        )
    else:
        fill(container, parts)


def _global_tables(model: Model) -> dict[Any, Any]:
    """The dicts and lists of the user's modules that may keep tensors, as a cache of grids does."""
    layers = model.modules() if isinstance(model, torch.nn.Module) else []
    waiting = [model, *{type(it).forward for it in layers if not _is_script(it)}]
    seen, tables = set(), {}
    while waiting:
        function = waiting.pop()
        if not isinstance(function, FunctionType) or id(function.__globals__) in seen:
            continue
        seen.add(id(function.__globals__))
        if function.__code__.co_filename.startswith(INSTALLED):
            continue
        for name, value in list(function.__globals__.items()):
            if isinstance(value, FunctionType):
                waiting.append(value)
            elif type(value) in (dict, list) and not name.startswith("__"):
                items = value.values() if isinstance(value, dict) else value
                if all(it is None or isinstance(it, Tensor) for it in items):
                    tables[name + "'" * (name in tables)] = value
    return tables


def _is_script(layer: object) -> bool:
    return isinstance(layer, torch.jit.ScriptModule)
