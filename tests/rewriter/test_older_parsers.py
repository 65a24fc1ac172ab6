"""What TensorRT 8 to 10 refuses, although TensorRT-RTX builds it.

Those parsers cannot run here, so a test shows that the construct is gone and the values kept.
test_restrictions.py has each restriction's smallest model.
"""

import numpy as np
import onnx
import onnx.inliner
import pytest

from cases import Case
from harness import assert_equal, normal, one_node, parse, run, walk
from operators import EXAMPLES, voxelize
from rtx import RejectedError

JETPACK = "--target=trt10.3"
SIZE_INPUTS = {"Expand": [1], "Range": [0, 1, 2], "Reshape": [1], "Slice": [1, 2], "Tile": [1]}


def attributes(node):
    return {it.name: onnx.helper.get_attribute_value(it) for it in node.attribute}


def sources_of_sizes(model):
    """The operators whose values, and not only their shapes, decide a size."""
    nodes = list(walk(model.graph.node))
    producers = {name: node for node in nodes for name in node.output}
    pending = [node.input[it] for node in nodes for it in SIZE_INPUTS.get(node.op_type, [])]
    found = set()
    while pending:
        node = producers.pop(pending.pop(), None)
        if node and node.op_type != "Shape":
            found.add(node.op_type)
            pending += node.input
    return found


def assert_even_branches(fixed, feed):
    """Runs each If both ways."""
    for position in [at for at, it in enumerate(fixed.model.graph.node) if it.op_type == "If"]:
        shapes = []
        for holds in (True, False):
            model = onnx.load(fixed.path)
            graph, node = model.graph, model.graph.node[position]
            graph.initializer.append(onnx.numpy_helper.from_array(np.array(holds), "forced"))
            node.input[0] = "forced"
            del graph.node[position + 1 :], graph.output[:]
            graph.output.extend(onnx.ValueInfoProto(name=it) for it in node.output)
            shapes.append([it.shape for it in run(model, feed).values()])
        assert shapes[0] == shapes[1]


def assert_gone(fixed):
    assert not {"OneHot", "ScatterND", "ScatterElements"} & sources_of_sizes(fixed.model)
    assert "Pow" not in fixed.ops
    for node in walk(fixed.model.graph.node):
        assert node.op_type != "ScatterND" or "reduction" not in attributes(node)
        assert node.op_type != "Squeeze" or len(node.input) == 2


@pytest.mark.parametrize("target", ["trt8.6", "trt10.3", "trt10.7"])
@pytest.mark.parametrize(
    "name",
    [
        "if_lengths_by_value",
        "int_square_legacy",
        "onehot_feeds_tile_repeats",
        "scatternd_feeds_slice_end",
        "slice_assign_dynamo",
        "squeeze_legacy",
    ],
)
def test_an_export_is_repaired(trtmend, rtx, name, target):
    case, flags = Case(name), ["--target", target]
    assert trtmend.check(case.model, *flags)["blockers"]
    fixed = trtmend.fix(case.model, *flags, *case.bounds)
    case.assert_right(fixed.run(case.feed))
    if target == "trt10.3":
        rtx.build(fixed.path, case.feed, case.expected, case.profile)
    assert_gone(fixed)
    assert_even_branches(fixed, case.feed)


@pytest.mark.parametrize("case", EXAMPLES, ids=str)
def test_a_fallback_function_suits_the_default_target(trtmend, case):
    model, _ = one_node(f"trtmend::{case.op}", case.attributes, case.inputs, case.expected, True)
    inlined = onnx.inliner.inline_local_functions(trtmend.fix(model).model)
    assert trtmend.check(inlined)["blockers"] == []


def uneven_if(condition, result):
    return parse(
        f"""g (float[N, 5] x) => (float[?, ?] y)
        <float zero = {{0}}, int64 ten = {{10}}, int64[1] one = {{1}}, int64[1] three = {{3}}> {{
            {condition}
            part = If(holds) <
                then_branch = t () => (a) {{ a = Slice(x, one, three, one) }},
                else_branch = e () => (b) {{ b = Relu(x) }}>
            y = {result}
        }}"""
    )


BY_VALUE = "total = ReduceSum <keepdims = 0> (x) holds = Greater(total, zero)"
BY_SHAPE = "size = Size(x) holds = Greater(size, ten)"
BOTH_BRANCHES = [{"x": sign * abs(normal(rows, 5))} for sign, rows in [(1, 3), (-1, 2), (1, 0)]]


