"""From a builder's error to a small part, and to a repair."""

import numpy as np
import onnx
import pytest

from harness import assert_equal, normal, parse, run, walk

IMAGE = "float[1,2,6,6]"
# TensorRT-RTX's error for it names no node.
DECONVOLUTION = "ConvTranspose<strides = [2, 2], dilations = [2, 2], pads = [1, 1, 1, 1]>"


def chain(count, special, kind="float[2,3]"):
    """`count` nodes in a row, of which `special` gives some by their positions."""
    fillers = ["Sin({})", "Neg({})", "Tanh({})"]
    steps = (special.get(it, fillers[it % 3]).format(f"v{it}") for it in range(count))
    nodes = " ".join(f"v{it + 1} = {step}" for it, step in enumerate(steps))
    rank = kind.count(",") + 1
    return f"g ({kind} v0) => (float[{','.join('?' * rank)}] v{count}) {{ {nodes} }}"


def reduce(trtmend, model, *flags):
    path = trtmend.folder / "reduced.onnx"
    built = trtmend.build(model, "--reduced", path, *flags)
    assert built.report["engine"]["reduced"] == str(path)
    onnx.checker.check_model(path)
    return built, onnx.load(path)


def operators(model):
    return [it.op_type for it in walk(model.graph.node) if it.op_type != "Constant"]


@pytest.mark.parametrize("position", [0, 1377])
def test_one_node_among_2000_is_found_within_40_builds(trtmend, position):
    model = parse(chain(2000, {position: "Cos({})"}))
    built, part = reduce(trtmend.stand_in(rejects=["Cos"]), model)
    assert operators(part) == ["Cos"] and built.builds <= 40
    assert built.blocker["node"] == f"v{position + 1}"
    assert "[optimizer.cpp::decide::17] Internal Error" in built.blocker["cause"]


def test_the_real_builders_node_among_2000_is_found_and_repaired_within_40_builds(trtmend):
    fillers = {it: "Transpose<perm = [0, 1, 3, 2]>({})" for it in range(2000) if it % 50}
    text = chain(2000, fillers | {1377: DECONVOLUTION + "({}, w)"}, IMAGE)
    model, feed = parse(text, w=normal(2, 2, 2, 2)), {"v0": normal(1, 2, 6, 6)}
    built = trtmend.build(model, "--search-only")
    assert "1 of its 2000 nodes fail alike" in built.progress and built.builds <= 40
    assert_equal(built.run(feed), run(model, feed), 1e-5)


def test_causes_that_lie_far_apart_are_both_kept(trtmend):
    model = parse(chain(300, {20: "Cos({})", 270: "Erf({})"}))
    _, part = reduce(trtmend.stand_in(rejects=["Cos", "Erf"]), model)
    assert operators(part) == ["Cos", "Erf"]


def test_a_node_that_the_error_names_is_tried_first(trtmend):
    model = parse(chain(500, {321: "my.Mystery({})"}), domains=["my"])
    built, part = reduce(trtmend, model, "--max-builds=3")
    assert operators(part) == ["Mystery"] and "Plugin not found" in built.blocker["cause"]


def test_a_cut_keeps_the_type_the_shape_and_the_profile(trtmend):
    model = parse(
        """g (float[N,3] x) => (float16[?,3] y) {
            a = Concat<axis = 0>(x, x)  b = Cast<to = 10>(a)  c = Cos(b)  y = Neg(c)
        }"""
    )
    shapes = "--min-shapes=x:1x3", "--opt-shapes=x:2x3", "--max-shapes=x:5x3"
    built, part = reduce(trtmend.stand_in(rejects=["Cos"]), model, *shapes)
    assert onnx.printer.to_text(part.graph).startswith("part (float16[length0,3] b)")
    assert "--minShapes=b:2x3 --optShapes=b:4x3 --maxShapes=b:10x3" in built.report["next_command"]


def test_a_shape_computation_stays_with_its_reader(trtmend):
    model = parse(
        """g (float[N,3] x) => (float[N,3] y) {
            a = Sin(x)  s = Shape(a)  b = ReduceMax(a)  c = Expand(b, s)  y = Neg(c)
        }"""
    )
    _, part = reduce(trtmend.stand_in(rejects=["Expand"]), model, "--max-shapes=x:4x3")
    assert operators(part) == ["Shape", "Expand"]


NESTED = """g (float[2] x, int64 n, bool c) => (float[2] y) {
    a = Sin(x)
    y = Loop(n, , a) <body = body (int64 i, bool go, float[2] v) => (bool on, float[2] next) {
        on = Identity(go)
        w = Tanh(v)
        next = If(c) <
            then_branch = t () => (float[2] p) { q = Mul(w, a)  r = Cos(q)  p = Neg(r) },
            else_branch = e () => (float[2] s) { s = Abs(w) }>
    }>
}"""


