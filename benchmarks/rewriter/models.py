"""The models that the rewriter is timed on. Each function writes one into `folder`."""

import shutil
from pathlib import Path

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper


def minilm(folder: Path) -> None:
    source = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    shutil.copy(source, folder / "model.onnx")


def shape_arithmetic(folder: Path, nodes: int) -> None:
    """Blocks of ten nodes: a MatMul, and the `view` around it as PyTorch exports one."""
    size = 16
    constants = {"zero": 0, "one": 1, "axes": [0], "size": [size]}
    stored = [numpy_helper.from_array(np.array(it), name) for name, it in constants.items()]
    stored.append(numpy_helper.from_array(np.eye(size, dtype=np.float32), "weight"))
    steps = [
        ("MatMul", ["{before}", "weight"], "product"),
        ("Shape", ["{here}product"], "shape"),
        ("Gather", ["{here}shape", "zero"], "batch"),
        ("Gather", ["{here}shape", "one"], "width"),
        ("Mul", ["{here}width", "one"], "same"),
        ("Unsqueeze", ["{here}batch", "axes"], "first"),
        ("Unsqueeze", ["{here}same", "axes"], "second"),
        ("Concat", ["{here}first", "{here}second"], "target"),
        ("Reshape", ["{here}product", "{here}target"], "view"),
        ("Relu", ["{here}view"], "out"),
    ]
    body, before = [], "x"
    for block in range(nodes // len(steps)):
        here = f"/block{block}/"
        for op, inputs, output in steps:
            names = [it.format(before=before, here=here) for it in inputs]
            body.append(helper.make_node(op, names, [here + output], f"{here}{op}_{output}"))
            if op == "Concat":
                body[-1].attribute.append(helper.make_attribute("axis", 0))
        before = f"{here}out"
    _save(folder, body, stored, size)


def external_weights(folder: Path, layers: int = 40, size: int = 4096) -> None:
    """A chain of MatMuls with 2.5 GiB of weights beside it."""
    weight = np.random.default_rng(0).standard_normal((size, size), np.float32)
    body, stored = [], []
    with (folder / "weights.bin").open("wb") as file:
        for layer in range(layers):
            tensor = TensorProto(name=f"w{layer}", data_type=TensorProto.FLOAT, dims=weight.shape)
            tensor.data_location = TensorProto.EXTERNAL
            place = {"location": "weights.bin", "offset": file.tell(), "length": weight.nbytes}
            for key, value in place.items():
                tensor.external_data.add(key=key, value=str(value))
            (weight + layer).tofile(file)
            stored.append(tensor)
            before = f"y{layer - 1}" if layer else "x"
            body.append(helper.make_node("MatMul", [before, tensor.name], [f"y{layer}"]))
    _save(folder, body, stored, size)


def _save(folder: Path, body: list[onnx.NodeProto], stored: list[TensorProto], size: int) -> None:
    first, last = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", size])]
        for name in ("x", body[-1].output[0])
    )
    graph = helper.make_graph(body, "benchmark", first, last, stored)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