@pytest.mark.parametrize(
    ("condition", "result", "rule", "selects"),
    [
        (BY_VALUE, "Neg(part)", "padded-branches", True),
        (BY_SHAPE, "Neg(part)", "padded-branches", False),
        (BY_VALUE, "ReduceSum(part, one)", "branch-lengths", False),
    ],
)
def test_branches_get_one_length(trtmend, condition, result, rule, selects):
    model = uneven_if(condition, result)
    fixed = trtmend.keeps_values(model, BOTH_BRANCHES, JETPACK)
    assert rule in fixed.rules
    assert ("NonZero" in fixed.ops) == selects
    assert_even_branches(fixed, BOTH_BRANCHES[0])
    assert trtmend.check(model, "--target=trt10.11")["blockers"] == []


@pytest.mark.parametrize(
    "sizes",
    [
        "counts = ScatterND(ones, last, rows)",
        "counts = ScatterElements(ones, at, rows)",
        "v = Concat <axis = 0> (at, rows) hot = OneHot(at, two, v) counts = Reshape(hot, flat)",
    ],
)
def test_a_size_is_picked_and_not_placed(trtmend, sizes):
    model = parse(
        f"""g (float[N] x, float[2, 3] tile) => (float[?, ?] y)
        <int64[2] ones = {{1, 1}}, int64[1, 1] last = {{-1}}, int64[1] at = {{1}},
         int64[1] flat = {{-1}}, int64 two = {{2}}> {{
            rows = Shape(x)
            {sizes}
            more = Add(counts, ones)
            y = Tile(tile, more)
        }}"""
    )
    feeds = [{"x": normal(length), "tile": normal(2, 3)} for length in (0, 3)]
    fixed = trtmend.keeps_values(model, feeds, JETPACK)
    assert "NonZero" not in fixed.ops
    assert_gone(fixed)


@pytest.mark.parametrize("bounds", ["zero, size", "size, far"])
def test_a_size_that_is_placed_at_run_time_is_counted(trtmend, bounds):
    model = parse(
        f"""g (float[70000] x, int64[1, 1] at, int64[1] value) => (float[?] y)
        <int64[2] zeros = {{0, 0}}, int64[1] zero = {{0}}, int64[1] far = {{99999}}> {{
            placed = ScatterND(zeros, at, value)
            size = ReduceSum(placed)
            y = Slice(x, {bounds})
        }}"""
    )
    values = [0, 5, -1, 65535, 65536, 69999, -65536, -65537, 2**40, -(2**40)]
    feeds = [{"x": normal(70000), "at": np.int64([[1]]), "value": np.int64([it])} for it in values]
    assert_gone(trtmend.keeps_values(model, feeds, JETPACK))


def test_our_own_size_from_data_goes_through_no_scatter(trtmend):
    model = parse(
        """g (float[8] x, float[1] length) => (float[?] y) <int64[1] zero = {0}> {
            end = Cast <to = 7> (length)
            y = Slice(x, zero, end)
        }"""
    )
    feeds = [{"x": normal(8), "length": np.float32([it])} for it in (0, 3.5, -2, 99)]
    assert_gone(trtmend.keeps_values(model, feeds, JETPACK))


@pytest.mark.parametrize("target", ["trt10.3", "trt11.0"])
def test_voxelization_takes_no_size_from_its_plugin(trtmend, target):
    call = voxelize.workload(100)
    outputs = voxelize.reference(*call.inputs, np.ones(100, bool), **call.attributes)[:3]
    model, _ = one_node("mmcv::Voxelization", call.attributes, call.inputs, outputs)
    fixed = trtmend.attempt(model, "--target", target)
    assert "Voxelize" in fixed.ops
    assert "Voxelize" not in sources_of_sizes(fixed.model)


@pytest.mark.parametrize("element", ["int32", "int64"])
def test_powers_of_integers_keep_every_digit(trtmend, element):
    model = parse(f"g ({element}[N] x, int64[N] n) => ({element}[N] y) {{ y = Pow(x, n) }}")
    pairs = [(0, 0), (0, 99), (-1, 101), (-1, 100), (-3, 19), (2, 30), (7, 1)]
    pairs += [(3, 39), (-2, 63)] * (element == "int64")
    expected = [base**exponent for base, exponent in pairs] + [0, -1, 1]
    bases, exponents = zip(*pairs, (2, -1), (-1, -3), (1, -2), strict=True)
    fixed = trtmend.fix(model, JETPACK)
    outputs = fixed.run({"x": np.array(bases, element), "n": np.int64(exponents)})
    assert_equal(outputs, {"y": np.array(expected, element)})
    assert_gone(fixed)


def test_an_integer_to_a_fraction_is_refused(trtmend):
    model = parse("g (int64[2] x) => (int64[2] y) <float half = {0.5}> { y = Pow(x, half) }")
    assert "fraction" in trtmend.blocker(model)["cause"]


