"""Finds and replaces the tensors in any container: a dict subclass, a dataclass, a PyG `Data`.

PyTorch's pytree knows only registered types. `copy.deepcopy` runs the container's own hooks, and
makes one tensor of a tensor that is given twice.
"""

import sys
import weakref
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from types import MemberDescriptorType, ModuleType
from typing import Any

import torch
from torch import Tensor

Path = tuple[Any, ...]

SYMBOLS = (torch.SymInt, torch.SymFloat, torch.SymBool)
NEVER_OPENED = (Tensor, torch.nn.Module, int, float, str, type, ModuleType, Enum, *SYMBOLS)
PLAIN = {int, float, bool, str, type(None), torch.dtype, torch.device}
STANDARD_RECORDS = {"SimpleNamespace", "Namespace", "UserDict", "UserList", "ChainMap"}


class Attribute(str):
    """A key that is the name of an attribute."""


def parts_of(value: Any) -> list[tuple[Any, Any]] | None:
    """Each key and what it holds, or None if the value is no container."""
    if value is None or isinstance(value, NEVER_OPENED):
        return None
    if isinstance(value, tuple):
        fields = getattr(type(value), "__match_args__", None) or range(len(value))
        return list(zip(fields, value, strict=False))
    if isinstance(value, slice):
        return list(enumerate([value.start, value.stop, value.step]))
    if type(value) is list:
        return list(enumerate(value))
    if not isinstance(value, dict | list | deque) and not _is_record(type(value)):
        return None
    items = _items(value)
    # EasyDict and its like keep each item as an attribute too.
    own = [
        (Attribute(name), it)
        for name, it in _attributes(value).items()
        if name not in items or items[name] is not it
    ]
    return [*items.items(), *own]


def leaves(value: Any, path: Path = (), above: Path = ()) -> Iterator[tuple[Path, Any]]:
    parts = parts_of(value)
    if parts is None:
        yield path, value
    elif id(value) not in above:
        for key, part in parts:
            yield from leaves(part, (*path, key), (*above, id(value)))


def tensors_in(value: object) -> list[Tensor]:
    if isinstance(value, Tensor):
        return [value]
    # The watch asks this several times for each call to PyTorch.
    if type(value) is tuple:
        return [it for part in value if type(part) not in PLAIN for it in tensors_in(part)]
    if type(value) in (dict, list) and not value:
        return []
    return [leaf for _, leaf in leaves(value) if isinstance(leaf, Tensor)]


def with_tensors(value: Any, tensors: Iterable[Tensor]) -> Any:
    """A copy that holds these instead, in the order of `tensors_in`."""
    rest = iter(tensors)
    return map_tensors(lambda _: next(rest), value)


def map_tensors(change: Callable[[Tensor], Any], root: Any) -> Any:
    def copied(value: Any, above: dict[int, Any]) -> Any:
        if isinstance(value, Tensor):
            return change(value)
        if id(value) in above:
            return above[id(value)]
        if isinstance(value, weakref.ref) and id(value()) in above:
            return weakref.ref(above[id(value())])
        parts = parts_of(value)
        if parts is None or not (isinstance(value, dict | list) or tensors_in(value)):
            return value
        if isinstance(value, tuple | slice):
            return like(value, [copied(it, above | {id(value): value}) for _, it in parts])
        copy = _blank(value)
        fill(copy, [(key, copied(it, above | {id(value): copy})) for key, it in parts])
        items = _items(copy)
        for name in _attributes(value).keys() - _attributes(copy).keys():
            put(copy, Attribute(name), items[name])
        return copy

    return copied(root, {})


def like(value: Any, items: list[Any]) -> Any:
    """A tuple or a slice of the same type."""
    if isinstance(value, slice):
        return slice(*items)
    try:
        return tuple.__new__(type(value), items)
    except TypeError:  # torch.Size, and what torch.topk returns.
        return type(value)(items)


def put(container: Any, key: Any, part: Any) -> None:
    if not isinstance(key, Attribute):
        attributes = _dict_of(container)
        if key in attributes and attributes[key] is _items(container).get(key):
            attributes[key] = part
        _base(container).__setitem__(container, key, part)
    elif str(key) in _slots(type(container)):
        object.__setattr__(container, key, part)
    else:
        _dict_of(container)[str(key)] = part


def fill(container: Any, parts: list[tuple[Any, Any]]) -> None:
    """Makes these its only parts."""
    kept = {key for key, _ in parts}
    for name in _dict_of(container).keys() - kept:
        del _dict_of(container)[name]
    if isinstance(container, list | deque):
        _base(container).clear(container)
        _base(container).extend(container, [None for key, _ in parts if isinstance(key, int)])
    elif isinstance(container, dict):
        for key in _items(container).keys() - kept:
            _base(container).__delitem__(container, key)
    for key, part in parts:
        put(container, key, part)


def name_of(path: Path) -> str:
    """A private attribute on the way, such as the `_store` of a PyG `Data`, says nothing."""
    on_the_way = [it for it in path[:-1] if not (isinstance(it, Attribute) and it[0] == "_")]
    return "_".join(map(str, [*on_the_way, *path[-1:]]))


def distinct(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """A name that is taken gets a number."""
    used, result = set(taken), []
    for name in names:
        numbered = (f"{name}_{number}" for number in range(2, len(used) + 3))
        result.append(next(it for it in [name, *numbered] if it not in used))
        used.add(result[-1])
    return result


def _is_record(kind: type) -> bool:
    package = (kind.__module__ or "").partition(".")[0]
    if package in sys.stdlib_module_names:
        return kind.__name__ in STANDARD_RECORDS or hasattr(kind, "__dataclass_fields__")
    is_python = bool(kind.__dictoffset__ or _slots(kind))
    return is_python and package not in ("torch", "numpy")


def _base(container: Any) -> Any:
    bases = (OrderedDict, defaultdict, dict, list, deque, object)
    return next(it for it in bases if isinstance(container, it))


def _blank(value: Any) -> Any:
    blank = _base(value).__new__(type(value)) if _base(value) is not object else _new(type(value))
    if isinstance(value, defaultdict):
        blank.default_factory = value.default_factory
    if isinstance(value, deque):
        deque.__init__(blank, (), value.maxlen)
    if _dict_of(value) is value:
        object.__setattr__(blank, "__dict__", blank)
    return blank


def _new(kind: Any) -> Any:
    try:
        return object.__new__(kind)
    except TypeError:  # It derives from a type that is written in C.
        return kind.__new__(kind)


def _items(value: Any) -> dict[Any, Any]:
    if isinstance(value, dict):
        return dict(_base(value).items(value))
    return dict(enumerate(value)) if isinstance(value, list | deque) else {}


def _dict_of(value: Any) -> dict[str, Any]:
    own: dict[str, Any] = (
        object.__getattribute__(value, "__dict__") if type(value).__dictoffset__ else {}
    )
    return own


def _slots(kind: type) -> list[str]:
    declaring = [it for it in kind.__mro__ if "__slots__" in vars(it)]
    members = [item for it in declaring for item in vars(it).items()]
    return [name for name, it in members if isinstance(it, MemberDescriptorType)]


def _attributes(value: Any) -> dict[str, Any]:
    found = dict(dict.items(_dict_of(value)))
    for name in _slots(type(value)):
        try:
            found[name] = object.__getattribute__(value, name)
        except AttributeError:
            continue
    return found
