"""Everyday operators that an exporter lacks or gets wrong, spelled in ones that it gets right.

A spelling takes the arguments of the PyTorch function or method of its name, and gives
`NotImplemented` for those that the exporter handles itself.
"""

import inspect
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from .._node import is_capturing, is_tracing
from .._tracer import name_of_call, set_value_of, untraced, value_of
from . import algebra, bits, indexing, order, shapes
from .opset import opset_in_use

SET_DATA = vars(torch._C.TensorBase)["data"].__set__
MODULES = (algebra, bits, indexing, order, shapes)
FOR_BOTH = {name: it for module in MODULES for name, it in module.FOR_BOTH.items()}
FOR_TRACER = FOR_BOTH | {name: it for module in MODULES for name, it in module.FOR_TRACER.items()}


class Spellings(TorchFunctionMode):
    def __init__(self, opset: int | None) -> None:
        self._opset = opset

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func == SET_DATA and (is_tracing() or is_capturing()):  # As in `weight.data *= mask`.
            with untraced():
                fits = (args[0].shape, args[0].dtype) == (args[1].shape, args[1].dtype)
            if fits:
                return _overwritten(*args)
        name, is_in_place = _plain_name(name_of_call(func))
        if name in FOR_TRACER and (is_tracing() or (is_capturing() and name in FOR_BOTH)):
            spelling = FOR_TRACER[name] if is_tracing() else FOR_BOTH[name]
            if _takes(spelling, args, kwargs):
                opset_in_use.set(self._opset)
                result = spelling(*args, **kwargs)
                if result is not NotImplemented:
                    return _overwritten(args[0], result) if is_in_place else result
        return func(*args, **kwargs)


def _plain_name(name: str) -> tuple[str, bool]:
    if name == "__setitem__":
        return name, True
    if name.startswith("__i") and f"__{name[3:]}" in FOR_TRACER:
        return f"__{name[3:]}", True
    is_in_place = name.endswith("_") and not name.endswith("__")
    return (name[:-1] if is_in_place else name), is_in_place


def _takes(spelling: Any, args: Any, kwargs: Any) -> bool:
    try:
        inspect.signature(spelling).bind(*args, **kwargs)
    except TypeError:  # As with `out=`.
        return False
    return True


def _overwritten(tensor: Tensor, result: Tensor) -> Tensor:
    if not is_tracing() or tensor._base is not None:
        return tensor.copy_(result)
    # The exporter takes `copy_` for an indexed assignment, which hides the pattern from `fix`.
    value = value_of(result if result.dtype == tensor.dtype else result.to(tensor.dtype))
    with untraced():
        tensor.copy_(result)
    set_value_of(tensor, value)
    return tensor