SQUEEZED = """g (float[N, 1, 3] x) => (float[?, ?] y) {
    squeezed = Squeeze(x)
    y = Neg(squeezed)
}"""


def test_a_squeeze_whose_rank_may_change_is_refused(trtmend):
    for flags in [[], ["--min-shapes=x:1x1x3", "--max-shapes=x:8x1x3"]]:
        assert "--min-shapes" in trtmend.blocker(parse(SQUEEZED), *flags)["remedy"]


@pytest.mark.parametrize(("least", "most", "axes"), [(2, 8, [1]), (1, 1, [0, 1])])
def test_the_shapes_settle_a_squeeze(trtmend, least, most, axes):
    model = parse(SQUEEZED.replace("?, ?", ", ".join("?" * (3 - len(axes)))))
    flags = [f"--min-shapes=x:{least}x1x3", f"--max-shapes=x:{most}x1x3"]
    fixed = trtmend.keeps_values(model, {"x": normal(most, 1, 3)}, *flags)
    assert list(fixed.constant(fixed.node("Squeeze").input[1])) == axes


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect"])
@pytest.mark.parametrize("pads", [[0, -1, 0, -2], [1, -1, -1, 2], [-2, 0, 0, 0]])
def test_negative_pads_crop(trtmend, mode, pads):
    text = f'g (float[N, 6] x) => (float[?, ?] y) {{ y = Pad <mode = "{mode}"> (x, pads) }}'
    fixed = trtmend.keeps_values(parse(text, pads=np.int64(pads)), {"x": normal(5, 6)}, JETPACK)
    left = [it for it in walk(fixed.model.graph.node) if it.op_type == "Pad"]
    assert all(min(fixed.constant(it.input[1])) >= 0 for it in left)


@pytest.mark.parametrize("rank", [3, 4, 5])
@pytest.mark.parametrize("computed", ["kernel", "bias"])
def test_a_computed_convolution_states_its_kernel(trtmend, rank, computed):
    arrays = {"kernel": normal(2, 1, *[3, 1, 2][: rank - 2]), "bias": normal(2)}
    feed = {"x": normal(1, 1, *[4] * (rank - 2)), computed: arrays.pop(computed)}
    inputs = ", ".join(f"float{list(it.shape)} {name}" for name, it in feed.items())
    text = f"g ({inputs}) => (float[{','.join('?' * rank)}] y) {{ y = Conv(x, kernel, bias) }}"
    for flags in [[JETPACK], []][: 1 + (rank == 3)]:
        fixed = trtmend.keeps_values(parse(text, **arrays), feed, *flags)
        assert attributes(fixed.node("Conv"))["kernel_shape"] == [3, 1, 2][: rank - 2]


@pytest.mark.parametrize("span", ["start = 1", "end = -1", "start = -2, end = 9", "start = 3"])
def test_tensorrt_8_gets_the_whole_shape(trtmend, span):
    model = parse(f"g (float[N, M, K] x) => (int64[?] y) {{ y = Shape <{span}> (x) }}")
    fixed = trtmend.keeps_values(model, {"x": normal(2, 3, 4)}, "--target=trt8.6")
    assert not any(it.attribute for it in fixed.model.graph.node if it.op_type == "Shape")


def test_tensorrt_8_gets_the_lengths_of_a_split(trtmend):
    text = """g (float[2, N] x) => (float[2, ?] a, float[2, ?] b, float[2, ?] c) {
        a, b, c = Split <axis = -1, num_outputs = 3> (x)
    }"""
    feeds = [{"x": normal(2, length)} for length in (3, 7, 8)]
    fixed = trtmend.keeps_values(parse(text, 18), feeds, "--target=trt8.6")
    assert len(fixed.node("Split").input) == 2


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [("ii", [(3, 3)]), ("ibi,bj->jb", [(3, 2, 3), (2, 4)]), ("...iii->...i", [(2, 3, 3, 3)])],
)
def test_a_diagonal_is_gathered(trtmend, equation, shapes):
    inputs = [normal(*it) for it in shapes]
    expected = np.asarray(np.einsum(equation, *inputs))
    model, feed = one_node("Einsum", {"equation": equation}, inputs, [expected], dynamic=True)
    fixed = trtmend.fix(model)
    assert "Einsum" not in fixed.ops
    assert_equal(fixed.run(feed), {"y0": expected}, 1e-6)


