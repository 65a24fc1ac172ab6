"""Constant folding and dead code."""

import numpy as np
import pytest

from harness import normal, parse


@pytest.mark.parametrize("target", ["trt7.0", "trt10.7"])
@pytest.mark.parametrize("side", [8, 64, 4096])
@pytest.mark.parametrize("node", ["ConstantOfShape(size)", "Expand(one, size)", "Tile(one, size)"])
def test_never_inflates(trtmend, node, side, target):
    text = f"g (float[1] x) => (float[?,?] y) {{ big = {node} y = Add(x, big) }}"
    model = parse(text, size=[side, side], one=normal(1, 1))
    fixed = trtmend.fix(model, "--target", target)
    assert sum(len(it.raw_data) for it in fixed.model.graph.initializer) <= 20


def test_a_shared_weight_is_not_stored_twice(trtmend):
    text = "g (float[16] x) => (float[16,16] y) {{ t = Transpose(w) a = Mul(x, t) y = {} }}"
    feed = {"x": normal(16)}
    shared = trtmend.keeps_values(parse(text.format("Add(a, w)"), w=normal(16, 16)), feed)
    unshared = trtmend.keeps_values(parse(text.format("Relu(a)"), w=normal(16, 16)), feed)
    assert "Transpose" in shared.ops
    assert "Transpose" not in unshared.ops
    assert len(unshared.model.graph.initializer) == 1


def test_static_axes_fold_and_dynamic_ones_stay(trtmend):
    model = parse(
        """g (float[b,n,6] x) => (int64 inner, int64 rows) {
            s = Shape(x)
            b = Gather(s, zero)
            n = Gather(s, one)
            rows = Mul(b, n)
            vector = Unsqueeze(rows, axes)
            wanted = Concat <axis = 0> (vector, rest)
            flat = Reshape(x, wanted)
            t = Shape(flat)
            inner = Gather(t, one)
        }""",
        zero=0, one=1, axes=[0], rest=[-1],
    )  # fmt: skip
    bounds = ["--min-shapes=x:2x3x6", "--max-shapes=x:2x3x6"]
    fixed = trtmend.keeps_values(model, [{"x": normal(2, 3, 6)}, {"x": normal(5, 1, 6)}], *bounds)
    assert fixed.ops == ["Shape", "Gather", "Gather", "Mul"]


def test_lengths_recorded_while_tracing_are_not_believed(trtmend):
    model = parse("""g (float[n] x) => (int64[1] y) <float[4] traced> {
        traced = own.Op <plugin_version = "1"> (x)
        y = Shape(traced)
    }""")
    assert trtmend.fix(model).ops == ["Op", "Shape"]


def test_axes_that_share_a_name_are_not_taken_as_equal(trtmend):
    model = parse("""g (float[n] a, float[n] b) => (bool[1] y) {
        s = Shape(a) t = Shape(b) y = Equal(s, t)
    }""")
    trtmend.keeps_values(model, {"a": normal(2), "b": normal(3)})


@pytest.mark.parametrize(
    ("op", "a", "b"),
    [
        ("Add", np.int32(2**31 - 1), np.int32(1)),
        ("Mul", np.int64(2**62), np.int64(4)),
        ("Div", np.int64(-7), np.int64(2)),
        ("Mod", np.int64(-7), np.int64(2)),
        ("Div", np.float32(1), np.float32(3)),
        ("Add", np.float16(2048), np.float16(1)),
        ("Max", np.float32("nan"), np.float32(1)),
    ],
)
def test_arithmetic_keeps_its_corners(trtmend, op, a, b):
    element = {"float32": "float"}.get(a.dtype.name, a.dtype.name)
    trtmend.keeps_values(parse(f"g () => ({element} y) {{ y = {op}(a, b) }}", a=a, b=b), {})


def test_random_numbers_are_not_folded(trtmend):
    model = parse("g () => (float[2] y) { y = RandomUniformLike(like) }", like=normal(2))
    assert trtmend.fix(model).ops == ["RandomUniform"]


def test_dead_code_goes_and_unused_inputs_stay(trtmend):
    text = "g (float[2,2] x, float[1] unused) => (float[2,2] y) { d = Det(w) y = Relu(x) }"
    model = parse(text, w=normal(2, 2))
    [blocker] = trtmend.check(model)["blockers"]
    assert (blocker["op"], blocker["fixable"]) == ("Det", True)
    fixed = trtmend.fix(model)
    assert (fixed.ops, len(fixed.model.graph.initializer)) == (["Relu"], 0)


def test_ir_version_3_gains_no_initializers(trtmend):
    text = "g (float[2] x, float[2] w) => (float[2] y) { n = Neg(w) y = Add(x, n) }"
    fixed = trtmend.keeps_values(parse(text, 8, 3, w=normal(2)), {"x": normal(2)})
    assert (fixed.model.ir_version, fixed.ops) == (3, ["Add"])
