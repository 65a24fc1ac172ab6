"""`--precision`, judged with rounding after every narrow node."""

import shlex

import numpy as np
import onnx
import pytest
from onnx import TensorProto

from cases import Case
from harness import normal, parse, run, walk
from rounding import error_of, run_rounding, unseen
from run_model import on_kernels

HALF = "--precision=fp16"
WEIGHTS = {"w": normal(8, 8, seed=1) / 3, "v": normal(8, 8, seed=2) / 3}
X = {"x": normal(6, 8)}


def narrow_values(model):
    typed = onnx.shape_inference.infer_shapes(model).graph
    graphs = [typed, *(it.g for node in walk(typed.node) for it in node.attribute)]
    declared = (it for graph in graphs for it in graph.value_info)
    return {it.name for it in declared if it.type.tensor_type.elem_type == TensorProto.FLOAT16}


def narrow_nodes(fixed):
    """By the names of their results in the model as it came."""
    narrow, nodes = narrow_values(fixed.model), walk(fixed.model.graph.node)
    return {it.name for it in nodes if it.op_type != "Cast" and it.output[0] in narrow}


def between_products(text, **constants):
    body = f"a = MatMul (x, w)\n{text}\ny = MatMul (z, v)"
    return parse(f"g (float[6,8] x) => (float[6,8] y) {{ {body} }}", **WEIGHTS, **constants)


def measuring(trtmend, feed):
    np.savez(trtmend.folder / "inputs.npz", **feed)
    return "--inputs=inputs.npz"


@pytest.mark.parametrize(
    "name",
    [
        "net_pointnet2_custom_torch28",
        "net_pointnet2_plain_torch28",
        "net_pwc_custom_torch28",
        "net_pillars_custom_torch28",
    ],
)
def test_networks_keep_their_answers(trtmend, rtx, name):
    case = Case(name)
    wide, other = trtmend.fix(case.model, "--target=rtx1.7"), unseen(case.feed)
    fixed = trtmend.attempt(case.model, "--target=rtx1.7", HALF, measuring(trtmend, case.feed))
    report, expected = fixed.report["precision"], wide.run(other)
    assert report["narrow_share"] > 0.9 and fixed.report["warnings"] == []
    assert (fixed.model.graph.input, fixed.model.graph.output) == (
        wide.model.graph.input,
        wide.model.graph.output,
    )
    assert report["error"] == pytest.approx(
        error_of(run_rounding(fixed.model, case.feed), case.expected), 0.5
    )
    assert 0 < error_of(run_rounding(fixed.model, other), expected) < 0.02
    rtx.build(fixed.path, case.feed, case.expected)

    plugged = trtmend.fix(case.model, "--target=trt11.0", HALF)
    assert error_of(on_kernels(plugged.path, other), expected) < 0.02


@pytest.mark.parametrize(
    ("text", "constants", "narrow"),
    [
        ("r = Relu (a) z = Add (r, c)", {"c": normal(8)}, "r z"),
        ("r = Abs (a) e = Add (r, c) z = Div (a, e)", {"c": np.float32(1e-8)}, ""),
        ("r = Mul (a, c) s = Add (r, a) t = Softmax (s) z = Tanh (t)", {"c": np.float32(1e6)}, ""),
        ("r = Tanh (a) s = Floor (r) z = Add (s, a)", {}, ""),
        ("r = Tanh (a) z = Sub (r, x)", {}, "r"),
        ("r = Mul (a, a) z = Relu (r)", {}, ""),
        (
            "r = Relu (a) j = Concat <axis = 0> (r, x) z = Gather (j, c)",
            {"c": np.arange(6) * 2},
            "r j z",
        ),
    ],
)
def test_what_stays_wide(trtmend, text, constants, narrow):
    model = between_products(text, **constants)
    fixed = trtmend.fix(model, HALF)
    assert narrow_nodes(fixed) == {"a", "y", *narrow.split()}
    assert np.isfinite(run_rounding(fixed.model, X)["y"]).all()


def test_a_run_of_layers_has_two_casts(trtmend):
    assert trtmend.fix(between_products("z = Relu (a)"), HALF).ops.count("Cast") == 2


def test_a_long_sum_stays_wide(trtmend):
    model = between_products(
        "t = Tile (a, n) s = ReduceSum (t, last) z = Add (a, s)", n=[1, 100], last=[1]
    )
    assert narrow_nodes(trtmend.fix(model, HALF)) == {"a", "t", "y"}


def test_a_projection_of_points_stays_wide(trtmend):
    model = parse(
        """g (float[1,3,4,4] image, float[1,2,2,3] points) => (float[1,3,2,2] y) {
            grid = MatMul (points, camera)
            features = Conv (image, w)
            y = GridSample (features, grid)
        }""",
        camera=normal(3, 2),
        w=normal(3, 3, 1, 1),
    )
    assert narrow_nodes(trtmend.fix(model, HALF)) == {"features"}


def test_products_in_a_loop_are_narrowed(trtmend, rtx):
    model = between_products(
        """z = Loop (trips, "", a) <
        body = b (int64 i, bool c, float[6,8] s) => (bool d, float[6,8] n) {
            d = Identity (c)
            inner = MatMul (s, w)
            t = Tanh (inner)
            n = Add (t, a)
        }>""",
        trips=np.int64(3),
    )
    fixed = trtmend.fix(model, HALF, "--target=rtx1.7")
    assert narrow_nodes(fixed) >= {"a", "z/MatMul", "z/Tanh", "z/Add", "y"}
    assert 0 < error_of(run_rounding(fixed.model, X), run(model, X)) < 0.005
    rtx.build(fixed.path, X, run(model, X))


