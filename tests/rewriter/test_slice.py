import itertools

import numpy as np
import pytest

from harness import any_shape, declare, normal, parse

MOST, LEAST = 2**63 - 1, -(2**63)
BOUNDS = [LEAST, -MOST, -(2**31), -9, -6, -5, -2, -1, 0, 1, 4, 5, 9, 2**31 - 1, MOST]


def slice_of(x, starts, ends, axes, steps, dynamic=False):
    text = f"""g ({declare(x, dynamic)} x) => ({any_shape(x.ndim)} y) {{
        y = Slice(x, starts, ends, axes, steps)
    }}"""
    return parse(text, starts=starts, ends=ends, axes=axes, steps=steps)


def bounds_of(fixed):
    return [fixed.constant(name).tolist() for name in fixed.node("Slice").input[1:]]


@pytest.mark.parametrize("target", ["trt7.0", "trt10.7"])
@pytest.mark.parametrize("length", ["0", "1", "5", "n"])
@pytest.mark.parametrize("step", [1, 2, 7, MOST, -1, -2, -7, -MOST])
def test_every_pair_of_bounds(trtmend, step, length, target):
    pairs = list(itertools.product(range(len(BOUNDS)), repeat=2))
    outputs = ", ".join(f"float[2,?] y{a}_{b}" for a, b in pairs)
    nodes = "\n".join(f"y{a}_{b} = Slice(x, b{a}, b{b}, axes, steps)" for a, b in pairs)
    bounds = {f"b{position}": [bound] for position, bound in enumerate(BOUNDS)}
    model = parse(
        f"g (float[2,{length}] x) => ({outputs}) {{ {nodes} }}",
        11,
        axes=[-1],
        steps=[step],
        **bounds,
    )
    feeds = [{"x": normal(2, it)} for it in ([1, 5, 6] if length == "n" else [int(length)])]
    trtmend.keeps_values(model, feeds, "--target", target)


@pytest.mark.parametrize(
    ("given", "dynamic", "plain"),
    [
        (([1], [MOST], [-1], [1]), False, [[1], [5], [1], [1]]),
        (([-99, -2], [99, 99], [0, 1], [1, 1]), False, [[3], [5], [1], [1]]),
        (([MOST], [LEAST], [1], [-2]), False, [[4], [-6], [1], [-2]]),
        (([9], [MOST], [1], [1]), False, [[0], [0], [1], [1]]),
        (([1], [MOST], [-1], [2]), True, [[1], [2**31 - 1], [1], [2]]),
        (([MOST], [LEAST], [1], [-1]), True, [[2**31 - 1], [-(2**31)], [1], [-1]]),
    ],
)
def test_the_plain_spelling(trtmend, rtx, given, dynamic, plain):
    feed = {"x": normal(3, 5)}
    fixed = trtmend.keeps_values(slice_of(feed["x"], *given, dynamic), feed)
    assert bounds_of(fixed) == plain
    rtx.build(fixed.path, feed, fixed.run(feed))


@pytest.mark.parametrize("length", [5, 5000])
def test_a_flip_for_the_oldest_targets_is_a_gather(trtmend, length):
    x = normal(2, length)
    fixed = trtmend.keeps_values(slice_of(x, [-1], [LEAST], [1], [-1]), {"x": x}, "--target=trt7.1")
    assert fixed.ops[-1] == "Gather"
    assert fixed.path.stat().st_size < 1000


def test_attributes_before_opset_10(trtmend):
    node = f"Slice <starts = [-2], ends = [{MOST}], axes = [1]> (x)"
    fixed = trtmend.keeps_values(
        parse(f"g (float[3,5] x) => (float[3,2] y) {{ y = {node} }}", 9), {"x": normal(3, 5)}
    )
    assert [it.ints for it in fixed.node("Slice").attribute] == [[3], [5], [1]]
    assert fixed.opset == 9


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_computed_axes_beside_run_time_bounds(trtmend, index_type):
    feed = {"x": normal(3, 5), "end": np.array([4], index_type)}
    text = f"""g (float[3,5] x, {declare(feed["end"])} end) => (float[3,?] y) {{
        axes = Neg(one)
        y = Slice(x, one, end, axes)
    }}"""
    model = parse(text, 13, one=np.array([1], index_type))
    assert trtmend.check(model, "--target=trt8.6")["blockers"]
    fixed = trtmend.keeps_values(model, feed, "--target=trt8.6")
    assert fixed.constant(fixed.node("Slice").input[3]).tolist() == [1]


def test_run_time_axes_block_only_the_targets_that_need_them_stored(trtmend):
    text = "g (float[3,5] x, int64[1] axes) => (float[?,?] y) { y = Slice(x, one, two, axes) }"
    model = parse(text, one=[1], two=[2])
    assert "axes" in trtmend.blocker(model, "--target=trt10.2")["cause"]
    assert trtmend.check(model, "--target=trt10.3")["builds"]
