"""ONNX Runtime's TensorRT provider finds our plugins, and resolves graphs that call them."""

import onnxruntime
import pytest
from onnxruntime.capi import _pybind_state as native

from harness import Trtmend, one_node
from operators import EXAMPLES
from plugin_build import ROOT, binaries

MODELS = [
    ROOT / "examples/pointnet.onnx",
    *sorted(ROOT.glob("tests/cases/*/net_*_custom_*/model.onnx")),
]


def load(trtmend, model, plugins):
    """As InferenceSession does, up to the step that needs a GPU."""
    fixed = trtmend.fix(model, f"--plugins={plugins}")
    options = onnxruntime.SessionOptions()
    provider = {"trt_extra_plugin_lib_paths": str(binaries().library)}
    native.register_tensorrt_plugins_as_custom_ops(options, provider)
    session = native.InferenceSession(options, str(fixed.path), True, False)
    assert [it.name for it in session.outputs_meta] == [it.name for it in fixed.model.graph.output]


@pytest.mark.parametrize("model", MODELS, ids=lambda it: it.parent.name)
def test_networks_load(tmp_path, model):
    load(Trtmend(tmp_path), model, "onnxruntime")


@pytest.mark.parametrize("case", {it.op: it for it in EXAMPLES}.values(), ids=lambda it: it.op)
def test_every_operator_loads(tmp_path, case):
    model, _ = one_node(f"trtmend::{case.op}", case.attributes, case.inputs, case.expected)
    load(Trtmend(tmp_path), model, "onnxruntime")


def test_our_own_domain_does_not(tmp_path):
    with pytest.raises(native.Fail, match="not a registered function/op"):
        load(Trtmend(tmp_path), MODELS[0], "require")