def test_a_quantized_layer_is_left_as_it_is(trtmend):
    model = between_products(
        "q = QuantizeLinear (a, s, zero) z = DequantizeLinear (q, s, zero)",
        s=np.float32(0.1),
        zero=np.int8(0),
    )
    fixed = trtmend.fix(model, HALF)
    assert narrow_nodes(fixed) == {"a"}
    assert [*fixed.model.graph.node][-3:] == [*model.graph.node][-3:]


def test_bfloat16(trtmend, rtx):
    case = Case("net_pillars_custom_torch28")
    fixed = trtmend.attempt(
        case.model, "--precision=bf16", "--target=rtx1.7", measuring(trtmend, case.feed)
    )
    onnx.checker.check_model(fixed.model, full_check=True)
    assert fixed.report["precision"]["narrow_share"] > 0.5
    assert 1e-3 < error_of(run_rounding(fixed.model, case.feed), case.expected) <= 0.01
    rtx.build(fixed.path, case.feed, case.expected)


def why_wide(fixed, node):
    [why] = [it["why"] for it in fixed.report["precision"]["wide"] if node in it["nodes"]]
    return why


def test_inputs_show_what_overflows(trtmend):
    model, feed = between_products("z = Tanh (a)"), {"x": X["x"] * 1e5}
    assert not np.isfinite(run_rounding(trtmend.fix(model, HALF).model, feed)["y"]).all()
    fixed = trtmend.attempt(model, HALF, measuring(trtmend, feed))
    assert narrow_nodes(fixed) == {"y"} and "range" in why_wide(fixed, "a")


def test_only_the_product_that_loses_the_answer_is_widened(trtmend):
    offset = np.full(8, 3000, np.float32)
    model = between_products(
        "p = Gemm (a, w, offset) s = Sub (p, offset) z = MatMul (s, w)", offset=offset
    )
    fixed = trtmend.attempt(model, HALF, measuring(trtmend, X), "--tolerance=0.5%")
    assert narrow_nodes(fixed) == {"a", "z", "y"} and "tolerance" in why_wide(fixed, "p")
    assert error_of(run_rounding(fixed.model, X), run(model, X)) <= 0.005


def test_a_near_tie_is_no_error(trtmend):
    model = parse(
        """g (float[999,8] x) => (float[999,1,8] y) {
            scores = MatMul (x, w)
            best, order = TopK <axis = 0> (scores, k)
            first = Slice (order, zero, one, one)
            rows = Gather (x, first)
            y = MatMul (rows, v)
        }""",
        **WEIGHTS,
        k=[999],
        zero=[0],
        one=[1],
    )
    report = trtmend.attempt(model, HALF, measuring(trtmend, {"x": normal(999, 8)})).report
    assert report["precision"]["narrow_share"] == 1 and 0 < report["precision"]["error"] < 0.002


@pytest.mark.parametrize(
    ("name", "narrow"), [("a", {"y"}), ("relu", {"a", "y"}), ("y*", {"a", "z"})]
)
def test_a_user_can_keep_more(trtmend, name, narrow):
    fixed = trtmend.attempt(between_products("z = Relu (a)"), HALF, "--keep-float32", name)
    assert narrow_nodes(fixed) == narrow


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([HALF, "--keep-float32=Rleu"], "no such node"),
        ([HALF, "--inputs=missing.npz"], "cannot read missing.npz"),
        ([HALF, "--inputs=inputs.npz"], "lacks x, and has other"),
        (["--inputs=inputs.npz"], "without --precision"),
        (["--precision=bf16", "--target=trt8.6"], "trt10.0"),
    ],
)
def test_bad_options(trtmend, flags, cause):
    measuring(trtmend, {"other": X["x"]})
    assert cause in trtmend.error(between_products("z = Relu (a)"), *flags)


@pytest.mark.parametrize(
    ("target", "flags"),
    [
        (
            "trt8.6",
            ["--fp16", "--precisionConstraints=obey", "--layerPrecisions=*:fp32,a:fp16,y:fp16"],
        ),
        ("trt10.3", ["--stronglyTyped"]),
        ("trt11.0", []),
    ],
)
def test_the_build_line_holds_the_files_types(trtmend, target, flags):
    report = trtmend.attempt(between_products("z = Relu (a)"), HALF, "--target", target).report
    assert shlex.split(report["next_command"])[3:] == flags


def test_plugins_are_told_which_inputs_are_coordinates(trtmend):
    fixed = trtmend.fix(Case("net_pointnet2_custom_torch28").model)
    nodes = [it for it in fixed.model.graph.node if it.domain]
    bits = {
        (it.op_type, sum(own.i for own in it.attribute if own.name == "float32_inputs"))
        for it in nodes
    }
    assert {("FurthestPointSample", 1), ("BallGroup", 3), ("NearestInterpolate", 3)} < bits
    assert {("GroupPoints", 1), ("GroupPoints", 0)} < bits


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "h = Cast <to = 10> (x) p = Cast <to = 1> (h) y, i = trtmend.ThreeNN (p, x)",
            "coordinates",
        ),
        (
            "h = Cast <to = 10> (x) e = Add (h, zero) r = Reciprocal (e) y = Cast <to = 1> (r)",
            "epsilon",
        ),
        ("h = Cast <to = 10> (x) i = Cast <to = 7> (h) y = Cast <to = 1> (i)", "whole numbers"),
    ],
)
def test_check_warns_of_what_another_converter_broke(trtmend, text, cause):
    model = parse(
        f"g (float[1,9,3] x) => (float[1,9,3] y) {{ {text} }}",
        domains=["trtmend"],
        zero=np.float16(1e-8),
    )
    [warning] = trtmend.check(model)["warnings"]
    assert warning["check"] == "half-precision" and cause in warning["cause"]
