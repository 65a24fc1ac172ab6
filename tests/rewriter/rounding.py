"""Runs a model that has 16-bit types with the rounding of an engine, apart from trtmend's own way.

ONNX Runtime's CPU provider would compute runs of such nodes in float32, and round only once.
"""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from harness import for_onnxruntime, run

NARROW = (TensorProto.FLOAT16, TensorProto.BFLOAT16)


def widen(tensor):
    if tensor.data_type in NARROW:
        tensor.CopyFrom(
            numpy_helper.from_array(np.float32(numpy_helper.to_array(tensor)), tensor.name)
        )


def round_every_result(graph):
    declared = [*graph.input, *graph.output, *graph.value_info]
    narrow = {it.name: it.type.tensor_type.elem_type for it in declared}
    narrow = {name: it for name, it in narrow.items() if it in NARROW}
    for it in declared:
        if it.name in narrow:
            it.type.tensor_type.elem_type = TensorProto.FLOAT
    for it in graph.initializer:
        widen(it)
    nodes = []
    for node in graph.node:
        nodes.append(node)
        for it in node.attribute:
            widen(it.t)
            if it.HasField("g"):
                round_every_result(it.g)
            if node.op_type == "Cast" and it.name == "to" and it.i in NARROW:
                it.i = TensorProto.FLOAT
        for position, name in enumerate(node.output):
            if name in narrow:
                node.output[position] = f"{name}#exact"
                nodes.append(
                    helper.make_node("Cast", [f"{name}#exact"], [f"{name}#"], to=narrow[name])
                )
                nodes.append(helper.make_node("Cast", [f"{name}#"], [name], to=TensorProto.FLOAT))
    nodes = [onnx.NodeProto.FromString(it.SerializeToString()) for it in nodes]
    del graph.node[:]
    graph.node.extend(nodes)


def run_rounding(model, feed):
    typed = onnx.shape_inference.infer_shapes(model)
    round_every_result(typed.graph)
    return run(for_onnxruntime(typed), feed)


def error_of(got, expected):
    """The largest among the float outputs, as a share of each one's range. NaN if a value is."""
    floats = {name: it for name, it in expected.items() if it.dtype.kind == "f"}
    return np.max([np.abs(got[name] - it).max() / np.ptp(it) for name, it in floats.items()])


def unseen(feed):
    """Other inputs of the same kind."""
    rng = np.random.default_rng(7)

    def moved(it):
        return (it + 0.3 * it.std() * rng.standard_normal(it.shape)).astype(it.dtype)

    return {name: moved(it) if it.dtype.kind == "f" else it for name, it in feed.items()}
