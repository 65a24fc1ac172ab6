"""No detections, no points, an all-false mask, a loop of no trips or with a short last chunk."""

import numpy as np
import onnx
import pytest

from harness import assert_equal, normal, parse, run

RTX = "--target=rtx1.7"


def frames(*lengths, width=(2,)):
    return [{"x": normal(length, *width, seed=length)} for length in lengths]


@pytest.mark.parametrize("target", ["trt7.2", "trt8.2", "trt8.4", "rtx1.7"])
@pytest.mark.parametrize("opset", [11, 13, 18])
def test_a_reshape_of_ours_reads_0_as_empty(trtmend, opset, target):
    model = parse(
        "g (float[a,b,c] x, int64[b] counts) => (float[?,?,?] y, float[?,?,?] z) {"
        "y = Tile(x, times) z = ReverseSequence(x, counts) }",
        opset,
        times=[2, 3, 2],
    )
    shapes = [(0, 2, 3), (2, 0, 3), (2, 3, 0), (0, 2, 0), (0, 0, 0), (2, 1, 3)]
    feeds = [{"x": normal(*it), "counts": np.full(it[1], it[0])} for it in shapes]
    fixed = trtmend.keeps_values(model, feeds, "--target", target)
    assert not any("empty" in it for it in fixed.report["assumptions"])
    if target < "trt8.4" and target != "rtx1.7":
        assert fixed.opset == opset and b"allowzero" not in fixed.path.read_bytes()


def test_padding_no_detections_to_a_fixed_number(trtmend):
    model = parse(
        "g (float[n,2] x) => (float[?,2] y) { y = Pad(x, pads, value) }",
        11,
        pads=[1, 0, 3, 0],
        value=np.float32(-1),
    )
    assert "Pad" not in trtmend.keeps_values(model, frames(0, 3), "--target=trt7.2").ops


GUARDED = {
    "first": "p = Gather(k, first)",
    "best": "i = ArgMax(k) p = GatherElements(k, i)",
    "top": "p, i = TopK <axis = 0> (k, one)",
    "share": "c = Div(hundred, n) f = Cast <to = 1> (c) p = Mul(k, f)",
    "twice": "r = Gather(k, zero) b = Greater(r, least) p = Compress <axis = 1> (k, b)",
    "nested": """many = Greater(n, one) p = If(many) <
        then_branch = t () => (float[?,?] u) { u = Gather(k, one) },
        else_branch = e () => (float[?,?] v) {
            r = Gather(k, zero) b = Greater(r, least) v = Compress <axis = 1> (k, b)
        }>""",
}


@pytest.mark.parametrize("name", GUARDED)
def test_a_branch_that_selects_keeps_its_guard(trtmend, rtx, name):
    text = f"""g (float[4,2] x, bool[4] m) => (float[?,?] y) {{
        flags = Cast <to = 7> (m)
        n = ReduceSum <keepdims = 0> (flags)
        any = Greater(n, zero)
        y = If(any) <then_branch = a () => (float[?,?] p) {{
            k = Compress <axis = 0> (x, m) {GUARDED[name]}
        }}, else_branch = b () => (float[?,?] q) {{ q = Neg(x) }}>
    }}"""
    model = parse(text, 13, zero=0, first=[0], one=[1], hundred=100, least=np.float32(0))
    feeds = [{"x": normal(4, 2), "m": np.arange(4) < kept} for kept in (0, 1, 3)]
    fixed = trtmend.keeps_values(model, feeds, RTX)
    rtx.build(fixed.path, feeds[0], {})


@pytest.mark.parametrize("marks", [[1], [0, 1], [0, 1, 1, 0, 0], []])
@pytest.mark.parametrize(
    "body",
    [
        "r = GatherND(w, p) y = ScatterND(x, p, r)",
        "r = GatherND(w, p) s = Neg(r) i = GatherND(places, p) y = ScatterND(x, i, s)",
        "r = GatherND(w, p) y = Unique <axis = 0> (r)",
    ],
)
def test_a_mask_of_another_length_than_the_data(trtmend, body, marks):
    model = parse(
        "g (float[a,2] x, float[b,2] w, bool[c] m) => (float[?,2] y) {"
        f"k = NonZero(m) p = Transpose(k) {body} }}",
        places=[[2], [0], [1]],
    )
    feed = {"x": normal(3, 2), "w": normal(4, 2, seed=1), "m": np.array(marks, bool)}
    trtmend.keeps_values(model, feed, "--plugins=never")


