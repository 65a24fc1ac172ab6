"""Verification catches wrong files, and says when it cannot tell."""

import re
import sys

import numpy as np
import pytest
import torch
import torchvision

from trtmend.torch import VerificationError
from trtmend.torch._compare import difference
from trtmend.torch._inputs import perturbed


def test_a_baked_value(trace):
    options = {"trust_trace": True, "output_names": ["scaled"]}
    message = trace.error(lambda x: x * x.sum().item(), torch.rand(8), VerificationError, **options)
    assert "On perturbed inputs, output `scaled` differs in" in message
    assert "off by" in message and "baked into a constant" in message


def mistranslated(forward, symbolic):
    """An operator whose translation is right on the example, and not on everything."""
    members = {"forward": staticmethod(lambda ctx, *args: forward(*args))}
    return type(
        "Op", (torch.autograd.Function,), members | {"symbolic": staticmethod(symbolic)}
    ).apply


def chosen_if(condition):
    """The file always negates."""
    return mistranslated(lambda x, y: x if condition(y) else -x, lambda g, x, y: g.op("Neg", x))


HIDDEN = {
    "repeated indices": (lambda it: len(it.unique()) < len(it), torch.arange(9) * 3),
    "masks with none true": (lambda it: not it.any(), torch.arange(9) < 4),
    "masks with one true": (lambda it: it.sum() == 1, torch.arange(9) < 4),
    "masks with all true": (lambda it: it.all(), (torch.arange(9) < 4).float()),
    "ties": (lambda it: (it[1:] == it[:-1]).any(), torch.rand(9)),
    "low values": (lambda it: (it < 0.3).all(), torch.linspace(0.01, 1, 9)),
    "high values": (lambda it: (it > 0.7).all(), torch.linspace(0.01, 1, 9)),
}


@pytest.mark.parametrize("label", HIDDEN)
def test_what_the_example_hides_is_provoked(trace, label):
    condition, example = HIDDEN[label]
    message = trace.error(chosen_if(condition), (torch.rand(3), example), VerificationError)
    assert f"On {label}, " in message


@pytest.mark.parametrize(("length", "label"), [(7, "smallest"), (31, "odd"), (45, "largest")])
def test_the_ends_of_the_profile_are_tried(trace, length, label):
    operator = mistranslated(lambda x: x if len(x) == length else -x, lambda g, x: g.op("Neg", x))
    bounds = {"min_shapes": {"args_0": (7,)}, "max_shapes": {"args_0": (45,)}}
    options = trace.dynamic({0: "n"}) | bounds
    message = trace.error(operator, (torch.rand(30),), VerificationError, **options)
    assert f"{label} sizes (n={length})" in message


def test_a_size_that_would_exhaust_memory_is_not_tried(trace, monkeypatch):
    monkeypatch.setattr("trtmend.torch._attempt.MOST_BYTES", 1 << 20)
    options = trace.dynamic({0: "n"}) | {"max_shapes": {"args_0": (40000,)}}
    report = trace(lambda x: (x[:, None] * x).sum(1), (torch.rand(64),), **options).report
    assert 256 <= int(re.search(r"largest sizes \(n=(\d+)", report.verification)[1]) <= 512
    assert "too much memory" in report.verification


def test_with_the_callers_inputs_a_made_up_one_only_warns(trace):
    model, mask = chosen_if(lambda it: it.all()), torch.arange(4) < 2
    with pytest.warns(UserWarning, match="right for your inputs, but not for all.*all true"):
        exported = trace.attempt(
            model, (torch.rand(3), mask), verify_inputs=[(torch.rand(3), ~mask)]
        )
    assert not exported.report.verified


def rounded_otherwise(x):
    """The file's values differ in the last digits, which reorders nearly equal ones."""
    return mistranslated(lambda x, noise: x + 0 * noise, lambda g, x, noise: g.op("Add", x, noise))(
        x, torch.arange(x.numel()).view_as(x).float().sin() * 1e-6
    )


DECISIONS = {
    "topk": lambda scores: scores.topk(50).indices,
    "sort": lambda scores: scores.argsort(),
    "threshold": lambda scores: torch.where(scores > 0.5)[0],
    "rounding": lambda scores: (scores * 1000).long(),
    "nms": lambda scores: torchvision.ops.nms(
        (torch.arange(200.0) // 4 * 9)[:, None] + torch.tensor([0, 0, 5, 5]), scores, 0.5
    ),
}


@pytest.mark.parametrize("kind", DECISIONS)
def test_near_ties_may_fall_either_way(trace, kind):
    def model(scores, descriptors):
        return descriptors[DECISIONS[kind](rounded_otherwise(scores)) % 200]

    example = 0.5 + torch.randn(200) * 1e-6, torch.randn(200, 4)
    assert "ties fell differently" in trace(model, example).report.verification


def test_a_wrong_order_is_no_near_tie(trace):
    def symbolic(g, x):
        count = g.op("Constant", value_t=torch.tensor([9]))
        return g.op("TopK", x, count, largest_i=0, outputs=2)[1]

    operator = mistranslated(lambda x: x.topk(9).indices, symbolic)
    assert trace.error(operator, 0.5 + torch.randn(200) * 1e-6, VerificationError)


class Loaded(torch.nn.Module):
    def forward(self, batch, scale=None):
        return self.batch.exp() * (1 if scale is None else scale)


@pytest.mark.parametrize("more", [(), (torch.rand(3),)])
def test_data_that_does_not_come_through_forward(export, more):
    model = Loaded()
    model.batch = torch.rand(3)
    assert "class Wrapper" in export.error(model, (model.batch, *more), verify=False)


def test_only_the_shape_of_the_input(export):
    assert "No output depends" in export.error(lambda x: torch.ones_like(x), torch.rand(3))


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
        (lambda x: (x + 1, torch.ones(2)), torch.rand(3), "`output_1` depends on no input"),
        (lambda x: (-x).log(), torch.rand(3), "no finite value"),
        (lambda x: x[x > 7], torch.rand(3), "is empty"),
        (normalized_only, torch.tensor([0.2, 0.3, 0.5]), "PyTorch does not take perturbed inputs"),
        (lambda x: x + x, torch.rand(3).bfloat16(), "ONNX Runtime cannot run|NumPy lacks"),
    ],
)
def test_what_cannot_be_verified_says_so(trace, model, example, cause):
    with pytest.warns(UserWarning, match=f"(?s)Not verified.*({cause})"):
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


def test_the_column_that_numbers_the_clouds_gets_no_noise(trace):
    def model(points):
        return points[:, 1:].sin() + torch.ones(1, 4)[points[:, 0].ceil().long()]

    exported = trace(model, torch.cat([torch.zeros(30, 1), torch.randn(30, 4) * 9], 1))
    assert "does not take" not in exported.report.verification


def test_scores_that_a_sigmoid_saturates_are_ties(trace):
    def model(logits):
        scores = (logits * 30 - 30).sigmoid()
        return scores.topk(200).indices

    trace(model, torch.randn(4000))
