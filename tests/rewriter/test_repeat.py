"""Tile, ConstantOfShape and PyTorch's prelude to them."""

import numpy as np
import pytest

from harness import any_shape, assert_equal, declare, normal, parse

OLD = "--target=trt7.2"


def repeat(x, counts, opset=11, dynamic=False, counts_are_input=False):
    """`x.repeat(counts)`, as PyTorch exports it."""
    inputs = f"{declare(x, dynamic)} x" + counts_are_input * f", int64[{len(counts)}] counts"
    text = f"""g ({inputs}) => ({any_shape(len(counts))} y) {{
        rank = Shape(counts)
        ones = ConstantOfShape <value = int64[1] {{1}}> (rank)
        lifted = Expand(x, ones)
        y = Tile(lifted, counts)
    }}"""
    given = {"counts": np.array(counts)}
    model = parse(text, opset, **({} if counts_are_input else given))
    return model, {"x": x} | (given if counts_are_input else {})


@pytest.mark.parametrize("seed", range(60))
def test_any_repeat_without_tile(trtmend, rtx, seed):
    rng = np.random.default_rng(seed)
    x = normal(*rng.integers(1, 4, rng.integers(1, 7)))
    counts = rng.integers(1, 3, x.ndim + rng.integers(2))
    model, feed = repeat(x, counts, rng.choice([9, 11, 13, 17]), seed % 2, seed % 3 == 0)
    fixed = trtmend.fix(model, OLD)
    assert not {"Tile", "ConstantOfShape"} & set(fixed.ops)
    expected = {"y": np.tile(x, counts)}
    assert_equal(fixed.run(feed), expected)
    if seed < 12:
        rtx.build(fixed.path, feed, expected)


@pytest.mark.parametrize(
    ("shape", "target", "ops"),
    [
        ((2, 1, 4), "trt7.0", ["Expand"]),
        ((2, 5, 4), "trt7.0", ["Unsqueeze", "Expand", "Reshape"]),
        ((2, 5, 4), "trt8.0", ["Tile"]),
        ((5, 4), "trt8.0", ["Unsqueeze", "Tile"]),
    ],
)
def test_the_result_is_minimal(trtmend, shape, target, ops):
    model, feed = repeat(normal(*shape), [1, 3, 1])
    assert trtmend.keeps_values(model, feed, "--target", target).ops == ops


@pytest.mark.parametrize("opset", [11, 17])
@pytest.mark.parametrize(
    ("shape", "counts"), [((2, 3), [1, 0]), ((2, 0), [2, 2]), ((0, 3), [0, 2])]
)
def test_an_empty_result(trtmend, shape, counts, opset):
    trtmend.keeps_values(*repeat(normal(*shape), counts, opset), OLD)


def test_a_tensor_with_all_eight_axes_is_declined(trtmend):
    model, _ = repeat(normal(*[2] * 8), [2] * 8)
    assert "no axis to spare" in trtmend.blocker(model, OLD)["cause"]


def test_an_expand_that_may_broadcast_stays(trtmend):
    model = parse("g (float[n,3] x) => (float[4,3] y) { y = Expand(x, size) }", size=[4, 3])
    assert trtmend.keeps_values(model, {"x": normal(1, 3)}).ops == ["Expand"]


@pytest.mark.parametrize("value", ["float[1] {2.5}", "int64[1] {-3}", "bool[1] {1}", "bool[1] {0}"])
@pytest.mark.parametrize("shape", [(3, 2), (3, 0)])
def test_constant_of_shape_becomes_an_expand(trtmend, value, shape):
    model = parse(f"""g (float[a,b] x) => ({value.split("[")[0]}[a,b] y) {{
        s = Shape(x)
        y = ConstantOfShape <value = {value}> (s)
    }}""")
    assert trtmend.keeps_values(model, {"x": normal(*shape)}, OLD).ops[:2] == ["Shape", "Expand"]
