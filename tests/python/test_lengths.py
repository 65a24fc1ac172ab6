"""A length that can vary stays dynamic, or is an error with its line. No sample has to show it."""

import math

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from exporting import Lambda
from trtmend.torch import ops


def halved_if_long(x):
    if x.size(0) > 5000:
        x = x[::2]
    return x + 1


def padded_to_eights(x):
    if rest := x.shape[0] % 8:
        x = F.pad(x, (0, 0, 0, 8 - rest))
    return x + 1


def one_special_length(x):
    return x * 2 if x.shape[0] > 700 and x.shape[0] == 777 else x * 3


def by_area(x):
    pooled = x.t()[:, ::2] * 2
    return pooled * 2 if pooled.shape[1] * pooled.shape[0] >= 10**6 else pooled


def in_pieces(x):
    return torch.cat([it - it.mean() for it in x.split(4096)])


def row_by_row(x):
    return sum(x[row] for row in range(x.shape[0]))


def by_a_root(x):
    return x / math.sqrt(x.shape[0]) + torch.rand_like(x)


@pytest.mark.parametrize(
    ("model", "line"),
    [
        (halved_if_long, "if x.size(0) > 5000"),
        (padded_to_eights, "x.shape[0] % 8"),
        (one_special_length, "== 777"),
        (by_area, "10**6"),
        (in_pieces, "x.split(4096)"),
        (row_by_row, "range(x.shape[0])"),
        (by_a_root, "math.sqrt"),
    ],
)
def test_a_dynamic_length_that_python_reads(export, model, line):
    message = export.error(model, (torch.rand(16, 2),), verify=False, **export.dynamic({0: "n"}))
    assert line in message and "test_lengths.py" in message


def test_the_profile_may_decide_a_branch(export):
    options = export.dynamic({0: "n"})
    exported = export(
        halved_if_long, (torch.rand(16, 2),), max_shapes={"args_0": (5000, 2)}, **options
    )
    other = torch.rand(5000, 2)
    exported.gives(other, halved_if_long(other))
    assert export.error(
        halved_if_long, (torch.rand(16, 2),), max_shapes={"args_0": (5001, 2)}, **options
    )


def test_a_dim_may_state_a_multiple(export):
    shapes = ((({0: 8 * torch.export.Dim("eights", min=1, max=9)}),),)
    exported = export(padded_to_eights, (torch.rand(16, 2),), dynamic_shapes=shapes)
    other = torch.rand(40, 2)
    exported.gives(other, padded_to_eights(other))


def test_lengths_that_cannot_vary_are_no_fault(export):
    layer = nn.Conv1d(2, 4, 3, padding=1)

    def model(x, y):
        features = layer(x).view(x.shape[0], 4, -1)
        print(features.shape, f"{x.shape[2]}", sep="")
        assert x.shape[2] < 10**6
        if features.shape[1] == 4 and features.shape[2] == y.shape[1] and x.shape[2] > 0:
            return features / math.sqrt(features.shape[1]) + y[:, None]
        return features

    options = {"dynamic_axes": {"args_0": {2: "n"}, "args_1": {1: "n"}}}
    exported = export(
        Lambda(model, layer=layer), (torch.rand(1, 2, 6), torch.rand(1, 6)), **options
    )
    other = torch.rand(1, 2, 11), torch.rand(1, 11)
    exported.gives(other, model(*other))


def test_a_test_of_a_length_that_has_no_effect(export):
    def model(x, causal):
        is_causal = x.shape[0] > 1 and causal and x.shape[0] > 100
        return x.cumsum(0) if is_causal else x + 1

    example, options = (torch.rand(5),), export.dynamic({0: "n"})
    assert export(lambda x: model(x, False), example, **options).report.assumptions[1:] == []
    assert "is_causal =" in export.error(lambda x: model(x, True), example, **options)


def test_len_and_its_like_stay_dynamic(export):
    def model(x):
        best = x.topk(min(4, len(x)), 0).values
        return best.sum(0) / float(max(len(x), 3)) + torch.arange(int(x.size(0))).sum()

    exported = export(model, (torch.rand(6, 2),), **export.dynamic({0: "n"}))
    for other in torch.rand(2, 2), torch.rand(50, 2):
        exported.gives(other, model(other))
    assert "len" not in globals() and globals()["torch"] is torch


def test_the_count_of_a_selection_stays_dynamic(export):
    def model(x):
        near = x[x[:, 0] < 50] * 2
        is_usual = near.shape[1] == 3 and torch.cat([near, x]).numel() > 0
        return near.sum(0) / len(near) * (1 if is_usual else 0)

    exported, other = export(model, torch.rand(9, 3)), torch.rand(9, 3) * 100
    exported.gives(other, model(other), 1e-4)


def test_a_product_that_float32_would_round_otherwise(trace):
    options = trace.dynamic({0: "n"})
    message = trace.error(lambda x: x[: int(x.shape[0] * 0.7)], (torch.rand(10),), **options)
    assert "int(x.shape[0] * 0.7)" in message
    exported = trace(lambda x: x[: int(x.shape[0] * 0.75)], (torch.rand(10),), **options)
    exported.gives(torch.arange(90.0), torch.arange(67.0))


def test_a_sample_count_may_follow_a_bounded_axis(export):
    def model(points):
        picks = ops.furthest_point_sample(points, points.size(1) // 3)
        centres = ops.group_points(points.transpose(1, 2), picks).transpose(1, 2)
        return ops.furthest_point_sample(centres, samples=(centres.shape[1] + 1) // 2)

    example, options = (torch.rand(1, 30, 3),), export.dynamic({1: "n"})
    assert "points.size(1) // 3" in export.error(model, example, **options)
    bounds = {"min_shapes": {"args_0": (1, 12, 3)}, "max_shapes": {"args_0": (1, 64, 3)}}
    exported, other = export(model, example, **options, **bounds), torch.rand(1, 47, 3)
    exported.gives(other, model(other))
    assert exported.plugins.count("FurthestPointSample") == 2


def selected(x):
    return x[x[:, 0] < 50]


@pytest.mark.parametrize(
    "select",
    [
        selected,
        lambda x: selected(x).t().relu().flatten(),
        lambda x: torch.cat([selected(x), selected(x)]),
        lambda x: x[torch.where(x[:, 0] < 50)[0]],
        lambda x: torch.zeros(selected(x).shape[0]) + x.sum(),
        lambda x: x[: (x[:, 0] < 50).sum()],
        lambda x: x.long().unique(),
    ],
)
def test_a_branch_on_a_count_that_no_sample_changes(trace, select):
    def model(x):
        kept = select(x)
        return kept.sum() if kept.shape[0] else x.sum()

    trace.dynamo = False
    assert "if kept.shape[0] else" in trace.error(model, torch.rand(9, 3), verify=False)


def test_a_trusted_length_is_reported(export):
    options = {"trust_trace": True, **export.dynamic({0: "n"})}
    report = export(halved_if_long, (torch.rand(16, 2),), **options).report
    assert any("x.size(0) > 5000" in it for it in report.assumptions)
