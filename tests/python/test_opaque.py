"""What PyTorch's exporters would bake into a constant ends in an error, even unverified."""

import ctypes
import functools

import numpy as np
import pytest
import torch
from torch.jit._script import script
from torch.utils import cpp_extension

from stand_ins import autograd
from trtmend.torch import ops, placeholder

EXTENSION = """
#include <ATen/ops/empty_like.h>
#include <torch/csrc/utils/pybind.h>

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
    module.def("negate", [](const at::Tensor& x) {
        at::Tensor y = at::empty_like(x);
        for (int i = 0; i < x.numel(); ++i) y.data_ptr<float>()[i] = -x.data_ptr<float>()[i];
        return y;
    });
}
"""


def test_a_compiled_extension_needs_a_placeholder(trace, tmp_path_factory):
    folder = tmp_path_factory.mktemp("extension")
    extension = cpp_extension.load_inline(
        "opaque", EXTENSION, build_directory=folder, no_implicit_headers=True
    )

    def model(x):
        return extension.negate(x) + x

    for trace.dynamo in (False, True):
        message = trace.error(model, torch.rand(3), verify=False)
        assert (
            "negate" in message
            and "extension.negate(x) + x" in message
            and "placeholder" in message
        )

    placeholder("mine::Negate")(extension.negate)
    for trace.dynamo in (False, True):
        exported = trace.attempt(model, torch.rand(3), verify=False)
        assert [node.op_type for node in exported.graph.node] == ["Negate", "Add"]


def through_numpy(x):
    return x + torch.from_numpy(np.cumsum(x.detach().numpy()))


def through_pointers(x):
    y = torch.empty_like(x)
    ctypes.memmove(y.data_ptr(), x.data_ptr(), x.nbytes)
    return x + y


def through_a_function(x):
    return x + autograd(np.cumsum).apply(x)


@pytest.mark.parametrize("model", [through_numpy, through_pointers, through_a_function])
def test_memory_that_leaves_pytorch(export, model):
    message = export.error(model, torch.rand(3), verify=False)
    assert "opaque" in message and "trtmend.torch.placeholder" in message


def test_a_buffer_that_is_filled_behind_pytorchs_back(export):
    def model(x):
        y = torch.zeros_like(x)
        ctypes.memset(y.data_ptr(), 1, y.nbytes)
        return x + y

    assert "y = torch.zeros_like(x)" in export.error(
        model, torch.rand(3), verify=False, trust_trace=True
    )


@script
def scripted_sum(x):
    return x.sum()


def through_an_assignment(x):
    y = torch.zeros(2, 3)
    y[0][1:] = x[1:]
    return x * float(y.sum())


@pytest.mark.parametrize(
    "model",
    [
        lambda x: x * x.max().item(),
        lambda x: x + 1 if x.sum() > 0 else x,
        lambda x: x + torch.tensor(x.tolist()),
        lambda x: x + torch.tensor([x[1], x[0], x[2]]),
        lambda x: x + torch.Tensor([x[1], x[0], x[2]]),
        lambda x: x + torch.tensor(x),
        lambda x: x * scripted_sum(x).item(),
        through_an_assignment,
        lambda x: x[: int(x.argmax()) + 1],
    ],
)
def test_values_that_python_reads(trace, model):
    assert "bake" in trace.error(model, torch.rand(3), verify=False)


def test_a_branch_on_values_under_dynamo(trace):
    trace.dynamo = True
    assert trace.error(lambda x: x + 1 if x.sum() > 0 else x, torch.rand(3), verify=False)


def test_a_trusted_trace_is_reported(trace):
    exported = trace(lambda x: x + 1 if x.sum() > 0 else x, torch.rand(3), trust_trace=True)
    assert any("x.sum() > 0" in it for it in exported.report.assumptions)


def test_guards_lengths_and_constants_are_harmless(trace):
    table = torch.arange(3.0)

    def model(x):
        assert x.isfinite().all()
        if x.min() < -100:
            raise ValueError("too small")
        scale = torch.from_numpy(np.exp(table.numpy())) * table.max().item()
        return x.data * scale if x.shape[0] > 1 and len(x) < 5 else x

    exported, other = trace(model, torch.rand(3)), torch.rand(3)
    exported.gives(other, model(other))


def test_a_function_with_a_symbolic_becomes_that(trace):
    class Negate(autograd(np.negative)):
        symbolic = staticmethod(lambda g, x: g.op("Neg", x))

    other = torch.rand(3)
    trace(Negate.apply, torch.rand(3)).gives(other, -other)


def test_functions_in_plain_pytorch_are_inlined(export):
    class Inner(torch.autograd.Function):
        @staticmethod
        def forward(ctx, points):
            return points, *ops.three_nn(points * 2, points)

    class Outer(torch.autograd.Function):
        @staticmethod
        def forward(ctx, points):
            return Inner.apply(points)[1] + Inner.forward(ctx, points)[0]

    def model(points):
        return Outer.apply(Inner.apply(points)[0]), Inner.apply(points)[2]

    exported, other = export(model, torch.rand(1, 5, 3)), torch.rand(1, 5, 3)
    exported.gives(other, model(other))


@functools.cache
def registered_operator():
    @torch.library.custom_op("mine::cumulate", mutates_args=())
    def cumulate(x: torch.Tensor) -> torch.Tensor:
        return torch.from_numpy(np.cumsum(x.numpy()))

    cumulate.register_fake(torch.empty_like)
    return torch.ops.mine.cumulate


def test_a_registered_operator_without_a_translation(export):
    operator = registered_operator()
    message = export.error(lambda x: operator(x), torch.rand(3), verify=False)
    assert "PyTorch's exporter failed" in message and "placeholder" in message
