"""Which of a file's inputs its outputs depend on."""

from collections.abc import Iterator
from pathlib import Path

import onnx

SELECTS = {"NonZero", "Unique", "Compress", "NonMaxSuppression", "Range", "Slice", "If", "Loop"}
"""After these, a shape may depend on values."""


def inputs_of_outputs(path: Path) -> dict[str, frozenset[str]]:
    """The shape of a tensor counts only if it may vary."""
    graph = onnx.load(path, load_external_data=False).graph
    weights = {it.name for it in graph.initializer}
    inputs = [it for it in graph.input if it.name not in weights]
    is_static = not any(axis.dim_param for it in inputs for axis in it.type.tensor_type.shape.dim)
    sources = {it.name: frozenset([it.name]) for it in inputs}
    selected = set[str]()
    for node in graph.node:
        read = list(_read_by(node))
        may_vary = node.op_type in SELECTS or not selected.isdisjoint(read)
        if may_vary:
            selected.update(node.output)
        if node.op_type in ("Shape", "Size") and is_static and not may_vary:
            continue
        found = frozenset[str]().union(*(sources.get(it, ()) for it in read))
        sources.update(dict.fromkeys(node.output, found))
    return {it.name: sources.get(it.name, frozenset()) for it in graph.output}


def _read_by(node: onnx.NodeProto) -> Iterator[str]:
    yield from node.input[:1] if node.op_type == "CastLike" else node.input
    for attribute in node.attribute:
        yield from (it.name for it in attribute.g.output)
        for inner in attribute.g.node:
            yield from _read_by(inner)
