"""Values at the ends of their types: remainders, 64-bit integers, long sums, NaN, and narrowing."""

import numpy as np
import onnx
import pytest

from cases import Case
from harness import assert_equal, one_node, parse, run

RTX = "--target=rtx1.7"
RANDOM = np.random.default_rng


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize(("fmod", "reference"), [(1, np.fmod), (0, np.mod)])
def test_a_float_remainder_has_every_bit(trtmend, dtype, fmod, reference):
    rng, decades = RANDOM(0), 2 if dtype == np.float16 else 9
    x, y = rng.choice([-1, 1], (2, 4000)) * 10 ** rng.uniform(-decades, decades, (2, 4000))
    x[:1000] = dtype(y[:1000]) * rng.integers(1, 99, 1000)
    x[:6], y[:6] = [1, -3, 3, np.inf, 5, 0], [0.1, np.inf, np.inf, 2, 0, -3]
    x, y = dtype(x), dtype(y)
    with np.errstate(invalid="ignore", divide="ignore"):
        expected = reference(x, y)
    model, feed = one_node("Mod", {"fmod": fmod}, [x, y], [expected])
    fixed = trtmend.attempt(model)
    assert "Mod" not in fixed.ops
    assert_equal(fixed.run(feed), {"y0": expected})


def test_a_remainder_by_a_power_of_two_keeps_its_layer(trtmend):
    text = "g (float[2] x) => (float[2] y) { y = Mod <fmod = 1> (x, turn) }"
    assert trtmend.fix(parse(text, turn=np.float32(0.5))).ops == ["Mod"]


ENDS = [0, 1, 2, 3, 1000003, 2**32, 2**63 - 1, 2**63, 2**63 + 1, 2**63 + 2**39 + 1, 2**64 - 1]
UNSIGNED = {
    "Add": np.add,
    "Mul": np.multiply,
    "Div": np.floor_divide,
    "Mod": np.mod,
    "Max": np.maximum,
    "Min": np.minimum,
    "Less": np.less,
    "GreaterOrEqual": np.greater_equal,
    "BitwiseXor": np.bitwise_xor,
}


@pytest.mark.parametrize("op", UNSIGNED)
def test_uint64_keeps_its_highest_bit(trtmend, rtx, op):
    numbers = np.append(np.array(ENDS, np.uint64), RANDOM(0).integers(2**64, size=40, dtype="u8"))
    a, b = numbers[:, None], numbers[None, 1:]
    expected = UNSIGNED[op](a, b)
    model = parse(
        f"""g (int64[51,1] x, int64[1,50] z) => (int64[51,50] y, float[51,50] f) {{
            a = Cast <to = 13> (x) b = Cast <to = 13> (z) c = {op}(a, b)
            y = Cast <to = 7> (c) f = Cast <to = 1> (c)
        }}""",
        18,
    )
    feed, fixed = {"x": a.astype(np.int64), "z": b.astype(np.int64)}, trtmend.fix(model, RTX)
    assert_equal(fixed.run(feed), {"y": expected.astype(np.int64), "f": np.float32(expected)})
    if op in ("Mod", "Max"):
        rtx.build(fixed.path, feed, {})


def test_a_unique_whose_type_is_known_only_after_other_rules(trtmend):
    model = parse(
        """g (float16[4] x) => (float16[?] y) {
        s = SplitToSequence(x) z = ConcatFromSequence <axis = 0> (s) f = Flatten(z)
        r = Concat <axis = 1> (f, f) u = Unique <axis = 0> (r) y = Gather <axis = 1> (u, first)
    }""",
        first=0,
    )
    feed = {"x": np.float16([3, 1, 3, 2])}
    assert_equal(trtmend.fix(model).run(feed), {"y": np.float16([1, 2, 3])})


def test_a_float_becomes_a_large_uint64(trtmend):
    text = "g (float[3] x) => (int64[3] y) { u = Cast <to = 13> (x) y = Cast <to = 7> (u) }"
    x = np.float32([7.5, 2**63, 1.5e19])
    assert_equal(trtmend.fix(parse(text)).run({"x": x}), {"y": np.uint64(x).astype(np.int64)})


