"""Inference and folding against ONNX's own conformance cases.

Whatever trtmend knows about a shape or a value, it folds. So each case is asked for the shapes of
its outputs, and whatever comes back as a constant must be what the case expects.
"""

import functools
import warnings

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases


@functools.cache
def cases():
    with warnings.catch_warnings(action="ignore"):
        found = collect_testcases(None)
    is_plain = lambda it: isinstance(it, np.ndarray | np.generic) and it.dtype.kind in "fiub"  # noqa: E731
    return [it for it in found if all(map(is_plain, [*it.data_sets[0][0], *it.data_sets[0][1]]))]


def prepare(case, is_frozen):
    """The model with its chosen inputs as initializers, and no word on its outputs' shapes."""
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    graph = model.graph
    model.ir_version = max(model.ir_version, 4)
    for position, (info, value) in enumerate(
        zip(list(graph.input), case.data_sets[0][0], strict=True)
    ):
        if is_frozen(position, value):
            graph.initializer.append(numpy_helper.from_array(np.asarray(value), info.name))
            graph.input.remove(info)
    names = [info.name for info in graph.output]
    del graph.output[:], graph.value_info[:]
    return model, dict(zip(names, map(np.asarray, case.data_sets[0][1]), strict=True))


def ask(model, op, name, suffix, **attributes):
    model.graph.node.append(helper.make_node(op, [name], [name + suffix], **attributes))
    model.graph.output.append(onnx.ValueInfoProto(name=name + suffix))


def folded(fixed):
    constants = (it for it in fixed.model.graph.node if it.op_type == "Constant")
    return {
        it.output[0]: numpy_helper.to_array(it.attribute[0].t)
        for it in constants
        if it.attribute[0].t.data_type
    }


@pytest.mark.xdist_group("conformance")
def test_every_inferred_shape_is_right(trtmend):
    inferred = 0
    for case in cases():
        model, expected = prepare(case, lambda position, value: position > 0 and value.ndim <= 1)
        for name in expected:
            ask(model, "Shape", name, ".shape")
        constants = folded(trtmend.attempt(model))
        for name, value in expected.items():
            if name + ".shape" in constants:
                inferred += 1
                assert tuple(constants[name + ".shape"]) == value.shape, case.name
    assert inferred >= 1660


@pytest.mark.xdist_group("conformance")
def test_every_folded_value_is_right(trtmend):
    computed = 0
    for case in cases():
        model, expected = prepare(case, lambda *_: True)
        model.graph.output.extend(
            helper.make_tensor_value_info(it, TensorProto.UNDEFINED, None) for it in expected
        )
        constants = folded(trtmend.attempt(model))
        for name in expected.keys() & constants.keys():
            computed += 1
            np.testing.assert_array_equal(constants[name], expected[name], case.name, strict=True)
    assert computed >= 333
