"""Nodes that no runtime takes, and that used to hang the rules, overflow or exhaust memory."""

import pytest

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