def test_other_arithmetic_on_uint64_is_declined(trtmend):
    model = parse(
        "g (int64[3] x) => (int64[3] y) { u = Cast<to=13>(x) s = Sign(u) y = Cast<to=7>(s) }"
    )
    assert any("on uint64" in it["cause"] for it in trtmend.attempt(model).report["blockers"])


@pytest.mark.parametrize(
    ("terms", "is_dynamic", "products"), [(258, 0, 1), (4000, 0, 2), (30001, 0, 4), (30001, 1, 4)]
)
def test_a_long_integer_sum_is_exact(trtmend, terms, is_dynamic, products):
    a, b = (RANDOM(0).integers(200, 256, it, np.uint8) for it in [(3, terms), (terms, 4)])
    expected = np.int32(a) @ np.int32(b)
    model, feed = one_node("MatMulInteger", {}, [a, b], [expected], is_dynamic)
    fixed = trtmend.fix(model)
    assert fixed.ops.count("MatMul") == products
    assert_equal(fixed.run(feed), {"y0": expected})


@pytest.mark.parametrize(("most", "products"), [(9, 1), (127, 2)])
def test_stored_weights_bound_a_convolutions_sums(trtmend, rtx, most, products):
    weights = RANDOM(0).integers(-most, -most + 5, (2, 120, 3, 3), np.int8)
    model = parse(
        "g (uint8[1,120,3,3] x) => (int32[1,2,1,1] y) { y = ConvInteger(x, w) }", w=weights
    )
    feed = {"x": RANDOM(1).integers(250, 256, (1, 120, 3, 3), np.uint8)}
    expected = {"y": (np.int32(weights) * feed["x"]).sum((1, 2, 3), np.int32).reshape(1, 2, 1, 1)}
    fixed = trtmend.fix(model, RTX)
    assert fixed.ops.count("Conv") == products
    assert_equal(fixed.run(feed), expected)
    rtx.build(fixed.path, feed, expected)


def test_an_int64_matmul_keeps_its_low_bits(trtmend):
    a, b = RANDOM(0).integers(-(2**30), 2**30, (2, 4, 4))
    model, feed = one_node("MatMul", {}, [a, b], [a @ b])
    assert_equal(trtmend.fix(model).run(feed), {"y0": a @ b})


@pytest.mark.parametrize(
    ("inputs", "body", "blocks"),
    [
        ("int64[4] t", "a = Cast <to = 11> (t) b = Mul(a, c) f = Gather(b, i) d = Sub(b, f)", True),
        ("double[4] t", "d = Sub(t, epoch)", True),
        ("double[4] t", "d = Mod <fmod = 1> (t, c)", True),
        ("double[4] t, double[4] u", "d = Mod <fmod = 1> (t, u)", False),
        ("double[4] t", "d = own.Elapsed(t)", True),
        ("double[4] t", "a = Sub(t, c) d = Mul(a, a)", False),
        ("float[4] t", "a = Cast <to = 11> (t) b = Mul(a, c) d = Sub(b, a)", False),
        (
            "int64[4] t",
            "f = Gather(t, i) s = Sub(t, f) a = Cast <to = 11> (s) d = Mul(a, c)",
            False,
        ),
    ],
)
def test_float64_blocks_only_where_its_digits_are_needed(trtmend, inputs, body, blocks):
    text = f"""g ({inputs}) => (float[4] y) {{ {body} y = Cast <to = 1> (d) }}
        <domain: "own", opset_import: ["": 17]>
        Elapsed (a) => (b) {{ m = ReduceMin(a) b = Sub(a, m) }}
    """
    model = parse(text, domains=["own"], c=0.001, epoch=1.7e9, i=0)
    for report in (trtmend.check(model), trtmend.attempt(model).report):
        lasting = [it["check"] for it in report["blockers"] if not it["fixable"]]
        assert lasting == ["lost-digits"] * blocks


