"""The fixed file in ONNX Runtime."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import onnx

from .._command import AnyPath, fix
from ._compare import Array
from ._decisions import Evidence
from ._errors import CannotVerifyError, VerificationError

UNREGISTERED = "is not a registered function/op"
UNSUPPORTED = ("NOT_IMPLEMENTED", UNREGISTERED, "Unsupported model IR version")
DECIDING = {"Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Equal", "ArgMax", "ArgMin", "TopK"}
DECIDING |= {"Floor", "Ceil", "Round", "Sign", "Unique", "NonZero", "NonMaxSuppression", "Cast"}
NUMBER_FORMATS = (onnx.TensorProto.FLOAT, onnx.TensorProto.FLOAT16, onnx.TensorProto.DOUBLE)
SEARCHES = ("Knn", "BallQuery")
ONLY_MOVES = {"Transpose", "Unsqueeze", "Reshape", "Gather", "Cast"}


class Runtime:
    def __init__(self, path: Path, exported: Path, operators: Sequence[AnyPath]) -> None:
        """`exported` is the file before it was fixed."""
        self._path, self._exported = path, exported
        try:
            self._session = _session(path)
        except CannotVerifyError as error:
            if UNREGISTERED not in str(error):
                raise
            self._path = path.with_name("standard.onnx")  # It has bare plugin nodes.
            fix(path, self._path, plugins="never", operators=operators)
            self._session = _session(self._path)
        self.inputs: list[str] = [it.name for it in self._session.get_inputs()]
        self.outputs: list[str] = [it.name for it in self._session.get_outputs()]
        self._opened: Any = None

    def run(self, feed: Mapping[str, Array]) -> list[Array]:
        return list(self._session.run(None, {name: feed[name] for name in self.inputs}))

    def run_opened(self, feed: Mapping[str, Array]) -> tuple[list[Array], Evidence]:
        """Also gives the floats that went into a decision. One thread leaves no race."""
        if self._opened is None:
            model = onnx.load(self._path, load_external_data=False)
            before = onnx.load(self._exported, load_external_data=False).graph
            computed = {name for node in model.graph.node for name in node.output}
            deciding = (_deciding(before) | _deciding(model.graph)) & computed
            added = sorted(deciding - set(self.outputs))
            model.graph.output.extend(onnx.ValueInfoProto(name=it) for it in added)
            onnx.save(model, opened := self._path.with_name("opened.onnx"))
            self._opened = _session(opened, threads=1)
            self._searched = [it.input[:2] for it in model.graph.node if it.op_type in SEARCHES]
        values = self._opened.run(None, {name: feed[name] for name in self.inputs})
        floats = [it for it in values if getattr(getattr(it, "dtype", None), "kind", "") == "f"]
        names = [it.name for it in self._opened.get_outputs()]
        named = {**feed, **dict(zip(names, values, strict=True))}
        clouds = [(named[a], named[b]) for a, b in self._searched if a in named and b in named]
        return values[: len(self.outputs)], Evidence(floats, clouds)


def _deciding(graph: onnx.GraphProto) -> set[str]:
    makers = {name: node for node in graph.node for name in node.output}
    names = set()
    for node in graph.node:
        is_conversion = any(it.name == "to" and it.i in NUMBER_FORMATS for it in node.attribute)
        if node.domain or (node.op_type in DECIDING and not is_conversion):
            names.update(node.input)
        # An exporter gives boxes and scores a batch axis, and `fix` may replace the node.
        for name in node.input if node.op_type == "NonMaxSuppression" else ():
            while name in makers and makers[name].op_type in ONLY_MOVES:
                names.add(name := makers[name].input[0])
    return names


def _session(path: Path, threads: int = 0) -> Any:
    try:
        import onnxruntime
    except ImportError as error:
        raise CannotVerifyError("onnxruntime is not installed.") from error
    options = onnxruntime.SessionOptions()
    # The file is to be judged, not the optimizer.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = threads
    # Each would hold on to memory, and waiting threads would take PyTorch's cores.
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    except Exception as error:
        if any(it in str(error) for it in UNSUPPORTED):
            raise CannotVerifyError(f"ONNX Runtime cannot run the file: {error}") from error
        raise VerificationError(f"ONNX Runtime finds the file invalid: {error}") from error
