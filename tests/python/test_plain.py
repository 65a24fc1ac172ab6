"""Point operators that are written in plain PyTorch become ours, if they compute the same."""

import pytest
import torch

from trtmend.torch import VerificationError, placeholder


def spread_out(cloud, how_many, first=None):
    items = torch.arange(cloud.shape[0])
    last = torch.randint(cloud.shape[1], (cloud.shape[0],)) if first is None else items * 0 + first
    chosen, reach = [], torch.full_like(cloud[..., 0], torch.inf)
    while len(chosen) < how_many:
        chosen.append(last)
        reach = reach.minimum((cloud - cloud[items, last].unsqueeze(1)).norm(dim=2))
        last = reach.argmax(1)
    return torch.stack(chosen, 1)


def squares(a, b):
    return a.square().sum(2)[:, :, None] + b.square().sum(2)[:, None] - 2 * a @ b.mT


def around(centres, cloud, most, reach):
    count = cloud.shape[1]
    near = torch.where(squares(centres, cloud) < reach**2, torch.arange(count), count)
    near = near.topk(most, largest=False).values
    return torch.where(near == count, near[..., :1], near)


def closest(columns, k):
    return squares(columns.mT, columns.mT).topk(k, largest=False).indices


def test_they_become_plugin_nodes(export, rtx):
    def model(cloud, first=None):
        picks = spread_out(cloud, 12, first)
        centres = cloud.gather(1, picks[..., None].expand(-1, -1, 3))
        wide = torch.cat([cloud, cloud.sin()], 2)
        return around(centres + 0.1, cloud, 5, 0.2), closest(cloud.mT, 4), closest(wide.mT, 2)

    exported, other = export(model, torch.rand(2, 50, 3)), torch.rand(2, 50, 3)
    assert exported.plugins == ["FurthestPointSample", "BallQuery", "Knn", "Knn"]
    exported.gives(other, model(other, first=0))
    exported.builds(rtx, other)
    said = "\n".join(exported.report.assumptions)
    assert "`spread_out` at" in said and "test_plain.py" in said and "becomes point 0" in said


def test_what_computes_something_else_stays(trace):
    def others_only(columns, k):
        return squares(columns.mT, columns.mT).topk(k + 1, largest=False).indices[..., 1:]

    def model(cloud):
        return spread_out(cloud, 4, first=7), others_only(cloud.mT, 3)

    exported, other = trace(model, torch.rand(1, 30, 3)), torch.rand(1, 30, 3)
    assert exported.plugins == ["Knn"]  # Of one more, from which the model drops the first.
    exported.gives(other, model(other))


def closest_unless_large(columns, k):
    return closest(columns[:, :, :: 1 + columns.shape[2] // 200].clone(), k).repeat(
        1, 1 + columns.shape[2] // 200, 1
    )


def test_a_swap_is_confirmed_on_the_models_own_values(trace):
    trace.dynamo = False
    assert trace.error(
        lambda x: closest_unless_large(x, 3), torch.rand(1, 3, 300), VerificationError
    )


def test_a_declared_plugin_is_not_swapped(trace):
    mine = placeholder("mine::Closest", attributes=["k"])(lambda columns, k: closest(columns, k))

    def wrapper(columns, k):
        return mine(columns, k)

    with pytest.warns(UserWarning, match="does not know mine::Closest"):
        exported = trace.attempt(lambda x: wrapper(x, 3), torch.rand(1, 3, 20), verify=False)
    assert exported.plugins == []


def test_a_random_loop_inside_forward_is_named(trace):
    def model(cloud):
        return cloud[0, spread_out(cloud.double(), 4)[0]]

    with pytest.warns(UserWarning, match=r"(?s)torch.randint\(cloud.*starts at point 0"):
        assert not trace.attempt(model, torch.rand(1, 30, 3)).report.verified


def test_a_matrix_in_the_middle_of_forward_becomes_a_search(export):
    def model(cloud, centres, features):
        gaps, order = squares(cloud, centres).sort(-1)
        weights = 1 / (gaps[..., :3] + 1e-2)
        taken = features[torch.arange(2)[:, None, None], order[..., :3]]
        nearest = torch.cdist(centres, cloud).topk(4, 1, largest=False)
        return (taken * weights[..., None]).sum(2), nearest

    def make_inputs(count):
        return torch.rand(2, count, 3), torch.rand(2, 30, 3), torch.rand(2, 30, 5)

    exported = export(model, make_inputs(50), **export.dynamic({1: "n"}, {}, {}))
    assert set(exported.plugins) == {"Knn"}
    assert "MatMul" not in [it.op_type for it in exported.graph.node]
    exported.gives(other := make_inputs(70), model(*other), 1e-3)


def test_neighbours_may_differ_within_the_matrixs_rounding(trace):
    """So far from the origin, the products blur which of the near points is nearer."""
    cloud = torch.rand(1, 400, 4) + 4
    exported = trace(lambda it: (-squares(it, it)).topk(30).indices, cloud)
    assert exported.plugins == ["Knn"]
    assert "Some ties fell differently" in exported.report.verification


def test_a_near_miss_is_named(trace):
    def model(cloud, weights):
        return (squares(cloud, cloud) * weights).topk(3, largest=False).values

    with pytest.warns(UserWarning, match="(?s)nearly one of our operators.*ops.knn"):
        assert trace(model, (torch.rand(1, 30, 3), torch.rand(30))).plugins == []


def test_a_matrix_stays_if_its_own_rounding_decides(trace):
    def model(cloud):
        return (1e6 * squares(cloud, cloud)).topk(2, largest=False).values[..., 0]

    exported = trace.attempt(model, torch.rand(1, 30, 3) + 1)
    assert exported.plugins == [] and "keeps its matrices of distances" in str(exported.report)