def chunks(trips, stride, width, collects="", rows="n"):
    """Sums `x[stride * i : stride * i + width]`. `trips` computes `count` from the length `n`."""
    text = f"""g (float[{rows},2] x) => (float[1,2] y{collects and ", float[?,?,2] rows"}) {{
        shape = Shape(x) n = Gather(shape, first) {trips}
        y{collects and ", rows"} = Loop(count, yes, start) <body =
            b (int64 i, bool go, float[1,2] sum)
            => (bool on, float[1,2] next{collects and ", float[1,2] " + collects}) {{
            on = Identity(go)
            from = Mul(i, stride) to = Add(from, width) chunk = Slice(x, from, to, axes)
            part = ReduceSum(chunk, axes) next = Add(sum, part)
        }}>
    }}"""
    constants = {"first": 0, "one": 1, "three": 3, "four": 4, "axes": [0], "yes": True}
    return parse(text, stride=[stride], width=[width], start=normal(1, 2), **constants)


@pytest.mark.parametrize(
    ("trips", "stride", "width", "loops"),
    [
        ("up = Add(n, three) count = Div(up, four)", 4, 4, 2),
        ("count = Div(n, four)", 4, 4, 1),
        ("count = Sub(n, one)", 1, 2, 1),
        ("count = Identity(n)", 1, 3, 3),
    ],
)
def test_the_last_chunks_may_be_short(trtmend, rtx, trips, stride, width, loops):
    model, feeds = chunks(trips, stride, width), frames(0, 1, 2, 4, 5, 11)
    fixed = trtmend.keeps_values(model, feeds, RTX)
    assert fixed.ops.count("Loop") == loops
    assert any("past the end" in it for it in fixed.report["assumptions"]) == (loops > 1)
    rtx.build(fixed.path, feeds[-1], {}, {"x": {"min": [1, 2], "opt": [8, 2], "max": [64, 2]}})


def test_a_result_for_each_chunk(trtmend, rtx):
    model = chunks("up = Add(n, three) count = Div(up, four)", 4, 4, "part")
    feeds = frames(1, 4, 9)
    rtx.build(trtmend.keeps_values(model, feeds, RTX).path, feeds[-1], {})


def test_a_chunk_that_the_shapes_put_past_the_end_is_declined(trtmend):
    model = chunks("count = Add(n, one)", 1, 1)
    assert "moves past the end" in trtmend.blocker(model)["cause"]


def appending(piece, axis=0):
    text = f"""g (float[n,2] x, float[a,b] start) => (float[?,?] y) {{
        shape = Shape(x) count = Gather(shape, first)
        y = Loop(count, yes, start) <body = b (int64 i, bool go, all) => (bool on, more) {{
            on = Identity(go) row = Gather(x, i) {piece}
            more = Concat <axis = {axis}> (all, piece)
        }}>
    }}"""
    return parse(text, first=0, yes=True, axes=[0], least=np.float32(0))


@pytest.mark.parametrize("axis", [0, 1])
def test_appending_on_no_trip_at_all(trtmend, axis):
    model = appending("piece = Mul(start, row)", axis)
    trtmend.keeps_values(model, [it | {"start": normal(3, 2)} for it in frames(0, 1, 3)])


def test_pieces_that_are_never_empty_on_no_trip_at_all(trtmend):
    model = appending("piece = Concat <axis = 0> (start, pad)")
    model.graph.input[1].type.tensor_type.shape.dim[1].dim_value = 2
    model.graph.initializer.append(onnx.numpy_helper.from_array(normal(1, 2), "pad"))
    feeds = [it | {"start": normal(3, 2)} for it in frames(0, 2)]
    trtmend.keeps_values(model, feeds, "--target=trt7.2")


def test_appended_pieces_of_varying_length_are_never_stacked(trtmend):
    model = appending("m = Greater(row, least) piece = NonZero(m)", 1)
    model.graph.input[1].type.tensor_type.elem_type = 7
    model.graph.output[0].type.tensor_type.elem_type = 7
    assert "may differ in shape" in trtmend.blocker(model)["cause"]
    feed = frames(5)[0] | {"start": np.int64([[7]])}
    assert_equal(trtmend.attempt(model).run(feed), run(model, feed))


def test_a_detectors_plugin_without_anchors(trtmend):
    model = parse(
        """g (float[1,n,4] boxes, float[1,n,2] scores)
        => (int32[1,1] count, float[1,3,4] b, float[1,3] s, int32[1,3] l) {
            count, b, s, l = TRT.EfficientNMS_TRT
                <iou_threshold = 0.5, score_threshold = 0.1, max_output_boxes = 3> (boxes, scores)
        }""",
        domains=["TRT"],
    )
    found = trtmend.fix(model, RTX).run({"boxes": normal(1, 0, 4), "scores": normal(1, 0, 2)})
    assert not any(it.any() for it in found.values())