def test_large_integers_are_ranked_exactly(trtmend):
    text = """g (int64[2, 3] x) => (int64[2, 2] y, int64[2, 2] at, int64[2] largest)
    <int64[1] k = {2}> {
        y, at = TopK(x, k)
        largest = ArgMax <axis = 1, keepdims = 0, select_last_index = 1> (x)
    }"""
    feed = {"x": 2**30 + np.int64([[0, 2, 1], [1, 1, 0]])}
    assert "TopK" not in trtmend.keeps_values(parse(text), feed, "--target=trt8.5").ops


@pytest.mark.parametrize("op", ["Knn", "BallQuery"])
def test_tensorrt_8_5_ranks_the_positions_of_a_search_as_floats(trtmend, op):
    case = next(it for it in EXAMPLES if it.op == op)
    model, feed = one_node(f"trtmend::{op}", case.attributes, case.inputs, case.expected)
    fixed = trtmend.fix(model, "--target=trt8.5", "--plugins=never")
    case.assert_right(fixed.run(feed).values())
    assert "Loop" not in fixed.ops


def test_only_varying_axes_stop_an_unsqueeze_in_tensorrt_rtx(trtmend):
    text = """g (float[2, 2] x, float[{length}] z) => (float[?, ?, ?] y) <int64[1] two = {{2}}> {{
        length = Shape(z)
        axes = Sub(length, two)
        y = Unsqueeze(x, axes)
    }}"""
    assert trtmend.check(parse(text.format(length=3)), "--target=rtx1.7")["blockers"] == []
    assert "axes" in trtmend.blocker(parse(text.format(length="N")), "--target=rtx1.7")["cause"]


PAIRS = """g (float[1, 1, N] x) => (float[1, 1] y) <int64[1] one = {1}, int64[2] both = {1, 2}> {
    half = MaxPool <kernel_shape = [2], strides = [2]> (x)
    row = Squeeze(half, one)
    column = Transpose <perm = [0, 2, 1]> (half)
    pairs = Sub(column, row)
    gaps = Abs(pairs)
    most = ReduceSum <keepdims = 0> (gaps, both)
    y = Unsqueeze(most, one)
}"""


@pytest.mark.parametrize(("target", "side"), [("trt10.7", 46341), ("rtx1.7", 2**20 + 1)])
def test_too_many_elements_are_a_blocker_with_the_figure(trtmend, target, side):
    def flags(side):
        return ["--target", target, "--min-shapes=x:1x1x2", f"--max-shapes=x:1x1x{2 * side}"]

    blocker = trtmend.blocker(parse(PAIRS), *flags(side))
    assert (blocker["check"], blocker["node"]) == ("too-many-elements", "pairs")
    assert f"has {side**2} elements" in blocker["cause"]
    assert trtmend.check(parse(PAIRS), *flags(side - 1))["blockers"] == []


def test_tensorrt_rtx_really_has_that_limit(trtmend, rtx):
    def build(rows):
        text = f"g (float[{rows}, 1] x, float[1, {2**20}] z) => (float[?, ?] y) {{ y = Add(x, z) }}"
        rtx.build(trtmend.save(parse(text)), {"x": normal(rows, 1), "z": normal(1, 2**20)}, {})

    build(2**12)
    with pytest.raises(RejectedError, match=str(2**40)):
        build(2**20 + 1)


@pytest.mark.parametrize(
    ("node", "target", "is_plugin"),
    [
        ('ScatterElements <reduction = "add"> (x, at, x)', "trt10.3", True),
        ('ScatterElements <reduction = "add"> (x, at, x)', "rtx1.7", False),
        ("ScatterElements(x, at, x)", "trt10.3", False),
        ("InstanceNormalization(x, one, one)", "trt8.6", True),
        ("InstanceNormalization(x, one, one)", "trt10.3", False),
    ],
)
def test_the_report_says_when_nvidias_plugins_are_needed(trtmend, node, target, is_plugin):
    text = f"g (float[1, 1, 2] x, int64[1, 1, 2] at) => (float[1, 1, 2] y) {{ y = {node} }}"
    report = trtmend.fix(parse(text, one=np.float32([1])), "--target", target).report
    assert any("initLibNvInferPlugins" in it for it in report["assumptions"]) == is_plugin


@pytest.mark.parametrize(
    ("target", "flag"), [("trt10.0", "static"), ("trt10.3", "static"), ("trt10.4", "dynamic")]
)
def test_the_printed_command_loads_the_library_as_that_trtexec_can(trtmend, target, flag):
    case = next(it for it in EXAMPLES if it.op == "Knn")
    model, _ = one_node("trtmend::Knn", case.attributes, case.inputs, case.expected)
    assert f" --{flag}Plugins=" in trtmend.fix(model, "--target", target).report["next_command"]
