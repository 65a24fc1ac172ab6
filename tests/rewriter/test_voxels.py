"""The custom nodes that users export for voxels and point clouds."""

import numpy as np
import pytest

from harness import assert_equal, normal, one_node
from operators import EXAMPLES


def example(op):
    return next(case for case in EXAMPLES if case.op == op)


@pytest.mark.parametrize("op", ["CreateVoxelGrid", "FixedShapeUnique", "Voxelize"])
def test_our_names_in_another_domain_with_bool_masks(trtmend, op):
    case = example(op)
    masks = len(case.inputs) // 2
    inputs = [*case.inputs[:masks], *(it != 0 for it in case.inputs[masks:])]
    expected = case.reference(*inputs, **case.attributes)
    model, feed = one_node(f"my.ops::{op}", case.attributes, inputs, expected)
    fixed = trtmend.fix(model)
    assert fixed.node(op).domain == "trtmend" and fixed.report["assumptions"]
    assert_equal(fixed.run(feed), {f"y{at}": it for at, it in enumerate(expected)})


def pillars(batch):
    rng = np.random.default_rng(0)
    features, count = normal(*batch, 12, 3), np.int32([9, 0][: (*batch, 1)[0]])
    coords = rng.integers(0, [1, 1, 4, 5], (*batch, 12, 4)).astype(np.int32)
    expected = np.zeros((len(count), 3, 4, 5), np.float32)
    for row, (*_, y, x) in zip(features.reshape(-1, 3)[:9], coords.reshape(-1, 4), strict=False):
        expected[0, :, y, x] = row
    return [features, coords, count], expected


@pytest.mark.parametrize(
    ("op", "batch", "flags"),
    [
        ("PillarScatterPlugin", [2], []),
        ("PPScatterPlugin", [], ["--target=rtx1.7"]),
        ("my::ToBev", [1], ["--map=my::ToBev=CreateVoxelGrid"]),
    ],
)
def test_pillar_scatter(trtmend, op, batch, flags):
    inputs, expected = pillars(batch)
    model, feed = one_node(op, {"dense_shape": [4, 5]}, inputs, [expected], dynamic=len(batch) == 1)
    assert_equal(trtmend.fix(model, *flags).run(feed), {"y0": expected})


def test_a_pillar_scatter_without_a_count_is_refused(trtmend):
    inputs, expected = pillars([])
    model, _ = one_node("my::PillarScatter", {"dense_shape": [4, 5]}, inputs[:2], [expected])
    assert "three inputs" in trtmend.blocker(model)["cause"]


def test_mmcvs_voxelization_gives_only_the_voxels_in_use(trtmend, rtx):
    case = example("Voxelize")
    points, ours = case.inputs[0][:40], case.attributes
    *padded, [count] = case.reference(points, np.ones(40), **ours)
    expected = {f"y{at}": it[:count] for at, it in enumerate(padded)}
    theirs = dict(
        zip(["voxel_size", "coors_range", "max_points", "max_voxels"], ours.values(), strict=True)
    )
    model, feed = one_node("mmcv::Voxelization", theirs, [points], expected.values())
    fixed = trtmend.fix(model, "--target=rtx1.7")
    assert_equal(fixed.run(feed), expected)
    rtx.build(fixed.path, feed, expected)
    assert "trt8.5" in trtmend.blocker(model, "--target=trt8.4")["remedy"]


@pytest.mark.parametrize("domain", ["trtmend", "my.ops"])
def test_a_voxel_grid_counts_negative_indices_from_the_end_as_pytorch_does(trtmend, domain):
    features, cells = normal(3, 2), np.int64([[-1, 0], [1, -3], [-2, -1]])
    grid = np.zeros((4, 3, 2), np.float32)
    grid[tuple(cells.T)] = features
    settings = {"grid_shape": [4, 3]}
    model, feed = one_node(f"{domain}::CreateVoxelGrid", settings, [features, cells], [grid])
    assert_equal(trtmend.fix(model).run(feed), {"y0": grid})
