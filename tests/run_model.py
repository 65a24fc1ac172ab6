#!/usr/bin/env python3
"""Runs a fixed model, with every plugin node going through the C++ host and the built library.

ONNX Runtime runs the stretches of ordinary nodes in between. It never sees a plugin's function
body. The kernels run on the CUDA driver if there is a GPU, and else on the PTX executor.
"""

import argparse
import contextlib
import functools
import itertools
import sys
import zipfile
from collections import ChainMap
from collections.abc import Iterable, Iterator, MutableMapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.inliner
import onnxruntime
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from plugin_host import NAMESPACE, Driver, Host, HostError

Scope = MutableMapping[str, Any]
"""The values in reach: arrays, lists of arrays, and initializers that are still TensorProtos."""


class UnreachableError(Exception):
    """The model has a plugin node that cannot be sent to the library."""


def subgraphs(node: NodeProto) -> dict[str, GraphProto]:
    return {it.name: it.g for it in node.attribute if it.HasField("g")}


def walk(nodes: Iterable[NodeProto]) -> Iterator[NodeProto]:
    for node in nodes:
        yield node
        for graph in subgraphs(node).values():
            yield from walk(graph.node)


def has_plugin(nodes: Iterable[NodeProto]) -> bool:
    return any(node.domain == NAMESPACE for node in walk(nodes))


def free_names(nodes: Sequence[NodeProto], outputs: Iterable[str] = ()) -> set[str]:
    """The names that the nodes, their subgraphs and the outputs take from outside."""
    used = set(outputs)
    for node in nodes:
        used.update(node.input)
        for graph in subgraphs(node).values():
            own = {it.name for it in [*graph.input, *graph.initializer]}
            used |= free_names(graph.node, (it.name for it in graph.output)) - own
    return used - {name for node in nodes for name in node.output} - {""}


def spell_out_defaults(model: ModelProto) -> None:
    """Gives each call its function's default attributes, which onnx's inliner would drop."""
    defaults = {(it.domain, it.name, it.overload): it.attribute_proto for it in model.functions}
    for owner in [model.graph, *model.functions]:
        for node in walk(owner.node):
            given = {it.name for it in node.attribute}
            declared = defaults.get((node.domain, node.op_type, node.overload), [])
            node.attribute.extend(it for it in declared if it.name not in given)


def expose_plugins(model: ModelProto) -> ModelProto:
    """Removes the plugins' own functions, and inlines any others that hide a plugin node."""
    others = [function for function in model.functions if function.domain != NAMESPACE]
    del model.functions[:]
    model.functions.extend(others)
    if any(has_plugin(function.node) for function in others):
        spell_out_defaults(model)
        model = onnx.inliner.inline_local_functions(model)
    for function in model.functions:
        if has_plugin(function.node):
            raise UnreachableError(f"{function.name} has a plugin node but cannot be inlined")
    return model


def declare(name: str, value: Any) -> onnx.ValueInfoProto:
    if isinstance(value, list):
        element = helper.np_dtype_to_tensor_dtype(value[0].dtype) if value else TensorProto.FLOAT
        return helper.make_tensor_sequence_value_info(name, element, None)
    element = helper.np_dtype_to_tensor_dtype(value.dtype)
    return helper.make_tensor_value_info(name, element, [None] * value.ndim)


