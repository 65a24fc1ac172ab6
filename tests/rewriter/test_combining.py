"""Chained plugins are fused, and searches of one cloud share its tree, with the same answers."""

from collections import Counter

import numpy as np
import pytest

from harness import assert_equal, normal, parse
from operators import ball_query, correlation, furthest_point_sample, group_points, knn
from operators.three_interpolate import three_interpolate
from run_model import on_kernels

SWAP = "Transpose <perm = [0, 2, 1]>"
CONSTANTS = {"last": [3], "each": [2], "tiny": np.float32(1e-8), "one": np.float32(1)}
RADII = {"near": 0.3, "far": 0.9}


def ball(name, centres="centres"):
    return f"""
        {name}_i = trtmend.BallQuery <samples = 4, radius = {RADII[name]}> (xyz, queries)
        {name}_t = {SWAP} (xyz)
        {name}_g = trtmend.GroupPoints ({name}_t, {name}_i)
        {name}_c = Unsqueeze ({centres}, last)
        {name} = Sub ({name}_g, {name}_c)
        {name}_f = trtmend.GroupPoints (features, {name}_i)"""


def layer(points="N", outputs="", centres="centres", inverse="r = Reciprocal (guarded)"):
    """A multi-scale layer of PointNet++, and an interpolation from the same cloud."""
    results = [f"float[B, ?, 6, 4] {it}{end}" for it in RADII for end in ("", "_f")]
    text = f"""g (float[B, {points}, 3] xyz, float[B, 2, {points}] features)
        => ({", ".join(results)}, float[B, 2, 6] spread {outputs}) {{
        picks = trtmend.FurthestPointSample <samples = 6> (xyz)
        first = {SWAP} (xyz)
        centres = trtmend.GroupPoints (first, picks)
        moved = Neg (centres)
        queries = {SWAP} (centres)
        {ball("near", centres)} {ball("far", centres)}
        again = {SWAP} (first)
        beside = Cos (queries)
        distances, neighbours = trtmend.ThreeNN (beside, again)
        guarded = Add (distances, tiny)
        {inverse}
        total = ReduceSum (r, each)
        weights = Div (r, total)
        spread = trtmend.ThreeInterpolate (features, neighbours, weights) }}"""
    return parse(text, domains=["trtmend"], **CONSTANTS)


def expected_of(xyz, features, sign=1):
    [picks] = furthest_point_sample.reference(xyz, 6)
    [centres] = group_points.reference(xyz.mT, picks)
    expected = {}
    for name, radius in RADII.items():
        [hits] = ball_query.reference(xyz, centres.mT, 4, radius)
        expected[name] = group_points.reference(xyz.mT, hits)[0] - sign * centres[..., None]
        [expected[f"{name}_f"]] = group_points.reference(features, hits)
    distances, neighbours = knn.reference(xyz, np.cos(centres.mT), 3)
    closeness = 1 / (distances + 1e-8)
    weights = closeness / closeness.sum(2, keepdims=True)
    return expected | {"spread": three_interpolate(features, neighbours, weights)}


def plugins(fixed):
    return Counter(it.op_type for it in fixed.model.graph.node if it.domain == "trtmend")


def assert_answers(fixed, points, sign=1):
    feed = {"xyz": normal(2, points, 3), "features": normal(2, 2, points, seed=1)}
    expected = expected_of(**feed, sign=sign)
    for got in fixed.run(feed), on_kernels(fixed.path, feed):
        assert_equal({name: got[name] for name in expected}, expected, 1e-4)
    return feed, expected


@pytest.mark.parametrize(
    "inverse",
    [
        "r = Reciprocal (guarded)",
        "r = Div (one, guarded)",
        "s = Reciprocal (guarded) r = Mul (s, one)",
    ],
)
def test_small_clouds_are_fused_and_get_no_tree(trtmend, inverse):
    fixed = trtmend.fix(layer(40, inverse=inverse))
    once = {"FurthestPointSample": 1, "NearestInterpolate": 1}
    assert plugins(fixed) == once | {"GroupPoints": 3, "BallGroup": 2}
    assert {"grouped-ball-query", "interpolated-neighbours"} <= set(fixed.rules)
    assert_answers(fixed, 40)


def test_a_large_cloud_has_one_tree(trtmend, rtx):
    fixed = trtmend.fix(layer(4500))
    once = {"PointTree": 1, "TreeSample": 1, "NearestInterpolate": 1}
    assert plugins(fixed) == once | {"GroupPoints": 3, "BallGroup": 2}
    [tree] = fixed.node("PointTree").output
    assert sum(tree in it.input for it in fixed.model.graph.node) == 4
    feed, expected = assert_answers(fixed, 4500)
    rtx.build(fixed.path, feed, expected)
    assert not plugins(trtmend.fix(fixed.path, "--plugins=never"))


def test_the_bounds_of_a_dynamic_cloud_decide(trtmend):
    assert "PointTree" not in plugins(trtmend.fix(layer(), "--max-shapes=xyz:2x4096x3"))
    fixed = trtmend.fix(layer())
    assert plugins(fixed)["PointTree"] == 1
    for points in 1, 40, 4500:
        assert_answers(fixed, points)


def test_searches_whose_own_results_are_needed_stay_and_share_the_tree(trtmend):
    outputs = ", int32[B, 6, 4] near_i, float[B, 3, 6, 4] far_g, float[B, 6, 3] distances"
    fixed = trtmend.fix(layer(4500, outputs))
    assert not {"grouped-ball-query", "interpolated-neighbours"} & set(fixed.rules)
    assert plugins(fixed)["PointTree"] == plugins(fixed)["TreeKnn"] == 1
    assert_answers(fixed, 4500)


def test_offsets_from_other_centres_are_not_fused(trtmend):
    fixed = trtmend.fix(layer(40, centres="moved"))
    assert plugins(fixed)["BallQuery"] == 2
    assert_answers(fixed, 40, sign=-1)


@pytest.mark.parametrize("is_read_twice", [False, True])
def test_a_correlation_takes_in_its_activation(trtmend, is_read_twice):
    text = f"""g (float[1, 4, 5, 6] a, float[1, 4, 5, 6] b)
        => (float[1, 9, 5, 6] y {", float[1, 9, 5, 6] mean" * is_read_twice}) {{
        volume = trtmend.Correlation <patch_size = [3]> (a, b)
        flat = Reshape (volume, shape)
        mean = Div (flat, channels)
        y = LeakyRelu <alpha = 0.2> (mean) }}"""
    model = parse(text, domains=["trtmend"], shape=[0, -1, 5, 6], channels=np.float32(4))
    fixed, feed = trtmend.fix(model), {"a": normal(1, 4, 5, 6), "b": normal(1, 4, 5, 6, seed=1)}
    assert [*plugins(fixed)] == ["Correlation" if is_read_twice else "LeakyCorrelation"]
    mean = correlation.reference(*feed.values(), patch_size=3, flatten_patch=1)[0] / 4
    for got in fixed.run(feed), on_kernels(fixed.path, feed):
        np.testing.assert_allclose(got["y"], np.maximum(mean, 0.2 * mean), 0, 1e-6)
