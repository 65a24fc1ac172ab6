"""The private parts of PyTorch's tracing that we use."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from unittest import mock

import torch
from torch import Tensor

_C: Any = torch._C
TRACER = _C._dispatch_key_parse("Tracer")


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
    _set_tracer(None)
    try:
        yield
    finally:
        _set_tracer(state)


def _set_tracer(state: Any) -> None:
    """Within `torch.Tensor([...])` the tracer is shut out, and then refuses to be set."""
    is_shut_out = _C._dispatch_tls_is_dispatch_key_excluded(TRACER)
    _C._dispatch_tls_set_dispatch_key_excluded(TRACER, False)
    _C._set_tracing_state(state)
    _C._dispatch_tls_set_dispatch_key_excluded(TRACER, is_shut_out)


@contextmanager
def unseen() -> Iterator[None]:
    """For our own calls, which neither the tracer nor any function mode is to see."""
    with untraced(), _C.DisableTorchFunction():
        yield


def fingerprint(outputs: Sequence[Tensor]) -> int:
    """Is equal for two traces that compute their outputs, and write in place, in the same way."""
    graph = tracer().graph()
    hashes = {it.unique(): hash(at) for at, it in enumerate(graph.inputs())}
    writes = []
    for node in _nodes(graph):
        attributes = [_attribute(node, name) for name in node.attributeNames()]
        if node.kind() == "prim::PythonOp":
            attributes += [node.pyname(), repr(node.scalar_args())]
        made = hash((node.kind(), *attributes, *(hashes[it.unique()] for it in node.inputs())))
        hashes.update((it.unique(), hash((made, at))) for at, it in enumerate(node.outputs()))
        if node.kind().endswith("_") and not node.kind().endswith("__"):
            writes.append(made)
    return hash((*writes, *(hashes[value_of(it).unique()] for it in outputs)))


def _nodes(block: Any) -> Iterator[Any]:
    """While it is traced, each module's nodes are in a block."""
    for node in block.nodes():
        for inner in node.blocks():
            yield from _nodes(inner)
        yield node


def _attribute(node: Any, name: str) -> object:
    kind = node.kindOf(name)
    if kind == "g":  # The body of an autograd Function.
        return None
    if kind != "t":
        return repr(getattr(node, kind)(name))
    with unseen():
        tensor = node.t(name).detach().cpu().contiguous()
        return tensor.shape, zlib.crc32(tensor.flatten().view(torch.uint8).numpy().data)


@contextmanager
def no_graphs_printed() -> Iterator[None]:
    """The exporter prints its whole graph on a failure."""
    was_enabled = _C._jit_is_onnx_log_enabled()
    _C._jit_set_onnx_log_enabled(False)
    try:
        with mock.patch.object(_C, "_jit_set_onnx_log_enabled"):  # It would turn it on again.
            yield
    finally:
        _C._jit_set_onnx_log_enabled(was_enabled)


def name_of_call(func: Any) -> str:
    """Of a function, a method or a property, as a function mode is handed it."""
    if getattr(func, "__name__", "") == "__get__":
        func = getattr(func.__self__, "fget", func.__self__)
    return str(getattr(func, "__name__", ""))