@pytest.mark.parametrize(
    ("cause", "kept"),
    [
        (["Cos"], ["Cos"]),
        (["If", "Cos"], ["If", "Cos", "Neg"]),
        (["Loop", "Tanh"], ["Loop", "Tanh", "If", "Abs"]),
    ],
)
def test_subgraphs_are_reduced_too(trtmend, cause, kept):
    _, part = reduce(trtmend.stand_in(rejects=cause), parse(NESTED), "--disable=harmless-branches")
    assert [it for it in operators(part) if it != "Identity"] == kept


def test_the_if_around_a_failing_node_is_taken_away(trtmend):
    built = trtmend.stand_in(rejects=["If", "Cos"]).build(parse(NESTED))
    assert built.repairs == {"harmless-branches": ["If"]}


def test_a_bug_report_has_no_weights_and_no_documentation(trtmend):
    weights = normal(3, 40) + 100
    model = parse("g (float[3,40] x) => (float[3,40] y) { a = Sin(x) y = Div(a, w) }", w=weights)
    model.doc_string = model.graph.node[1].doc_string = "secret"
    built, part = reduce(trtmend.stand_in(rejects=["Div"]), model)
    [stored] = map(onnx.numpy_helper.to_array, part.graph.initializer)
    assert stored.shape == weights.shape and stored.max() <= 1
    assert b"secret" not in part.SerializeToString() and not built.report["engine"]["own_weights"]


def test_a_bug_report_says_which_weights_it_needs(trtmend):
    model = parse(
        "g (float[4,2] x) => (float[4,2] y) { a = DequantizeLinear<axis = 0>(w, s) y = Add(x, a) }",
        w=np.full((4, 2), 77, np.int8),
        s=np.array([1, 0, 2, 3], np.float32),
    )
    flags = "--search-only", "--disable=composite-operator", "--max-builds=2"
    built, part = reduce(trtmend, model, *flags)
    stored = {it.name: onnx.numpy_helper.to_array(it) for it in part.graph.initializer}
    assert built.report["engine"]["own_weights"] == ["s"] and 77 not in stored["w"]


def test_a_repair_goes_to_every_place_at_once_and_then_to_the_next_failure(trtmend):
    layers = {it: DECONVOLUTION + "({}, w)" for it in (2, 12, 22)}
    other = {5: "ConvTranspose({}, w)", 29: "ScatterElements<axis = 3>({}, i, u)"}
    constants = {"w": normal(2, 2, 2, 2), "u": normal(1, 1, 1, 50)}
    indices = np.zeros((1, 1, 1, 50), np.int64)
    model = parse(chain(30, layers | other, IMAGE), i=indices, **constants)
    built, feed = trtmend.build(model, "--search-only"), {"v0": normal(1, 2, 6, 6)}
    assert list(built.repairs.values()) == [["ScatterElements"], ["ConvTranspose"] * 3]
    assert built.progress.count("The build failed") == 2 and built.ops.count("ConvTranspose") == 1
    said = built.report["changes"][-1]["edits"][0]["builder_said"]
    assert "Strided & Dilated Deconv" in said
    assert_equal(built.run(feed), run(model, feed), 1e-5)


def test_the_text_gives_the_grade_and_the_builders_message(trtmend):
    model = trtmend.save(parse(chain(3, {1: "Softmax({})"})))
    said = trtmend.stand_in(rejects=["Softmax"])("build", model, "-o", "model.engine").stdout
    assert "composite-operator (changes rounding)" in said
    assert "The builder had said: [optimizer.cpp::decide::17] Internal Error" in said


def test_a_rule_that_the_table_thought_needless_is_tried(trtmend):
    built = trtmend.stand_in(rejects=["Round"]).build(parse(chain(3, {1: "Round({})"})))
    assert built.repairs == {"missing-function": ["Round"]}


def test_one_of_our_own_patches_is_left_out(trtmend):
    model = parse(chain(3, {1: "Gelu({})"}), opset=20)
    built = trtmend.stand_in(version="8.6.1", rejects=["Erf"]).build(model)
    assert built.repairs == {"patch-left-out": ["Gelu"]} and "Gelu" in built.ops


def test_a_patch_against_a_wrong_build_is_never_left_out(trtmend):
    model = parse(
        "g (float[1,5,2] x) => (float[1,5,1,3] y) { y = RNN<hidden_size=3, layout=1>(x, w, r) }",
        w=normal(1, 3, 2),
        r=normal(1, 3, 3),
    )
    built = trtmend.stand_in(rejects=["Transpose"]).build(model)
    assert built.blocker["op"] == "Transpose" and "without" not in built.progress


@pytest.mark.parametrize("budget", [1, 2, 9])
def test_the_budget_holds(trtmend, budget):
    model = parse(chain(200, {77: "Cos({})"}))
    built = trtmend.stand_in(rejects=["Cos"]).build(model, f"--max-builds={budget}")
    assert built.builds <= budget and "--max-builds" in built.blocker["remedy"]
    assert built.builds == sum(call[0] == "build" for call in trtmend.calls)