class Runner(contextlib.ExitStack):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self.folder = str(path.resolve().parent)
        self.model = expose_plugins(onnx.load(path, load_external_data=False))
        # The nodes are kept so that no other object can take their ids.
        self.plugins_run: dict[int, NodeProto] = {}
        self.plugin_calls = 0
        self._sessions: dict[bytes, onnxruntime.InferenceSession] = {}

    @functools.cached_property
    def host(self) -> Host:
        host = self.enter_context(Host())
        host.load()
        host.use_context()
        return host

    def run_graph(self, graph: GraphProto, inputs: Scope, outer: Scope) -> list[Any]:
        scope = ChainMap({}, inputs, {it.name: it for it in graph.initializer}, outer)
        nodes, outputs = list(graph.node), [it.name for it in graph.output]
        done = 0
        for is_special, group in itertools.groupby(nodes, lambda node: has_plugin([node])):
            stretch = list(group)
            done += len(stretch)
            if is_special:
                for node in stretch:
                    scope.update(zip(node.output, self.run_special(node, scope), strict=True))
            else:
                scope.update(self.run_ordinary(stretch, free_names(nodes[done:], outputs), scope))
        return [self.value(scope, name) for name in outputs]

    def value(self, scope: Scope, name: str) -> Any:
        value = scope[name]
        return (
            numpy_helper.to_array(value, self.folder) if isinstance(value, TensorProto) else value
        )

    def run_ordinary(self, nodes: list[NodeProto], needed: set[str], scope: Scope) -> Scope:
        outputs = [name for node in nodes for name in node.output if name in needed]
        if not outputs:
            return {}
        values = {name: scope[name] for name in sorted(free_names(nodes))}
        feed = {name: it for name, it in values.items() if not isinstance(it, TensorProto)}
        graph = helper.make_graph(
            nodes,
            "stretch",
            [declare(*item) for item in feed.items()],
            [onnx.ValueInfoProto(name=name) for name in outputs],
            [value for name, value in values.items() if name not in feed],
        )
        return dict(zip(outputs, self.session(graph).run(outputs, feed), strict=True))

    def session(self, graph: GraphProto) -> onnxruntime.InferenceSession:
        model = ModelProto(
            # Before version 4, every initializer also had to be an input.
            ir_version=max(self.model.ir_version, 4),
            opset_import=self.model.opset_import,
            functions=self.model.functions,
            graph=graph,
        ).SerializeToString()
        if model not in self._sessions:
            options = onnxruntime.SessionOptions()
            options.log_severity_level = 3
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
            options.add_session_config_entry(
                "session.model_external_initializers_file_folder_path", self.folder
            )
            self._sessions[model] = onnxruntime.InferenceSession(
                model, options, providers=["CPUExecutionProvider"]
            )
        return self._sessions[model]

    def run_special(self, node: NodeProto, scope: Scope) -> list[Any]:
        """Runs a plugin node, or a node that has one in a subgraph."""
        inputs = [self.value(scope, name) if name else None for name in node.input]
        if node.domain == NAMESPACE:
            return self.run_plugin(node, [it for it in inputs if it is not None])
        if node.op_type == "If":
            branch = "then_branch" if np.all(inputs[0]) else "else_branch"
            return self.run_graph(subgraphs(node)[branch], {}, scope)
        if node.op_type == "Loop":
            return self.run_loop(subgraphs(node)["body"], inputs, scope)
        raise UnreachableError(f"a plugin node is inside a {node.op_type}, which is not If or Loop")

    def run_plugin(self, node: NodeProto, inputs: list[np.ndarray]) -> list[np.ndarray]:
        attributes = {it.name: helper.get_attribute_value(it) for it in node.attribute}
        if attributes.pop("plugin_namespace", b"").decode() != NAMESPACE:
            raise UnreachableError(
                f"TensorRT would not find {node.op_type} without its plugin_namespace"
            )
        version = attributes.pop("plugin_version", b"1").decode()
        self.plugins_run[id(node)] = node
        self.plugin_calls += 1
        return self.host.call(node.op_type, version, attributes, inputs).outputs

    def run_loop(self, body: GraphProto, inputs: list[Any], scope: Scope) -> list[Any]:
        trips, given_condition, *carried = inputs
        condition = np.array(True) if given_condition is None else given_condition
        scans: list[list[np.ndarray]] = [[] for _ in body.output[1 + len(carried) :]]
        for trip in itertools.count() if trips is None else range(trips.item()):
            if given_condition is not None and not condition:
                break
            arguments = [np.array(trip, np.int64), condition, *carried]
            named = {it.name: value for it, value in zip(body.input, arguments, strict=True)}
            condition, *results = self.run_graph(body, named, scope)
            carried, scanned = results[: len(carried)], results[len(carried) :]
            for scan, value in zip(scans, scanned, strict=True):
                scan.append(value)
        declared = body.output[1 + len(carried) :]
        return carried + [stack(scan, info) for scan, info in zip(scans, declared, strict=True)]


def stack(values: list[np.ndarray], declared: onnx.ValueInfoProto) -> np.ndarray:
    if values:
        return np.stack(values)
    tensor = declared.type.tensor_type
    shape = [0, *(dim.dim_value for dim in tensor.shape.dim)]
    return np.empty(shape, helper.tensor_dtype_to_np_dtype(tensor.elem_type))


def on_kernels(path: Path, feed: dict[str, np.ndarray]) -> dict[str, Any]:
    """The outputs by name, for a test of a file that is to have plugin nodes."""
    with Runner(path) as runner:
        graph = runner.model.graph
        values = runner.run_graph(graph, feed, {})
    assert runner.plugins_run, f"{path} has no plugin node"
    return dict(zip((it.name for it in graph.output), values, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, metavar="FIXED.onnx")
    parser.add_argument("inputs", type=Path, metavar="INPUTS.npz")
    parser.add_argument("outputs", type=Path, metavar="OUTPUTS.npz")
    arguments = parser.parse_args()
    try:
        with Runner(arguments.model) as runner:
            graph = runner.model.graph
            values = runner.run_graph(graph, dict(np.load(arguments.inputs)), {})
    except (HostError, UnreachableError, OSError) as error:
        sys.exit(f"error: {error}")
    save(arguments.outputs, zip((it.name for it in graph.output), values, strict=True))
    count, calls = len(runner.plugins_run), runner.plugin_calls
    print(
        f"{count} plugin node{'s' * (count != 1)} ran"
        + (f" on {Driver.best().value}" if count else "")
        + (f", in {calls} calls" if calls > count else "")
    )


def save(path: Path, arrays: Iterable[tuple[str, np.ndarray]]) -> None:
    """As np.savez, which cannot take an output that is named like one of its parameters."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in dict(arrays).items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


if __name__ == "__main__":
    main()
