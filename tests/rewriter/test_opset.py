"""Raising the opset keeps the meaning of every other node."""

import numpy as np
import pytest

from harness import any_shape, assert_equal, normal, parse, run

CONSTANTS = {
    "up": np.array([1, 1, 1.7, 3], np.float32),
    "down": np.array([1, 1, 0.6, 0.7], np.float32),
    "mixed": np.array([1, 1, 0.6, 1.7], np.float32),
    "empty": np.zeros(0, np.float32),
    "sizes": np.array([2, 4, 7, 3]),
    "index": np.ones((1, 1, 1, 1), np.int64),
    "update": normal(1, 1, 1, 1),
    "four": np.abs(normal(4)),
    "boxes": np.array([[0.5, 1, 4, 3.5]], np.float32),
    "image": np.array([1]),
}

# The opset, the nodes from `x` to `y`, and the rank of `y`.
OLD_NODES = [
    (7, "y = BatchNormalization <spatial = 1> (x, four, four, four, four)", 4),
    (7, 'y = Upsample <scales = [1.0, 1.0, 2.0, 1.5], mode = "linear"> (x)', 4),
    (9, "y = Upsample(x, up)", 4),
    (9, 'y = Upsample <mode = "linear"> (x, up)', 4),
    (9, "y, mask = Dropout <ratio = 0.3> (x)", 4),
    (9, "y = Slice <starts = [1, 0], ends = [2, 3]> (x)", 4),
    (9, "y, where = TopK <k = 2, axis = 2> (x)", 4),
    (9, "y = Clip <max = 0.5> (x)", 4),
    (9, "y = Clip <min = -0.5> (x)", 4),
    (9, "h = Cast <to = 10> (x) c = Clip <min = -0.5, max = 0.5> (h) y = Cast <to = 1> (c)", 4),
    (9, "y = Pad <pads = [0, 0, 1, 2, 0, 0, 0, 1], value = 1.5> (x)", 4),
    (9, 'y = Pad <pads = [0, 0, 1, 2, 0, 0, 0, 1], mode = "reflect"> (x)', 4),
    (9, "y = Scatter <axis = 1> (x, index, update)", 4),
    *[(10, f'y = Resize <mode = "{mode}"> (x, {scales})', 4)
      for mode in ("nearest", "linear") for scales in ("up", "down", "mixed")],
    (10, "y = RoiAlign <output_height = 2, output_width = 2> (x, boxes, image)", 4),
    (11, "y = Resize(x, empty, empty, sizes)", 4),
    (11, "y = Resize(x, empty, mixed)", 4),
    (11, "y = Dropout <ratio = 0.3> (x)", 4),
    *[(11, f"y = {op} {axis} (x)", 4)
      for op in ("Softmax", "LogSoftmax", "Hardmax")
      for axis in ("", "<axis = 0>", "<axis = -2>", "<axis = 3>")],
    (11, "u = Unsqueeze <axes = [0, -1]> (x) y = Squeeze <axes = [0]> (u)", 5),
    (11, "y = ReduceSum <axes = [1, -1], keepdims = 0> (x)", 2),
    (11, "y = ReduceSum(x)", 4),
    (11, "y = ReduceMean <axes = [2]> (x)", 4),
    (11, "rest, y = Split <axis = 1, split = [1, 3]> (x)", 4),
    (11, "rest, y = Split <axis = 1> (x)", 4),
    (11, """s = ReduceSum <keepdims = 0> (x) z = Sub(s, s) go = Equal(s, s)
            y = If(go) <then_branch = t () => (float[] r) { r = Softmax(x) },
                        else_branch = e () => (float[] r) { r = Add(x, z) }>""", 4),
    (16, 'g = Slice(x, index0, two, last) y = GridSample <mode = "bilinear"> (x, g)', 4),
    (17, "r = Slice(x, index0, two, last) y = DFT(r)", 4),
]  # fmt: skip


def models(opset, nodes, rank, newer):
    """The nodes alone, and beside a function whose inlining raises the opset to `newer`."""
    constants = CONSTANTS | {"index0": [0], "two": [2], "last": [-1]}
    text = f"g (float[n,4,5,6] x) => ({any_shape(rank)} y) {{{{ {{}} }}}}"
    function = f'<domain: "own", opset_import: ["": {newer}]> F (a) => (b) {{ b = Neg(a) }}'
    raising = "n = own.F(x) same = own.F(n) " + nodes.replace("(x", "(same")
    return (
        parse(text.format(nodes), opset, **constants),
        parse(text.format(raising) + function, opset, domains=["own"], **constants),
    )


@pytest.mark.parametrize("newer", [11, 16, 21])
@pytest.mark.parametrize(("opset", "nodes", "rank"), OLD_NODES)
def test_an_old_node_keeps_its_values(trtmend, opset, nodes, rank, newer):
    newer = max(newer, opset)
    alone, raised = models(opset, nodes, rank, newer)
    fixed = trtmend.attempt(raised, "--plugins=never")
    assert fixed.opset == max(newer, 14 * (b"allowzero" in fixed.path.read_bytes()))
    assert "mixed-opsets" not in [blocker["check"] for blocker in fixed.report["blockers"]]
    # Exact in float16 too, since ONNX Runtime skips some casts to it.
    feed = {"x": normal(2, 4, 5, 6).astype(np.float16).astype(np.float32)}
    assert_equal(fixed.run(feed), run(alone, feed), 1e-6)


@pytest.mark.parametrize(
    ("opset", "nodes"),
    [
        (7, "y = BatchNormalization <spatial = 0> (x, four, four, four, four)"),
        (9, "unused, y = Dropout(x)"),
        (9, "y = ImageScaler <scale = 2.0> (x)"),
        (6, "y = Add <broadcast = 1, axis = 1> (x, four)"),
    ],
)
def test_a_node_with_no_newer_form_is_a_blocker(trtmend, opset, nodes):
    blocker = trtmend.blocker(models(opset, nodes, 4, 16)[1])
    assert blocker["check"] == "mixed-opsets"
    assert "opset 16 or later" in blocker["remedy"]
