"""Each spelling gives what ONNX Runtime's own DeformConv gives, on every route."""

import numpy as np
import onnx
import pytest

from harness import normal, one_node, run
from run_model import on_kernels

INPUT, WEIGHT, BIAS = normal(2, 12, 7, 9), normal(4, 6, 3, 2, seed=1), normal(4, seed=2)
OFFSET, MASK = 2 * normal(2, 36, 4, 11, seed=3), normal(2, 18, 4, 11, seed=4)
STANDARD = {
    "strides": [2, 1],
    "pads": [1, 2, 1, 2],
    "dilations": [1, 2],
    "group": 2,
    "offset_group": 3,
}
WINDOW = {"stride": [2, 1], "padding": [1, 2], "dilation": [1, 2]}
MMCV = WINDOW | {"groups": 2, "deform_groups": 3}
SIZES = list(np.int64([2, 1, 1, 2, 1, 2, 2, 3]))

# Each is a node, its attributes and inputs, and the bias and mask that it stands for.
NODES = {
    "standard": ("DeformConv", STANDARD, [INPUT, WEIGHT, OFFSET, BIAS, MASK], BIAS, MASK),
    "no-bias": ("DeformConv", STANDARD, [INPUT, WEIGHT, OFFSET, None, MASK], None, MASK),
    "torchvision": (
        "torchvision::deform_conv2d",
        {},
        [INPUT, WEIGHT, OFFSET, MASK, BIAS, *SIZES, np.True_],
        BIAS,
        MASK,
    ),
    "torchvision-unmasked": (
        "torchvision::deform_conv2d",
        {},
        [INPUT, WEIGHT, OFFSET, np.zeros((2, 1), np.float32), BIAS, *SIZES, np.False_],
        BIAS,
        None,
    ),
    "mmcv": (
        "mmcv::MMCVDeformConv2d",
        MMCV | {"bias": 0, "im2col_step": 32},
        [INPUT, OFFSET, WEIGHT],
        None,
        None,
    ),
    "mmdeploy": (
        "mmdeploy::MMCVDeformConv2d",
        MMCV | {"padding": [1, 1, 2, 2]},
        [INPUT, OFFSET, WEIGHT],
        None,
        None,
    ),
    "modulated": (
        "mmcv::MMCVModulatedDeformConv2d",
        MMCV,
        [INPUT, OFFSET, MASK, WEIGHT],
        None,
        MASK,
    ),
    "bevformer": ("ModulatedDeformableConv2dTRT2", MMCV, [INPUT, OFFSET, MASK, WEIGHT], None, MASK),
    "nvidia": (
        "trt::ModulatedDeformConv2d",
        WINDOW | {"group": 2, "deformable_group": 3},
        [INPUT, OFFSET, MASK, WEIGHT, BIAS],
        BIAS,
        MASK,
    ),
}


def model_of(op, attributes, inputs, dynamic=False, dtype=np.float32):
    """Weights, biases and sizes are constants, and the rest inputs."""
    stored = [f"x{at}" for at, it in enumerate(inputs) if it is WEIGHT or np.ndim(it) < 2]
    inputs = [it if it is None or it.dtype.kind != "f" else it.astype(dtype) for it in inputs]
    opset = 19 if op == "DeformConv" else 11
    model, feed = one_node(op, attributes, inputs, [INPUT.astype(dtype)], dynamic, opset)
    for declared in [it for it in model.graph.input if it.name in stored]:
        model.graph.input.remove(declared)
        value = np.asarray(feed.pop(declared.name))
        model.graph.initializer.append(onnx.numpy_helper.from_array(value, declared.name))
    return model, feed


def answer(bias, mask):
    return run(*model_of("DeformConv", STANDARD, [INPUT, WEIGHT, OFFSET, bias, mask]))["y0"]


@pytest.mark.parametrize(
    ("target", "op"), [("trt10.1", "DeformConv"), ("trt10.0", "GridSample"), ("trt7.0", "Gather")]
)
@pytest.mark.parametrize("name", NODES)
def test_every_spelling_on_every_route(trtmend, name, target, op):
    *node, bias, mask = NODES[name]
    model, feed = model_of(*node)
    if target == "trt7.0":
        model.opset_import[0].version = min(model.opset_import[0].version, 11)
    fixed = trtmend.fix(model, "--target", target)
    assert op in fixed.ops
    assert all("" not in it.input and not it.domain for it in fixed.model.graph.node)
    np.testing.assert_allclose(fixed.run(feed)["y0"], answer(bias, mask), 2e-5, 2e-5, strict=True)


@pytest.mark.parametrize("name", ["standard", "mmcv"])
def test_our_kernel_samples_where_plugins_are_required(trtmend, name):
    *node, bias, mask = NODES[name]
    model, feed = model_of(*node, dynamic=True)
    got = on_kernels(trtmend.fix(model, "--plugins=require").path, feed)["y0"]
    np.testing.assert_allclose(got, answer(bias, mask), 2e-5, 2e-5, strict=True)


@pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-5), (np.float16, 2e-2)])
def test_the_sampled_form_builds(trtmend, rtx, dynamic, dtype, tolerance):
    model, feed = model_of(*NODES["torchvision"][:3], dynamic, dtype)
    fixed = trtmend.fix(model, "--target", "rtx1.7")
    outputs = fixed.run(feed)
    np.testing.assert_allclose(outputs["y0"], answer(BIAS, MASK), tolerance, tolerance)
    rtx.build(fixed.path, feed, outputs)


def test_what_tensorrt_imports_is_left_alone(trtmend):
    model, _ = model_of(*NODES["standard"][:3])
    assert trtmend.fix(model).rules == []


def test_unequal_pads_are_sampled(trtmend):
    model, feed = model_of("DeformConv", STANDARD | {"pads": [2, 0, 0, 4]}, [INPUT, WEIGHT, OFFSET])
    assert not trtmend.check(model)["builds"]
    fixed = trtmend.fix(model)
    assert "DeformConv" not in fixed.ops
    np.testing.assert_allclose(fixed.run(feed)["y0"], run(model, feed)["y0"], 2e-5, 2e-5)


@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        (WINDOW, "`groups` is missing"),
        (MMCV | {"deform_groups": 0}, "is 0"),
        (MMCV | {"deform_groups": 5}, "do not divide"),
        (MMCV | {"deform_groups": 1}, "shape of its offset"),
        (MMCV | {"stride": 1}, "shape of its offset"),
        (MMCV | {"padding": [1, 2, 1, 2]}, "`padding` is missing or not valid"),
        (MMCV | {"bias": 1}, "more than mmcv's inputs"),
        (MMCV | {"offset_scale": 2}, "attribute `offset_scale`"),
    ],
)
def test_an_unclear_node_is_refused(trtmend, attributes, cause):
    model, _ = model_of("mmcv::MMCVDeformConv2d", attributes, [INPUT, OFFSET, WEIGHT])
    assert cause in trtmend.blocker(model)["cause"]


def test_torchvision_needs_all_its_arguments(trtmend):
    op, attributes, inputs, *_ = NODES["torchvision"]
    assert "nine constant" in trtmend.blocker(model_of(op, attributes, inputs[:-1])[0])["cause"]


def test_one_dimension_is_refused(trtmend):
    model, _ = model_of("DeformConv", {}, [normal(1, 2, 5), normal(3, 2, 2), normal(1, 2, 4)])
    del model.graph.output[0].type.tensor_type.shape.dim[-1]
    assert trtmend.blocker(model)["check"] == "silently-wrong"
