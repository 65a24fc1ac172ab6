"""Each restriction's smallest model, as the manual shows it: found, repaired and really built."""

import numpy as np
import onnx
import onnx.reference
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import (
    Fail,
    InvalidArgument,
    InvalidGraph,
    RuntimeException,
)
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as Unimplemented

from harness import assert_equal, run
from restrictions import DYNAMIC_LENGTH, RESTRICTIONS, RTX, shapes
from rtx import RejectedError, ShapeError

# Their rules repair other forms of them, but have no formula for the smallest.
DECLINED = {"deform-conv-one-axis", "grid-sample-rank"}

# Runtimes refuse these models, so the expected values are spelled out.
ANSWERS = {
    "operands-of-two-types": lambda x, z: {"y": x + z},
    "layer-without-batch-axis": lambda x: {"y": np.maximum(x[..., 1:], x[..., :-1]).max(1)[None]},
}


def where(holds):
    names = [name for name, it in RESTRICTIONS.items() if holds(it)]
    return pytest.mark.parametrize("name", names)


def feed_of(model):
    """Every integer is 1, which suits an index, an axis and a count."""
    random, feed = np.random.default_rng(0), {}
    for tensor in model.graph.input:
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.type.tensor_type.elem_type)
        feed[tensor.name] = np.asarray(random.uniform(1, 2, shapes(tensor, "opt"))).astype(dtype)
    return feed


def answers(model, feed):
    """From ONNX Runtime or, for the operators and opsets that it lacks, ONNX's reference."""
    try:
        return run(model, feed)
    except (Fail, InvalidArgument, InvalidGraph, RuntimeException, Unimplemented):
        evaluator = onnx.reference.ReferenceEvaluator(model)
        return dict(zip(evaluator.output_names, evaluator.run(None, feed), strict=True))


def expected_of(name):
    model = RESTRICTIONS[name].model
    feed = feed_of(model)
    return ANSWERS[name](**feed) if name in ANSWERS else answers(model, feed)


def build(rtx, path, outputs):
    model = onnx.load(path)
    inputs = model.graph.input
    profile = {it.name: {end: shapes(it, end) for end in DYNAMIC_LENGTH} for it in inputs}
    rtx.build(path, feed_of(model), outputs, profile)


@where(lambda it: not it.is_doubtful)
def test_check_reports_it_in_the_releases_that_have_it(trtmend, name):
    it = RESTRICTIONS[name]
    assert it.is_reported(trtmend.check(it.model, "--target", it.target))
    if it.lifted_in:
        assert not it.is_reported(trtmend.check(it.model, "--target", it.lifted_in))


@where(lambda it: it.is_doubtful)
def test_check_warns_of_a_doubtful_one(trtmend, name):
    warnings = trtmend.check(RESTRICTIONS[name].model, *RESTRICTIONS[name].flags)["warnings"]
    assert any(name in it["cause"] for it in warnings if it["check"] == "doubtful-use")


@where(lambda it: it.rules)
def test_its_rule_repairs_it(trtmend, rtx, name):
    it = RESTRICTIONS[name]
    if name in DECLINED:
        assert "cannot be rewritten" in trtmend.blocker(it.model, *it.flags)["cause"]
        return
    fixed, expected = trtmend.fix(it.model, *it.flags), expected_of(name)
    assert it.rules & set(fixed.rules)
    assert_equal(answers(fixed.model, feed_of(it.model)), expected, 1e-5)
    if it.target == RTX:
        build(rtx, fixed.path, expected)


@where(lambda it: it.field("Evidence").startswith("run"))
def test_tensorrt_rtx_really_has_it(trtmend, rtx, name):
    it = RESTRICTIONS[name]
    assert it.target == RTX
    path = trtmend.save(it.model)
    if "is wrong" in it.page:
        build(rtx, path, {})
        with pytest.raises(ShapeError):
            build(rtx, path, expected_of(name))
    else:
        with pytest.raises(RejectedError):
            build(rtx, path, {})


@where(lambda it: it.rules and not it.is_doubtful)
def test_it_stays_a_blocker_if_its_rule_is_disabled(trtmend, name):
    it = RESTRICTIONS[name]
    flags = [f"--disable={rule}" for rule in it.rules]
    fixed = trtmend.attempt(it.model, *it.flags, *flags)
    assert it.is_reported(fixed.report)
    assert not it.rules & set(fixed.rules)
