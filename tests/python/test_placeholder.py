"""A function, an autograd Function or a module as one node."""

import numpy as np
import onnx
import pytest
import torch

import trtmend.torch
from exporting import Lambda, nodes_of
from operators.three_interpolate import three_interpolate
from stand_ins import autograd, opaque
from trtmend.torch import VerificationError, placeholder


def own_node(export, model, args, **options):
    """ONNX Runtime cannot run a user's plugin, and the export must say so."""
    with pytest.warns(UserWarning, match="Not verified: ONNX Runtime cannot run"):
        exported = export.attempt(model, args, **options)
    assert not exported.report.verified
    [node] = nodes_of(exported.path, "mine")
    values = {it.name: onnx.helper.get_attribute_value(it) for it in node.attribute}
    return exported, node, values


def as_function():
    @placeholder("mine::Split", inputs=["y", "x"], outputs=2, attributes=["scale", "sizes"])
    def split(x, y, scale=0.5, *, sizes):
        return opaque(lambda x, y: (x * scale, y[: sizes[0]]))(x, y)

    return Lambda(lambda x, y: split(x, y, sizes=(2, 1)))


def as_autograd_function():
    class Split(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, y, scale, sizes):
            return opaque(lambda x, y: (x * scale, y[: sizes[0]]))(x, y)

    split = Split.apply
    placeholder("mine::Split", inputs=["y", "x"], attributes=["scale", "sizes"])(split)
    return Lambda(lambda x, y: split(x, y, 0.5, [2, 1]))


class Split(torch.nn.Module):
    scale, sizes = 0.5, (2, 1)

    def forward(self, x, y):
        return opaque(lambda x, y: (x * self.scale, y[: self.sizes[0]]))(x, y)


def as_module():
    return placeholder("mine::Split", inputs=["y", "x"], attributes=["scale", "sizes"])(Split())


def as_module_class():
    class Inheriting(Split): ...

    placeholder("mine::Split", inputs=["y", "x"], attributes=["scale", "sizes"])(Inheriting)
    layer = Inheriting()
    return Lambda(lambda x, y: layer(y=y, x=x), layer=layer)


@pytest.mark.parametrize("make", [as_function, as_autograd_function, as_module, as_module_class])
def test_the_node_has_exactly_what_was_declared(export, make):
    model, args = make(), (torch.rand(4), torch.rand(3))
    exported, node, attributes = own_node(
        export, model, args, input_names=["a", "b"], output_names=["c", "d"]
    )
    assert list(exported.graph.node) == [node]
    assert (node.op_type, node.input, node.output) == ("Split", ["b", "a"], ["c", "d"])
    assert attributes == {"scale": 0.5, "sizes": [2, 1]}
    assert torch.equal(model(*args)[0], args[0] * 0.5)


def test_weights_constants_and_omitted_inputs(export):
    @placeholder("mine::Affine", inputs=["x", "mask", "bias"], constants={"plugin_version": "1"})
    class Affine(torch.nn.Linear):
        def forward(self, x, mask=None):
            return x + self.bias

    layer = Affine(3, 3)
    exported, node, attributes = own_node(export, layer, torch.rand(3))
    assert (node.input, attributes) == (["x", "", "bias"], {"plugin_version": b"1"})
    [bias] = exported.graph.initializer
    np.testing.assert_array_equal(onnx.numpy_helper.to_array(bias), layer.bias.detach())


def test_shapes_keep_an_axis_dynamic(export):
    double = placeholder("mine::Double", shapes=lambda x: [(x[0], 2 * x[1])])(
        opaque(lambda x: np.tile(x, 2))
    )
    exported, *_ = own_node(
        export, lambda x: double(x), (torch.rand(4, 3),), **export.dynamic({0: "n"})
    )
    rows, columns = exported.graph.output[0].type.tensor_type.shape.dim
    assert (rows.dim_value, columns.dim_value) == (0, 6)


def test_a_length_that_may_vary_is_not_folded(trace):
    double = placeholder("mine::Double")(opaque(lambda x: np.tile(x, 2)))
    exported, *_ = own_node(
        trace, lambda x: x * double(x).shape[0], (torch.rand(4),), **trace.dynamic({0: "n"})
    )
    assert "Shape" in [node.op_type for node in exported.graph.node]


def interpolation_inputs():
    return torch.randn(1, 2, 5), torch.randint(5, (1, 4, 3)), torch.rand(1, 4, 3)


def test_our_operator_is_verified_against_the_function(export):
    function = placeholder("trtmend::ThreeInterpolate")(autograd(three_interpolate))
    exported = export(function.apply, interpolation_inputs())
    assert exported.plugins == ["ThreeInterpolate"]
    other = interpolation_inputs()
    exported.gives(other, function.apply(*other))


def test_a_function_that_is_not_our_operator_fails_verification(export):
    def normalizing(features, indices, weights):
        return three_interpolate(features, indices, weights / weights.sum(2)[..., None])

    function = placeholder("trtmend::ThreeInterpolate")(opaque(normalizing))
    message = export.error(function, interpolation_inputs(), VerificationError)
    assert "a placeholder or `symbolic` does not compute what its function does" in message


@pytest.mark.parametrize(
    ("name", "declared", "cause"),
    [
        ("mine::Op", {"inputs": ["z"]}, "it has no `z`; its arguments are x, k"),
        ("mine::Op", {"inputs": ["k"]}, "its input `k` is a int, not a tensor"),
        ("mine::Op", {"outputs": 2}, "it returns 1 tensors"),
        ("mine::Op", {"constants": {"a": {}}}, "its attribute `a` is {}"),
        ("mine::Op", {"inputs": []}, "it has no inputs"),
        ("trtmend::Knn", {}, "See `trtmend explain Knn`"),
        ("trtmend::FurthestPointSample", {"attributes": {"samples": "k"}}, "returns the shapes"),
    ],
)
def test_a_wrong_declaration_is_explained(trace, name, declared, cause):
    function = placeholder(name, **declared)(lambda x, k=2: x + k)
    assert cause in trace.error(function, torch.rand(1, 4, 3))


def test_an_argument_that_is_left_out_is_refused(trace):
    function = placeholder("mine::Op", inputs=["x"])(lambda x, y: x + y)
    message = trace.error(lambda x: function(x, x * 2), torch.rand(3))
    assert "`y` depends on the model's inputs" in message


@pytest.mark.parametrize("name", ["Op", "trtmend::Nothing"])
def test_a_bad_name_is_refused_at_once(name):
    with pytest.raises(ValueError, match=name.split(":")[-1]):
        trtmend.torch.placeholder(name)
