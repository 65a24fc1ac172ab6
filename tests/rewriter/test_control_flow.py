"""Ifs, Loops and functions."""

import numpy as np
import pytest

from harness import assert_equal, normal, parse, run
from rtx import RejectedError


def loop_over(step, rank=2):
    """TorchScript's loop around a Linear with a bias, followed by `step` from `a` to `z`."""
    text = f"""g (float[n,4] x) => (float[{",".join("?" * rank)}] y) {{
        y = Loop(trips, yes, x) <body = b (int64 i, bool go, float[] h) => (bool on, float[] z) {{
            s = Shape(h)
            rank = Size(s)
            is_matrix = Equal(rank, two)
            a = If(is_matrix) <then_branch = t () => (float[] r) {{ r = Gemm(h, w, bias) }},
                               else_branch = e () => (float[] r) {{ r = MatMul(h, w) }}>
            {step}
            on = Identity(go)
        }}>
    }}"""
    return parse(text, 11, trips=3, yes=True, two=2, w=normal(4, 4), bias=normal(4, seed=1))


def test_an_if_on_the_rank_of_a_carried_value_is_folded(trtmend, rtx):
    feed = {"x": normal(2, 4)}
    fixed = trtmend.keeps_values(loop_over("z = Tanh(a)"), feed, "--target=trt7.0")
    assert fixed.ops == ["Loop", "Gemm", "Tanh", "Identity"]
    rtx.build(fixed.path, feed, fixed.run(feed))


def test_an_if_stays_when_the_loop_changes_the_rank(trtmend):
    fixed = trtmend.attempt(loop_over("z = Unsqueeze <axes = [0]> (a)", rank=5))
    assert "If" in fixed.ops


def test_a_length_that_the_loop_changes_is_not_folded(trtmend):
    model = parse(
        """g (float[1] x, float[1] z) => (float[?] p, float[?] q, int64[3,1] lengths) {
            p, q, lengths = Loop(trips, yes, x, z) <body =
                body (int64 i, bool go, float[?] a, float[?] b)
                => (bool on, float[?] next_a, float[?] next_b, int64[1] length) {
                next_a = Identity(b)
                next_b = Concat <axis = 0> (b, x)
                length = Shape(a)
                on = Identity(go)
            }>
        }""",
        trips=3,
        yes=True,
    )
    feed = {"x": normal(1), "z": normal(1)}
    assert "changes its shape" in trtmend.check(model)["blockers"][0]["cause"]
    assert "growing-loop" in trtmend.keeps_values(model, feed).rules


@pytest.mark.parametrize("condition", [True, False])
def test_a_branch_keeps_its_meaning_among_the_outer_names(trtmend, condition):
    model = parse(
        """g (float[2] x, bool flag) => (float[2] p, float[2] q, float[2] y) {
            p, q = If(condition) <
                then_branch = t () => (float[2] r, float[2] s) <float[2] w = {1, 2}> {
                    r = Add(x, w)
                    s = Identity(r)
                },
                else_branch = e () => (float[2] r, float[2] w) <float[2] w = {3, 4}> { r = Neg(x) }>
            y = If(flag) <then_branch = t () => (float[2] r) { w = Exp(q) r = Add(w, p) },
                          else_branch = e () => (float[2] s) { s = Abs(p) }>
        }""",
        condition=condition,
    )
    feeds = [{"x": normal(2), "flag": np.array(flag)} for flag in (True, False)]
    assert trtmend.keeps_values(model, feeds).ops.count("If") == 1


def test_a_loop_that_reads_an_earlier_loops_result(trtmend, rtx):
    loop = """{0} = Loop(trips, yes, {1}) <body =
        b (int64 i, bool go, float[3] h) => (bool on, float[3] r) {{
            on = Identity(go) r = Add(h, {1})
        }}>"""
    text = f"g (float[3] x) => (float[3] y) {{ {loop.format('a', 'x')} {loop.format('y', 'a')} }}"
    model, feed = parse(text, trips=3, yes=True), {"x": normal(3)}
    with pytest.raises(RejectedError, match="No nesting relationship"):
        rtx.build(trtmend.save(model), feed, {})
    assert not trtmend.check(model)["builds"]
    rtx.build(trtmend.keeps_values(model, feed).path, feed, run(model, feed))


def function(header, body, domain="own", opset=17):
    return f'<domain: "{domain}", opset_import: ["": {opset}, "own": 1]> {header} {{ {body} }}'


