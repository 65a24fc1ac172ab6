"""Reductions, repeats and scans whose work follows from the values of an input."""

import numpy as np
import pytest

from harness import assert_equal, normal, parse, run

RTX = "--target=rtx1.7"
REDUCTIONS = ["L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"]


@pytest.mark.parametrize("name", REDUCTIONS)
def test_a_reduction_takes_its_axes_from_an_input(trtmend, name):
    model = parse(
        f"""g (float[N, 3, 4] x, int64[2] axes) => (float[?, ?, ?] y) {{
            y = Reduce{name}(x, axes) }}""",
        opset=18,
    )
    fixed = trtmend.fix(model, RTX)
    for axes in [(0, 1), (2, 0), (-1, 1)]:
        feed = {"x": np.abs(normal(2, 3, 4)), "axes": np.int64(axes)}
        assert_equal(fixed.run(feed), run(model, feed), 1e-6)


def test_axes_from_an_input_cannot_drop_axes(trtmend):
    model = parse(
        """g (float[2, 3] x, int64[1] axes) => (float[?] y) {
            y = ReduceSum <keepdims = 0> (x, axes) }"""
    )
    assert trtmend.blocker(model, RTX)["remedy"] == "Make the axes a constant."


def repeat_interleave(shape, axis, before, after, merged):
    """As the TorchScript exporter writes it."""
    result = ", ".join("?" * len(shape.split(",")))
    return parse(
        f"""g (float[{shape}] x, int64[N] counts) => (float[{result}] y) {{
            length = Shape(counts)
            ones = ConstantOfShape <value = int64[1] {{1}}> (length)
            each_count = SplitToSequence(counts, ones)
            each_slice = SplitToSequence <axis = {axis}> (x, ones)
            none = SequenceEmpty()
            list = Loop(length, start, none) <body = b (int64[1] i, bool go, s) => (go, t) {{
                count = SequenceAt(each_count, i)
                slice = SequenceAt(each_slice, i)
                spread = Unsqueeze(slice, new_axis)
                shape = Concat <axis = 0> (before, count, after)
                copies = Expand(spread, shape)
                piece = Reshape(copies, merged)
                t = SequenceInsert(s, piece)
            }}>
            y = ConcatFromSequence <axis = {axis}> (list) }}""",
        start=True,
        new_axis=np.int64([axis + 1]),
        before=np.int64(before),
        after=np.int64(after),
        merged=np.int64(merged),
    )


@pytest.mark.parametrize("counts", [[2, 0, 0, 3, 1], [0, 0], [4], [], [1] * 70])
@pytest.mark.parametrize(
    ("shape", "axis", "before", "after", "merged"),
    [("N", 0, [1], [], [-1]), ("N, 3", 0, [1], [3], [-1, 3]), ("B, N", 1, [1, 1], [], [0, -1])],
)
def test_repeat_interleave_is_a_gather(trtmend, counts, shape, axis, before, after, merged):
    fixed = trtmend.fix(repeat_interleave(shape, axis, before, after, merged), RTX)
    assert "repeat-interleave" in fixed.rules
    x = normal(*({"N": len(counts), "B": 2, "3": 3}[it] for it in shape.split(", ")))
    counts = np.int64(counts)
    assert_equal(fixed.run({"x": x, "counts": counts}), {"y": np.repeat(x, counts, axis)})


def test_a_loop_that_does_more_than_repeat_is_not_taken_for_it(trtmend):
    broadcasting = repeat_interleave("N, 1", 0, [1], [3], [-1, 3])
    assert "repeat-interleave" not in trtmend.attempt(broadcasting, RTX).rules


@pytest.mark.parametrize(("axis", "backwards"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_a_scan_of_bytes_is_a_loop(trtmend, axis, backwards):
    model = parse(
        f"""g (uint8[3] first, uint8[3, 3] x) => (uint8[3] last, uint8[3, 3] y) {{
            last, y = Scan(first, x) <num_scan_inputs = 1, scan_input_axes = [{axis}],
                scan_input_directions = [{backwards}], scan_output_axes = [{1 - axis}],
                scan_output_directions = [{backwards}],
                body = b (uint8[3] s, uint8[3] row) => (uint8[3] t, uint8[3] kept) {{
                    t = Add(s, row) kept = Identity(t) }}> }}"""
    )
    feed = {"first": np.uint8([1, 2, 250]), "x": np.uint8(np.arange(9).reshape(3, 3) * 30)}
    assert "Scan" not in trtmend.keeps_values(model, feed, RTX).ops


@pytest.mark.parametrize("shape", [(5, 3), (2, 3, 4), (2, 3, 2, 2)])
def test_batch_normalization_in_training_mode_uses_the_batch(trtmend, shape):
    model = parse(
        f"""g (float{list(shape)} x) => (float{list(shape)} y, float[3] m, float[3] v) {{
            y, m, v = BatchNormalization <training_mode = 1, momentum = 0.7, epsilon = 0.01>
                (x, scale, bias, mean, variance) }}""",
        scale=normal(3),
        bias=normal(3, seed=1),
        mean=normal(3, seed=2),
        variance=np.abs(normal(3, seed=3)),
    )
    feed = {"x": normal(*shape) + 2}
    assert_equal(trtmend.fix(model, RTX).run(feed), run(model, feed), 1e-5)
