"""Nodes, most of them malformed, that made the rules hang, panic or exhaust memory."""

import numpy as np
import onnx
import pytest

from cases import Case
from harness import parse

BRANCH = "b () => (float[5] r) { r = Neg(x) }"
BODY = "b (int64 i, bool c, float[5] v) => (bool d, float[5] r) { d = Identity(c) r = Neg(v) }"


@pytest.mark.parametrize(
    ("inputs", "node"),
    [
        ("int64[2,2147483648] i, float[2] u", 'ScatterND <reduction = "min"> (x, i, u)'),
        ("int64[2,1099511627776] i", "GatherND(x, i)"),
        (
            f"float[1,1,{2**63 - 1},1] v, float[1,1,0,2] w, float[1,8,3,3] o",
            "DeformConv <dilations = [5, 5]> (v, w, o)",
        ),
        ("uint16 c", f"If(c) <then_branch = {BRANCH}, else_branch = {BRANCH}>"),
        ("uint16 n", f"Loop(n, , x) <body = {BODY}>"),
    ],
)
@pytest.mark.parametrize("target", ["trt7.2", "rtx1.7"])
def test_a_malformed_node_is_left_and_named(trtmend, inputs, node, target):
    model = parse(f"g (float[5] x, {inputs}) => (float[?] y) {{ y = {node} }}", 19, 9)
    op = model.graph.node[0].op_type
    fixed = trtmend.attempt(model, "--target", target)
    assert op in fixed.ops
    assert target == "rtx1.7" or op in [it["op"] for it in fixed.report["blockers"]]


def test_a_constant_with_inputs_stays_in_its_loop(trtmend):
    model = parse("""g (int64 n, bool go, float[1] x) => (float[1] y, float[?,1] all) {
        y, all = Loop(n, go, x) <body = b (int64 i, bool c, float[1] v) => (bool d, float[1] r, s) {
            t = Exp(v)
            k = Constant(t)
            d = Less(i, n)
            r = Add(v, k)
            s = Identity(r)
        }>
    }""")
    assert "Loop" in trtmend.attempt(model, "--target=trt10.7").ops


def test_no_standard_node_is_rewritten_at_an_unknown_opset(trtmend):
    model = parse("g (float[2,8] x) => (float[?,8] y) { y = Unique <axis = 0> (x) }", 4096)
    fixed = trtmend.attempt(model, "--plugins=never")
    assert (fixed.ops, fixed.report["builds"]) == (["Unique"], False)


def test_a_plugin_node_is_written_once_at_an_unknown_opset(trtmend):
    signature = "g (int32[5,2] x, bool[5] m) => (int32[5,2] y, int32[5] k)"
    node = "y, k = trtmend.FixedShapeUnique(x, m)"
    fixed = trtmend.attempt(parse(f"{signature} {{ {node} }}", 4096, domains=["trtmend"]))
    assert fixed.ops.count("FixedShapeUnique") == 1


def test_narrow_integers_pass_through_too_many_axes(trtmend):
    model = parse(
        """g (uint8[2,3,8,8] x) => (uint8[16,24] y) {
            high = Reshape(x, nine)
            moved = Transpose <perm = [0, 3, 6, 4, 7, 2, 1, 5, 8]> (high)
            y = Reshape(moved, two)
        }""",
        nine=[1, 2, 3, 2, 2, 2, 2, 2, 2],
        two=[16, 24],
    )
    trtmend.keeps_values(model, {"x": np.arange(384).astype(np.uint8).reshape(2, 3, 8, 8)})


def test_a_shape_with_too_many_axes_is_left_and_named(trtmend):
    text = "g (int64[512] x) => (int64[?] y) { high = Reshape(x, nine) y = Reshape(x, high) }"
    blockers = trtmend.attempt(parse(text, nine=[2] * 9)).report["blockers"]
    assert "y" in [it["node"] for it in blockers]


def test_unique_rows_that_are_assigned_into_a_scalar_stay_a_scatter(trtmend):
    model = onnx.load(Case("unique_voxel_grid_flat_torch28").model)
    scatter = next(node for node in model.graph.node if node.op_type == "ScatterND")
    scatter.input[0] = "scalar"
    model.graph.input.append(onnx.helper.make_tensor_value_info("scalar", 7, []))
    assert "ScatterND" in trtmend.attempt(model).ops


@pytest.mark.parametrize("shape", ["2,2", "1,2,5"])
@pytest.mark.parametrize("target", ["trt10.7", "rtx1.7"])
def test_a_wrong_rank_is_refused_beside_an_unknown_one(trtmend, shape, target):
    text = f"g (float[{shape}] x, float[] grid) => (float[] y) {{ y = GridSample(x, grid) }}"
    fixed = trtmend.attempt(parse(text, 22, 10), "--target", target)
    assert fixed.ops == ["GridSample"]
    assert any("ranks do not fit input (B, C" in it["cause"] for it in fixed.report["blockers"])
