"""A search in a matrix of distances becomes our operator on request, and a near miss does not."""

import numpy as np
import pytest

from harness import assert_equal, normal, parse, run

APPLY = "--apply=distance-matrix"

PRODUCTS = """
    pt = Transpose <perm = [0, 2, 1]> (p)
    qp = MatMul(q, pt)
    q2 = Mul(q, q)
    qq = ReduceSum(q2, last)
    p2 = Pow(pt, two)
    pp = ReduceSum(p2, middle)
    twice = Mul(two, qp)
    both = Add(qq, pp)
"""
EXPANDED = PRODUCTS + "d = Sub(both, twice)\n"
DIFFERENCES = """
    qs = Unsqueeze(q, third)
    ps = Unsqueeze(p, middle)
    gaps = Sub(ps, qs)
    d = ReduceSumSquare <axes = [3], keepdims = 0> (gaps)
"""
LEAST = "y, i = TopK <largest = 0> (e, k)"
GREATEST = "y, i = TopK(e, k)"

SEARCHES = {
    "products": EXPANDED + "e = Identity(d)\n" + LEAST,
    "differences": DIFFERENCES + "e = Identity(d)\n" + LEAST,
    "negated terms": PRODUCTS + "e = Sub(twice, both)\n" + GREATEST,
    "a multiple": EXPANDED + "e = Mul(d, two)\n" + LEAST,
    "negated roots": EXPANDED + "c = Relu(d)\n r = Sqrt(c)\n e = Neg(r)\n" + GREATEST,
    "shifted": DIFFERENCES + "c = Add(two, d)\n e = Sqrt(c)\n" + LEAST,
    "by columns": EXPANDED + "y, i = TopK <largest = 0, axis = 1> (d, k)",
    "transposed": EXPANDED + "e = Transpose <perm = [0, 2, 1]> (d)\n" + LEAST,
    "sorted": EXPANDED
    + """n = Shape <start = 2> (d)
    s, o = TopK <largest = 0> (d, n)
    y = Slice(s, zero, k, third)
    i = Slice(o, zero, k, third)""",
}
NEAR_MISSES = {
    "the farthest": EXPANDED + "e = Identity(d)\n" + GREATEST,
    "a high floor": EXPANDED + "e = Max(d, two)\n" + LEAST,
    "negatives cut off": EXPANDED + "c = Neg(d)\n e = Relu(c)\n" + GREATEST,
}
OTHER_MATRICES = {
    "a wrong factor": PRODUCTS + "e = Sub(both, qp)\n" + LEAST,
    "a wrong sign": PRODUCTS + "e = Add(both, twice)\n" + LEAST,
    "other lengths": EXPANDED.replace("Pow(pt, two)", "Mul(pt, two)") + "e = Neg(d)\n" + GREATEST,
    "a third cloud": EXPANDED.replace("q2 = Mul(q, q)", "r = Abs(q)\n q2 = Mul(r, r)")
    + "e = Identity(d)\n"
    + LEAST,
}


def model(body, axes=3):
    lists = {"last": -1, "zero": 0, "middle": 1, "third": 2, "k": 4}
    return parse(
        f"""g (float[B, M, {axes}] q, float[B, N, {axes}] p) => (float[?, ?, ?] y, int64[?, ?, ?] i)
        {{ {body} }}""",
        two=np.float32(2),
        **{name: np.array([it]) for name, it in lists.items()},
    )


def feed(axes=3, points=20):
    return {"q": normal(2, 9, axes), "p": normal(2, points, axes, seed=1)}


@pytest.mark.parametrize("axes", [3, 7])
@pytest.mark.parametrize("name", SEARCHES)
def test_it_becomes_knn(trtmend, name, axes):
    source = model(SEARCHES[name], axes)
    fixed = trtmend.fix(source, APPLY)
    assert {it.op_type for it in fixed.model.graph.node} & {"Knn", "MatMul", "TopK"} == {"Knn"}
    assert_equal(fixed.run(feed(axes)), run(source, feed(axes)), 1e-4)


def test_a_sort_of_fewer_points_than_are_wanted(trtmend):
    source, few = model(SEARCHES["sorted"]), feed(points=2)
    assert_equal(trtmend.fix(source, APPLY).run(few), run(source, few), 1e-4)


@pytest.mark.parametrize("name", NEAR_MISSES | OTHER_MATRICES)
def test_anything_else_stays(trtmend, name):
    fixed = trtmend.keeps_values(model((NEAR_MISSES | OTHER_MATRICES)[name]), feed(), APPLY)
    assert "distance-matrix" not in fixed.rules
    warnings = [it["check"] for it in fixed.report["warnings"]]
    assert warnings == ["near-miss"] * (name in NEAR_MISSES)


@pytest.mark.parametrize("flags", [[], [APPLY, "--plugins=never"]], ids=["unasked", "no plugins"])
def test_the_matrix_stays(trtmend, flags):
    fixed = trtmend.fix(model(SEARCHES["products"]), *flags)
    assert "MatMul" in fixed.ops and fixed.report["warnings"] == []
