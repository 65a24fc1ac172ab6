"""Operators that were spelled out in plain PyTorch are recognized, and near misses are not."""

import numpy as np
import pytest

from cases import CASES, Case
from harness import assert_equal, parse, run

# The start of a case's name, and the operators of ours that it must end up with.
BECOMES = {
    "sample_": ["FurthestPointSample"],
    "ball_": ["BallQuery"],
    "unique_voxel_grid_unique": ["FixedShapeUnique", "CreateVoxelGrid"],
    "unique_voxel_grid_f": ["FixedShapeUnique", "CreateVoxelGrid"],
    "unique_": ["FixedShapeUnique"],
    "grid_two": ["CreateVoxelGrid"],
    "grid_feature": ["CreateVoxelGrid"],
    "grid_cell": ["CreateVoxelGrid"],
    "grid_pillars": ["CreateVoxelGrid"],
    "net_pillars_masked": ["CreateVoxelGrid"],
    "net_ballquery": ["BallQuery"],
    "net_pointnet2_plain": ["FurthestPointSample", "BallQuery"] * 2,
    "assign_": [],
    "sort_": [],
    "near_": [],
}
NAMES = [
    name
    for name, folder in CASES.items()
    if name.startswith(tuple(BECOMES))
    and folder.parent.name in ("already_build", "exports", "spellings")
]


def ours(fixed):
    return [node.op_type for node in fixed.model.graph.node if node.domain == "trtmend"]


@pytest.mark.parametrize("name", NAMES)
def test_becomes_its_operator(trtmend, name):
    case = Case(name)
    fixed = trtmend.fix(case.model)
    assert ours(fixed) == next(ops for start, ops in BECOMES.items() if name.startswith(start))
    assert not {"NonZero", "Unique"} & set(fixed.ops)
    if name.startswith("sample_"):
        assert "ArgMax" not in fixed.ops
    if name.startswith("ball_"):
        assert "sorted-ball-query" in fixed.rules
    case.assert_right(fixed.run(case.feed))


@pytest.mark.parametrize("name", [it for it in NAMES if CASES[it].parent.name == "spellings"])
def test_builds_without_plugins(trtmend, rtx, name):
    case = Case(name)
    fixed = trtmend.fix(case.model, "--target=rtx1.7")
    case.assert_right(fixed.run(case.feed))
    rtx.build(fixed.path, case.feed, case.expected)


def test_the_unique_and_grid_functions_lose_their_leaked_constants(trtmend):
    fixed = trtmend.fix(Case("unique_voxel_grid_functions_torch28").model)
    signatures = {it.name: (len(it.input), len(it.output)) for it in fixed.model.functions}
    assert signatures == {"FixedShapeUnique": (2, 2), "CreateVoxelGrid": (4, 1)}
    assert set(fixed.ops) - {"Cast"} == set(signatures)


@pytest.mark.parametrize("kept", [0, 1, 5, 9])
@pytest.mark.parametrize(
    "name",
    [
        "unique_masked",
        "unique_filled",
        "grid_two_masks",
        "near_grid_filled",
        "assign_rows",
        "assign_in_order",
    ],
)
def test_other_masks_and_sizes_than_the_traced_ones(trtmend, name, kept):
    case, rng = Case(f"{name}_dynamic"), np.random.default_rng(kept)
    feed = {key: it[:9] for key, it in case.feed.items()}
    for key, it in feed.items():
        if it.dtype == bool:
            feed[key] = rng.permutation(it.size).reshape(it.shape) < kept
    assert_equal(trtmend.fix(case.model).run(feed), run(case.model, feed))


@pytest.mark.parametrize("target", ["trt10.7", "rtx1.7"])
@pytest.mark.parametrize("axis", ["<axis = 0>", ""])
def test_unique_with_its_inverse_and_counts(trtmend, rtx, axis, target):
    rows = "?, 2" if axis else "?"
    source = parse(
        f"""g (int64[N, 2] x) => (int64[{rows}] y, int64[?] inverse, int64[?] counts) {{
            y, first, inverse, counts = Unique {axis} (x)
        }}"""
    )
    feed = {"x": np.random.default_rng(0).integers(-2, 2, (30, 2))}
    fixed = trtmend.keeps_values(source, [feed, {"x": feed["x"][:1]}], "--target", target)
    assert ours(fixed) == ["FixedShapeUniqueAll"] * (target != "rtx1.7")
    if target == "rtx1.7":
        rtx.build(fixed.path, feed, run(source, feed))
