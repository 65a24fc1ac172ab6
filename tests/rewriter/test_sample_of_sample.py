"""A PointNet++ of several levels samples once, and picks the same points."""

import numpy as np
import pytest

from cases import Case
from harness import parse
from operators import furthest_point_sample

LEVELS = [12, 12, 7, 3]
ROUTES = ["--plugins=prefer", "--plugins=never"]


def pyramid(levels=LEVELS, skips=(0,) * 4, gathered="x{level}"):
    lines = [
        f"""i{level} = trtmend.FurthestPointSample
            <samples = {samples}, skip_near_origin = {skip}> (x{level})
        t{level} = Transpose <perm = [0, 2, 1]> ({gathered.format(level=level)})
        g{level} = trtmend.GroupPoints (t{level}, i{level})
        x{level + 1} = Transpose <perm = [0, 2, 1]> (g{level})"""
        for level, (samples, skip) in enumerate(zip(levels, skips, strict=False))
    ]
    outputs = ", ".join(f"int32[B, {it}] i{level}" for level, it in enumerate(levels))
    body = "\n".join(lines)
    return parse(
        f"g (float[B, 20, 3] x0) => ({outputs}) {{ other = Sin (x0)\n {body} }}",
        domains=["trtmend"],
    )


def clouds():
    """Most have too few distinct points; some have points at the origin, or that are not finite."""
    rng = np.random.default_rng(0)
    batch = [rng.standard_normal((20, 3)), np.zeros((20, 3))]
    for distinct in [*range(1, 14)] * 12:
        choices = rng.integers(-2, 3, (distinct, 3)) * rng.choice([1, 1, 1e-3, 1e5], (distinct, 1))
        if rng.random() < 0.2:
            choices[-1, rng.integers(3)] = rng.choice([np.nan, np.inf])
        batch.append(rng.choice(choices, 20))
    return np.float32(batch)


def expected_picks(points, levels, skips, change=np.copy):
    for samples, skip in zip(levels, skips, strict=False):
        [picks] = furthest_point_sample.reference(points, samples=samples, skip_near_origin=skip)
        points = np.take_along_axis(change(points), picks[..., None], 1)
        yield picks


def assert_picks(fixed, points, expected):
    for got, picks in zip(fixed.run({"x0": points}).values(), expected, strict=True):
        np.testing.assert_array_equal(got, picks)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("skip", [0, 1])
def test_four_levels_sample_once(trtmend, route, skip):
    fixed = trtmend.fix(pyramid(skips=[skip] * 4), route)
    assert sum(it.op_type in ("FurthestPointSample", "Loop") for it in fixed.model.graph.node) == 1
    assert_picks(fixed, clouds(), expected_picks(clouds(), LEVELS, [skip] * 4))


@pytest.mark.parametrize(
    ("levels", "skips", "gathered"),
    [([5, 9], [0, 0], "x{level}"), ([9, 5], [0, 1], "x{level}"), ([9, 5], [0, 0], "other")],
    ids=["more than before", "other points are skipped", "of another cloud"],
)
def test_any_other_sampling_stays(trtmend, levels, skips, gathered):
    fixed = trtmend.fix(pyramid(levels, skips, gathered))
    assert sum(it.op_type == "FurthestPointSample" for it in fixed.model.graph.node) == 2
    points, change = clouds()[:1], np.sin if gathered == "other" else np.copy
    assert_picks(fixed, points, expected_picks(points, levels, skips, change))


@pytest.mark.parametrize("route", ROUTES)
def test_a_librarys_own_nodes_sample_once_too(trtmend, route):
    fixed = trtmend.fix(Case("net_pointnet2_custom_torch28").model, route, "--log")
    assert [it["rule"] for it in fixed.report["patches"]].count("sample-of-a-sample") == 1
    samplings = [it for it in fixed.model.graph.node if "FurthestPoint" in it.name]
    assert sum(it.op_type in ("FurthestPointSample", "Loop") for it in samplings) == 1


EXPANDED = "column = Unsqueeze (long, two) each = Expand (column, three)"
TAKEN = {
    "gather": f"{EXPANDED} x1 = GatherElements <axis = 1> (x0, each)",
    "flat index": "flat = Flatten <axis = 2> (x0) at = Add (long, starts) x1 = Gather (flat, at)",
    "pairs": """column = Unsqueeze (long, two) pairs = Concat <axis = 2> (rows, column)
        x1 = GatherND (x0, pairs)""",
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("way", "order"), [*((it, [0, 1]) for it in TAKEN), ("flat index", [1, 0]), ("pairs", [0, 0])]
)
def test_points_that_plain_pytorch_takes_are_a_sample_too(trtmend, route, way, order):
    """Unless a cloud's picks are applied to another cloud."""
    text = f"""g (float[2, 20, 3] x0) => (int32[2, 4] i1) {{
        i0 = trtmend.FurthestPointSample <samples = 9> (x0)
        long = Cast <to = 7> (i0)
        {TAKEN[way]}
        i1 = trtmend.FurthestPointSample <samples = 4> (x1) }}"""
    rows = np.repeat(order, 9).reshape(2, 9, 1)
    constants = {"two": [2], "three": [1, 1, 3], "rows": rows, "starts": rows[..., 0] * 20}
    fixed = trtmend.fix(parse(text, domains=["trtmend"], **constants), route)
    assert ("sample-of-a-sample" in fixed.rules) == (order == [0, 1])
    for points in np.split(clouds()[:20], 10):
        [_, second] = expected_picks(points, [9, 4], [0, 0], lambda it: it[order])
        assert_picks(fixed, points, [second])