@pytest.mark.parametrize(
    ("body", "number", "blocks"),
    [
        ("y = Mul(x, c)", 2654435761, True),
        ("u = Unsqueeze(c, zero) y = Mod(x, u)", 2**32, True),
        ("m = Less(x, zero) y = Where(m, c, x)", 2**40, True),
        ("y = Mul(x, c)", 2**31 - 1, False),
        ("y = Min(x, c)", 2**40, False),
        ("u = Unsqueeze(c, zero) y = Slice(x, zero, u)", 10**10, False),
        ("m = Less(x, zero) w = Where(m, c, x) y = ReduceMin(w)", 2**63 - 1, False),
    ],
)
def test_an_int64_constant_that_an_old_target_would_clamp(trtmend, body, number, blocks):
    model = parse(f"g (int64[4] x) => (int64[?] y) {{ {body} }}", c=number, zero=[0])
    found = trtmend.attempt(model, "--target=trt8.6").report["blockers"]
    assert [it["check"] for it in found] == ["clamped-integer"] * blocks
    assert trtmend.check(model, "--target=trt10.0")["builds"]


@pytest.mark.parametrize(
    ("boxes", "most", "keeps_layer"), [(2500, 0, 1), (2501, 0, 0), ("n", 0, 0), ("n", 900, 1)]
)
def test_suppression_among_more_candidates_than_the_layer_takes(trtmend, boxes, most, keeps_layer):
    model = parse(
        f"g (float[1,{boxes},4] b, float[1,2,{boxes}] s) => (int64[?,3] y) {{"
        "y = NonMaxSuppression(b, s, most, overlap) }",
        most=[5],
        overlap=np.float32([0.3]),
    )
    count = 40 if boxes == "n" else boxes
    feed = {"b": RANDOM(0).random((1, count, 4), "f"), "s": RANDOM(1).random((1, 2, count), "f")}
    bounds = [f"--max-shapes=b:1x{most}x4,s:1x2x{most}"] * bool(most)
    assert trtmend.keeps_values(model, feed, *bounds).ops.count("NonMaxSuppression") == keeps_layer


@pytest.mark.parametrize(
    "name", ["sorted_ball_query_with_nan", "ball_in_place_static", "ball_where_dynamic"]
)
def test_a_sorted_ball_query_on_missing_depth(trtmend, name):
    case, rng = Case(name), RANDOM(0)
    odd = [np.nan, np.inf, -np.inf]
    feed = {
        key: np.float32(np.where(rng.random(it.shape) < 0.15, rng.choice(odd, it.shape), it))
        for key, it in case.feed.items()
    }
    fixed = trtmend.fix(case.model)
    assert "BallQuery" in fixed.ops
    assert_equal(fixed.run(feed), run(case.model, feed))


@pytest.mark.parametrize(("start", "is_recognized"), [(1e10, 1), (1e11, 0), (1e20, 1), (np.inf, 1)])
@pytest.mark.parametrize("unit", [1e-9, 1, 1e3])
def test_unrolled_sampling_in_any_unit_and_with_nan(trtmend, start, is_recognized, unit):
    case = Case("unrolled_sampling_in_millimetres")
    model, points = onnx.load(case.model), case.feed["p"] * np.float32(unit)
    [gaps] = [it for it in model.graph.initializer if it.name == "gap0"]
    gaps.CopyFrom(onnx.numpy_helper.from_array(np.full((1, 64), start, np.float32), "gap0"))
    points[0, 5::7, 2] = np.nan
    fixed = trtmend.keeps_values(model, {"p": points})
    assert fixed.ops.count("FurthestPointSample") == is_recognized


def test_an_int8_fill_builds(trtmend, rtx):
    model = parse(
        """g (int8[n] x) => (int8[n] y) {
            shape = Shape(x) ones = ConstantOfShape <value = int8[1] {1}> (shape) y = Add(x, ones)
        }"""
    )
    feed = {"x": np.int8([-128, 5, 127])}
    rtx.build(trtmend.keeps_values(model, feed, "--target=rtx1.7").path, feed, {"y": feed["x"]})
