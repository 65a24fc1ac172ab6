"""A graph whose types or shapes contradict each other is a blocker, and its valid twin is not."""

import numpy as np
import onnx
import pytest

from harness import parse, run

# A node, inputs that it cannot take, inputs that it can, and the rank of its result.
TWINS = [
    ("Gemm(a, b)", "2x3x4 4x5", "3x4 4x5", 2),
    ("Gemm <transB = 1> (a, b)", "3x4 4x5", "3x4 5x4", 2),
    ("Gemm(a, b, c)", "3x4 4x5 4", "3x4 4x5 5", 2),
    ("MatMul(a, b)", "2x3 4x5", "2x3 3x5", 2),
    ("MatMul(a, b)", "2x2x3 3x3x5", "2x2x3 1x3x5", 3),
    ("MatMul(a, b)", "2x3 3x5:int32", "2x3 3x5", 2),
    ('Einsum <equation = "ij,jk->ik"> (a, b)', "2x3 4x5", "2x3 3x5", 2),
    ("Add(a, b)", "2x3 2", "2x3 3", 2),
    ("Sum(a, b, c)", "1x3 2x1 4x3", "1x3 2x1 2x3", 2),
    ("Where(c, a, b)", "2x3 2x3 2x3", "2x3 2x3 2x3:bool", 2),
    ("Concat <axis = 0> (a, b)", "2x3 2x4", "2x3 5x3", 2),
    ("Concat <axis = 0> (a, b)", "2x3 3", "2x3 1x3", 2),
    ("Concat <axis = 2> (a, b)", "2x3 2x3", "2x3x1 2x3x1", 3),
    ("Softmax <axis = 2> (a)", "2x3", "2x3x4", 3),
    ("ReduceMax <axes = [-3]> (a)", "2x3", "2x3x4", 3),
    ("Gather <axis = 2> (a, b)", "2x3 2:int64", "2x3x1 2:int64", 3),
    ("Gather(a, b)", "2x3 2", "2x3 2:int32", 2),
    ("GatherElements(a, b)", "2x3 3:int64", "2x3 1x3:int64", 2),
    ("Transpose <perm = [1, 0]> (a)", "2x3x4", "2x3", 2),
    ("Squeeze(a, one)", "2x3", "2x1", 1),
    ("Reshape(a, sizes)", "2x4", "3x2", 2),
    ("Tile(a, sizes)", "2x3x4", "2x3", 2),
    ("Conv(a, b)", "1x3x4x4 2x4x1x1", "1x4x4x4 2x4x1x1", 4),
    ("Conv <group = 2> (a, b)", "1x4x4x4 2x4x1x1", "1x4x4x4 2x2x1x1", 4),
    ("Conv(a, b)", "1x4x4 2x4x1x1", "1x4x4 2x4x1", 3),
    ("InstanceNormalization(a, b, c)", "1x2x3 3 3", "1x2x3 2 2", 3),
]


def one(node, inputs, rank):
    feed = {}
    for name, text in zip("abc", inputs.split(), strict=False):
        shape, _, kind = text.partition(":")
        feed[name] = np.zeros([int(it) for it in shape.split("x")], kind or "float32")
    text = f"g () => (float[{','.join('?' * rank)}] y) {{ y = {node} }}"
    model = parse(text, one=[1], sizes=[2, 3])
    for name, it in feed.items():
        element = onnx.helper.np_dtype_to_tensor_dtype(it.dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, element, it.shape))
    return model, feed


def checks(report):
    return {it["check"] for it in report["blockers"]}


@pytest.mark.parametrize(("node", "unfit", "fit", "rank"), TWINS)
def test_only_the_broken_twin_is_blocked(trtmend, node, unfit, fit, rank):
    model, feed = one(node, unfit, rank)
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        run(model, feed)
    for report in trtmend.check(model), trtmend.attempt(model, "--target=trt7.0").report:
        assert "broken-graph" in checks(report)
    trtmend.keeps_values(*one(node, fit, rank))


@pytest.mark.parametrize("declared", ["int32[2,3]", "float[6]", "float[1,?,?]"])
def test_an_output_of_another_type_or_rank_is_a_blocker(trtmend, declared):
    blocker = trtmend.blocker(parse(f"g (float[2,3] x) => ({declared} y) {{ y = Relu(x) }}"))
    assert (blocker["check"], blocker["node"]) == ("broken-graph", "y")


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("(float[4,3] x) => (float[1,3] y) { y = Relu(x) }", id="edited batch"),
        pytest.param("(float[4,3] x) => (float y) { y = Relu(x) }", id="no shape"),
        pytest.param("(float[2,n] x) => (float[2,?] y) { y = MatMul(x, x) }", id="dynamic length"),
        pytest.param(
            """(float[2,3] x) => (float[2,3,4] y) <float[2,3] c> {
                c = own.Op <plugin_version = "1"> (x)
                y = Softmax <axis = 2> (c) }""",
            id="after a plugin",
        ),
        pytest.param(
            """(float[2,3] x) => (float[2,3] y) <bool no = {0}, int64[1] one = {1}> {
                y = If(no) <then_branch = t () => (float[?] s) { s = Squeeze(x, one) },
                            else_branch = e () => (float[2,3] r) { r = Relu(x) }> }""",
            id="branch that never runs",
        ),
    ],
)
def test_what_may_be_right_is_not_broken(trtmend, text):
    model = parse(f"g {text}", domains=["own"])
    assert "broken-graph" not in checks(trtmend.check(model))
    trtmend.fix(model)


def test_a_broken_node_is_found_inside_a_function_and_a_branch(trtmend):
    model = parse(
        """g (float[2,3] x, bool flag) => (float[?,?] y) { y = own.F(x, flag) }
        <domain: "own", opset_import: ["": 17]> F (p, flag) => (q) {
            q = If(flag) <then_branch = t () => (float[?,?] s) { s = MatMul(p, p) },
                          else_branch = e () => (float[?,?] r) { r = Relu(p) }> }""",
        domains=["own"],
    )
    assert "broken-graph" in checks(trtmend.attempt(model).report)


def test_a_model_that_reads_no_input_is_a_blocker(trtmend):
    def model(inputs, second):
        outputs = "(float[1] y, float[1] z) <float[1] k = {1}>"
        return parse(f"g ({inputs}) => {outputs} {{ y = Neg(k) z = Exp({second}) }}")

    assert trtmend.blocker(model("float[1] x", "k"))["check"] == "constant-model"
    [warning] = trtmend.fix(model("float[1] x", "x")).report["warnings"]
    assert (warning["check"], warning["node"]) == ("constant-output", "y")
    trtmend.fix(model("", "k"))
