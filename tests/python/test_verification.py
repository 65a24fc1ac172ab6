"""Verification catches wrong files, and says when it cannot tell."""

import sys

import numpy as np
import pytest
import torch

from trtmend.torch import VerificationError
from trtmend.torch._compare import difference
from trtmend.torch._inputs import perturbed


def test_a_baked_value(trace):
    options = {"trust_trace": True, "output_names": ["scaled"]}
    message = trace.error(lambda x: x * x.sum().item(), torch.rand(8), VerificationError, **options)
    assert "On perturbed inputs, output `scaled` differs in" in message
    assert "off by" in message and "baked into a constant" in message


def test_a_baked_length(trace):
    message = trace.error(
        lambda x: x / len(x), (torch.rand(8),), VerificationError, **trace.dynamic({0: "n"})
    )
    assert "a length of the example was baked" in message and "x / len(x)" in message


def test_a_baked_count(trace):
    message = trace.error(lambda x: x / len(x[x > 0]), torch.randn(500), VerificationError)
    assert "baked into a constant" in message


def test_the_callers_inputs_find_a_rare_branch(trace):
    def model(x):
        return x * 2 if x.max() > 10 else x + 1

    options = {"trust_trace": True, "verify_inputs": [torch.rand(3), torch.rand(3) + 10]}
    assert "verify_inputs[1]" in trace.error(model, torch.rand(3), VerificationError, **options)


def test_an_epsilon_survives(export):
    def model(x):
        return 1 / ((x - x[0]).abs() + 1e-8)

    export(model, torch.rand(4)).gives(torch.ones(4), torch.full([4], 1e8))


def test_a_dropped_epsilon(trace):
    class AddEpsilon(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x + 1e-8)
        symbolic = staticmethod(lambda g, x: g.op("Identity", x))

    message = trace.error(
        lambda x: 1 / AddEpsilon.apply(x - x[0]), torch.rand(4), VerificationError
    )
    assert "is inf and not 1e+08" in message and "`+ 1e-8` was dropped" in message


def test_a_failure_leaves_the_previous_file(trace):
    before = trace(lambda x: x + 1, torch.rand(3)).path.read_bytes()
    trace.error(lambda x: x * x.sum().item(), torch.rand(3), VerificationError, trust_trace=True)
    assert (trace.folder / "model.onnx").read_bytes() == before


def normalized_only(x):
    assert abs(x.sum() - 1) < 1e-6
    return x * 2


@pytest.mark.parametrize(
    ("model", "example", "cause"),
    [
        (lambda x: x + torch.rand_like(x), torch.rand(3), "differs from run to run"),
        (lambda x: x + 1, torch.tensor(3), "on the example only"),
        (normalized_only, torch.tensor([0.2, 0.3, 0.5]), "PyTorch does not take perturbed inputs"),
        (lambda x: x + x, torch.rand(3).bfloat16(), "ONNX Runtime cannot run|NumPy lacks"),
    ],
)
def test_what_cannot_be_verified_says_so(trace, model, example, cause):
    with pytest.warns(UserWarning, match=f"Not verified.*({cause})"):
        report = trace.attempt(model, example).report
    assert not report.verified and report.verification in str(report)


def test_without_onnx_runtime(trace, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.warns(UserWarning, match="onnxruntime is not installed"):
        assert not trace.attempt(torch.relu, torch.rand(3)).report.verified


def test_perturbed_inputs_stay_valid():
    probabilities, cells = torch.rand(100), torch.tensor([[0, 50], [1, 60], [2, 70]])
    mask, dummy = torch.tensor([0.0, 1.0, 1.0]), torch.zeros(5)
    given = [probabilities, cells, mask, dummy]
    moved = perturbed(given, seed=0)
    assert not any(map(torch.equal, moved, given))
    assert probabilities.min() <= moved[0].min() and moved[0].max() <= probabilities.max()
    assert sorted(moved[1].tolist()) == cells.tolist()
    assert sorted(moved[2].tolist()) == mask.tolist()


def test_a_huge_value_excuses_no_other():
    expected = np.array([1e8, 1, 1, np.nan, np.inf])
    assert difference(expected * 1.0001, expected, 1e-3) is None
    assert difference(expected + 0.1, expected, 1e-3)
    assert difference(np.nan_to_num(expected), expected, 1e-3)
    assert difference(np.array([10**9 + 1]), np.array([10**9]), 1e-3)
