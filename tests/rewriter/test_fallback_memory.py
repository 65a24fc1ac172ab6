"""Without its plugin, every operator stays under 2 GB at the benchmark's sizes.

`-m memory` measures that in ONNX Runtime. The quick tests add up the tensors alive at once.
"""

import math
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from harness import one_node
from operators import MODULES, REAL_SIZES, TIMED, ball_query, knn, three_nn

LIMIT = 2 * 10**9
SEARCHES = [ball_query, knn, three_nn]
# The benchmark does not time ScatterReduce.
WORKLOADS = TIMED + [it for it in REAL_SIZES if it.op not in {timed.op for timed in TIMED}]

RUN = """
import re, sys, numpy, onnxruntime
onnxruntime.InferenceSession(sys.argv[1]).run(None, dict(numpy.load(sys.argv[2])))
print(re.search(r"VmHWM:\\s*(\\d+) kB", open("/proc/self/status").read())[1])
"""


def fix(trtmend, call, target, dynamic=False):
    outputs = MODULES[call.op].CASES[0].expected
    model, feed = one_node(f"trtmend::{call.op}", call.attributes, call.inputs, outputs, dynamic)
    for output in model.graph.output:
        output.ClearField("type")
    return trtmend.attempt(model, "--target", target), feed


def size_of(value):
    tensor = value.type.tensor_type
    assert tensor.HasField("shape"), value.name
    assert all(it.HasField("dim_value") for it in tensor.shape.dim), value.name
    itemsize = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type).itemsize
    return math.prod(it.dim_value for it in tensor.shape.dim) * itemsize


def reads(node):
    yield from node.input
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from reads(inner)


def peak(graph):
    """The most bytes that the graph's nodes hold at once, if they run in order."""
    values = {it.name: it for it in [*graph.value_info, *graph.output]}
    last_read = {name: step for step, node in enumerate(graph.node) for name in reads(node)}
    last_read |= {it.name: len(graph.node) for it in graph.output}
    alive, most = {}, 0
    for step, node in enumerate(graph.node):
        alive |= {name: size_of(values[name]) for name in node.output}
        most = max(most, sum(alive.values()) + sum(peak(it.g) for it in node.attribute))
        alive = {name: size for name, size in alive.items() if last_read.get(name, 0) > step}
    return most


def with_shapes(model):
    """ONNX infers no shape for what a Loop carries or collects. Ours have static ones."""
    constants = {it.name: onnx.numpy_helper.to_array(it) for it in model.graph.initializer}
    # A grid's size is a product of constants, which neither trtmend nor ONNX's inference works out.
    for node in list(model.graph.node):
        if node.op_type in ("Add", "Concat", "Mul", "ReduceProd") and set(node.input) <= set(
            constants
        ):
            [value] = ReferenceEvaluator(node, opsets={"": 17}).run(None, constants)
            constants[node.output[0]] = value
            model.graph.initializer.append(onnx.numpy_helper.from_array(value, node.output[0]))
            model.graph.node.remove(node)
    # A body's inference does not see the values of constants outside it.
    for node in model.graph.node:
        for name in sorted(set(reads(node)) & set(constants)) * (node.op_type == "Loop"):
            node.attribute[0].g.initializer.append(
                onnx.numpy_helper.from_array(constants[name], name)
            )
    for position, node in enumerate(model.graph.node):
        if node.op_type != "Loop":
            continue
        graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
        types = {it.name: it.type for it in [*graph.input, *graph.value_info]}
        for it in graph.initializer:
            types[it.name] = onnx.helper.make_tensor_type_proto(it.data_type, it.dims)
        for parameter, name in zip(node.attribute[0].g.input[2:], node.input[2:], strict=True):
            parameter.type.CopyFrom(types[name])
        graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
        results, carried = graph.node[position].attribute[0].g.output[1:], len(node.input) - 2
        for number, (name, result) in enumerate(zip(node.output, results, strict=True)):
            tensor = result.type.tensor_type
            shape = [it.dim_value for it in tensor.shape.dim]
            shape = shape if number < carried else [int(constants[node.input[0]]), *shape]
            model.graph.value_info.append(
                onnx.helper.make_tensor_value_info(name, tensor.elem_type, shape)
            )
    return onnx.shape_inference.infer_shapes(model, data_prop=True)


@pytest.mark.parametrize(
    "call", WORKLOADS + [it.workload(120_000, 120_000) for it in SEARCHES], ids=str
)
def test_the_tensors_alive_at_once_fit(trtmend, call):
    fixed, _ = fix(trtmend, call, "rtx1.7")
    assert 0 < peak(with_shapes(fixed.model).graph) < LIMIT


@pytest.mark.parametrize("search", SEARCHES, ids=lambda it: it.OP)
def test_only_a_large_search_loops(trtmend, search):
    small, large = (fix(trtmend, search.workload(it, 1024), "rtx1.7")[0] for it in (4096, 120_000))
    assert "Loop" not in small.ops
    assert "Loop" in large.ops


@pytest.mark.slow
@pytest.mark.parametrize("route", ["function", "inlined", "inlined-dynamic"])
@pytest.mark.parametrize("call", WORKLOADS, ids=str)
def test_onnx_runtime_stays_under_the_limit(trtmend, tmp_path, call, route):
    target = "trt11.0" if route == "function" else "rtx1.7"
    fixed, feed = fix(trtmend, call, target, dynamic=route != "inlined")
    np.savez(tmp_path / "feed.npz", **feed)
    command = [sys.executable, "-c", RUN, fixed.path, tmp_path / "feed.npz"]
    used = int(subprocess.check_output(command)) * 1024
    print(f"\n{call}, {route}: {used / 1e9:.2f} GB")
    assert used < LIMIT