def test_functions_are_inlined_with_their_attributes(trtmend):
    model = parse(
        """g (float[3] x) => (float[3] y) {
            a = own.Outer <slope = 0.5> (x, top)
            b = own.Outer(a)
            y = own.Inner(b)
        }"""
        + function(
            "Outer <slope: float = 0.25> (x, y) => (a)",
            "b = own.Inner <alpha: float = @slope> (x) a = Clip(b, , y)",
        )
        + function("Inner <alpha> (x) => (y)", "y = LeakyRelu <alpha: float = @alpha> (x)"),
        domains=["own"],
        top=np.float32(1),
    )
    fixed = trtmend.fix(model)
    assert not fixed.model.functions
    x = np.array([-8, 0.5, 4], np.float32)
    assert_equal(fixed.run({"x": x}), {"y": np.array([-0.01, 0.5, 1], np.float32)}, 1e-7)


def test_functions_that_tensorrt_would_confuse(trtmend, rtx):
    model = parse(
        "g (float[2] x) => (float[4] y) { p = a.F(x) q = b.F(p) y = a.Relu(q) }"
        + function("F (x) => (y)", "y = Neg(x)", "a")
        + function("F (x) => (y)", "y = Concat <axis = 0> (x, x)", "b")
        + function("Relu (x) => (y)", "y = Exp(x)", "a"),
        domains=["a", "b", "own"],
    )
    assert [it["check"] for it in trtmend.check(model)["blockers"]] == ["misread-function"] * 3
    feed = {"x": normal(2)}
    rtx.build(trtmend.keeps_values(model, feed).path, feed, run(model, feed))


@pytest.mark.parametrize(("outer", "inner"), [(11, 13), (13, 11)])
def test_a_function_keeps_the_meaning_of_its_own_opset(trtmend, outer, inner):
    text = "g (float[2,3,4] x) => (float[2,3,4] y) {{ {} }}"
    call = text.format("a = Softmax(x) y = own.F(a)") + function(
        "F (x) => (y)", "y = Softmax(x)", opset=inner
    )
    expected = x = normal(2, 3, 4)
    for opset in (outer, inner):
        expected = run(parse(text.format("y = Softmax(x)"), opset), {"x": expected})["y"]
    assert_equal(
        trtmend.fix(parse(call, outer, domains=["own"])).run({"x": x}), {"y": expected}, 1e-7
    )


def test_a_function_behind_the_users_plugin_stays_and_is_fixed(trtmend):
    model = parse(
        'g (float[3] x) => (float[3] y) { y = own.F <plugin_version = "1"> (x) }'
        + function("F <plugin_version> (x) => (y)", "dead = Det(x) y = Neg(x)"),
        domains=["own"],
    )
    feed, expected = {"x": normal(3)}, {"y": -normal(3)}
    fixed = trtmend.fix(model)
    assert [node.op_type for node in fixed.model.functions[0].node] == ["Neg"]
    assert_equal(fixed.run(feed), expected)
    assert trtmend.fix(model, "--target=trt10.6").ops == ["Neg"]


def test_functions_that_never_end_are_refused(trtmend):
    main = "g (float[1] x) => (float[1] y) { y = own.F0(x) }"
    recursive = parse(main + function("F0 (x) => (y)", "y = own.F0(x)"))
    assert "calls itself" in trtmend.error(recursive)
    doubling = (
        function(f"F{it} (x) => (y)", f"a = own.F{it + 1}(x) y = own.F{it + 1}(a)")
        for it in range(40)
    )
    assert "expand to more than" in trtmend.error(parse(main + "".join(doubling)))


@pytest.mark.parametrize("trips", [0, 3])
def test_a_loop_appends_after_a_cast_that_changes_nothing(trtmend, trips):
    model = parse(
        """g (float[1, 2] x, int64 trips) => (float[?, 2] y) <bool start = {1}> {
            y = Loop(trips, start, x) <body = b (int64 i, bool go, s) => (go, t) {
                same = Cast <to = 1> (s)
                number = Cast <to = 1> (i)
                piece = Add(x, number)
                t = Concat <axis = 0> (same, piece)
            }>
        }"""
    )
    fixed = trtmend.keeps_values(model, {"x": normal(1, 2), "trips": np.array(trips)})
    assert "growing-loop" in fixed.rules
