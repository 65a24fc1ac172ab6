"""A user's function, exported as an operator that a file describes."""

import onnx
import pytest
import torch

import outside
import trtmend
from exporting import nodes_of


@pytest.fixture(scope="module")
def operators(tmp_path_factory):
    return [outside.save(tmp_path_factory.mktemp("operators") / "acme.json")]


def declared(function):
    return trtmend.torch.placeholder("acme::Fold", attributes=["scale", "sign"])(function)


@declared
def fold(x, bias=None, scale=2, sign="minus"):
    return outside.fold(x, bias, scale, sign)


@declared
def unscaled(x, scale=2, sign="plus"):
    return outside.fold(x)


@declared
def unfolded(x, scale=1, sign="plus"):
    return x + 1


def test_it_is_one_node_with_the_files_shapes(export, operators):
    def model(x):
        folded = fold(x)
        return fold(x, x[:, 0], 0.5, "plus") + folded * folded.shape[1]

    options = export.dynamic({0: "rows"})
    exported = export(model, (torch.rand(2, 8),), operators=operators, **options)
    assert [it.op_type for it in nodes_of(exported.path, "acme")] == ["Fold", "Fold"]
    assert [it.name for it in onnx.load(exported.path).functions] == ["Fold"]
    assert "--dynamicPlugins=libacme.so" in str(exported.report)
    other = torch.rand(5, 8)
    exported.gives((other,), model(other))


def test_a_bare_plugin_node_is_verified(trace, operators):
    options = {"operators": operators, "plugins": "require"}
    exported = trace(lambda x: fold(x), (torch.rand(2, 8),), **options)
    assert not onnx.load(exported.path).functions
    assert trtmend.check(exported.path, plugins="require", operators=operators[0]).warnings == []


def test_a_function_that_is_not_the_operator_is_refused(export, operators):
    example, wrong = (torch.rand(2, 8),), trtmend.torch.VerificationError
    assert export.error(lambda x: unscaled(x), example, wrong, operators=operators)
    message = export.error(lambda x: unfolded(x), example, operators=operators)
    assert "the shapes [[2, 8]], and the operator [[2, 2]]" in message


def test_a_missing_file_is_named(trace):
    message = trace.error(fold, (torch.rand(2, 8),), trtmend.Error, operators=["absent.json"])
    assert "absent.json" in message
