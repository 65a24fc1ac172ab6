"""The private parts of TorchScript's tracer that we use."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

_C: Any = torch._C


def tracer() -> Any:
    """Its state, if it is recording in this thread."""
    return _C._get_tracing_state()


def value_of(tensor: Tensor) -> Any:
    """What stands for the tensor in its graph."""
    return _C._get_value_trace(tensor)


def set_value_of(tensor: Tensor, value: Any) -> None:
    _C._set_value_trace(tensor, value)


@contextmanager
def untraced() -> Iterator[None]:
    state = tracer()
    _C._set_tracing_state(None)
    try:
        yield
    finally:
        _C._set_tracing_state(state)
