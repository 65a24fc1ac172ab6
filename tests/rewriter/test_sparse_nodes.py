"""Autoware's nodes and NVIDIA's .scn.onnx files, against ONNX Runtime's dense convolutions."""

import numpy as np
import onnx
import pytest

from foreign import fixes_to
from harness import assert_equal, declare, normal, one_node, parse, run
from operators._sparse import sites
from run_model import on_kernels

GRID = [2, 5, 8, 7]
WEIGHTS = {"w": normal(6, 3, 3, 3, 4, seed=1) / 4, "bias": normal(6, seed=2)}


def frame(count, grid=GRID, dtype="f4"):
    return normal(count, 4).astype(dtype), sites(np.random.default_rng(count), count, grid)


def dense(rows, places, grid=GRID):
    volume = np.zeros((*grid, rows.shape[1]), np.float32)
    volume[tuple(places.T)] = rows
    return np.moveaxis(volume, -1, 1)


def convolved(volume, weight, stride=1, op="Conv"):
    order = (0, 4, 1, 2, 3) if op == "Conv" else (4, 0, 1, 2, 3)
    inputs = [np.float32(volume), np.float32(weight).transpose(order).copy()]
    return run(*one_node(op, {"pads": [1] * 6, "strides": [stride] * 3}, inputs, inputs[:1]))["y0"]


def reached(places, stride, grid=GRID):
    marks = dense(np.ones((len(places), 1)), places, grid)
    return convolved(marks, np.ones((1, 3, 3, 3, 1)), stride) > 0


def autoware(is_native, stride, activation=0):
    geometry = f"""algo = {int(not is_native)}, batch_size = 2, spatial_shape = [5, 8, 7],
        ksize = [3, 3, 3], stride = {[stride] * 3}, padding = [1, 1, 1], dilation = [1, 1, 1],
        out_padding = [0, 0, 0], subm = {2 - stride}, transpose = 0"""
    native = f"""sites, pairs, counts, m = autoware.GetIndicePairs <{geometry}> (at)
        y = autoware.IndiceConv <is_subm = {2 - stride}> (x, w, pairs, counts, m)"""
    implicit = f"""sites, pairs, mask, order, m =
            autoware.GetIndicePairsImplicitGemm <{geometry}> (at)
        y = autoware.ImplicitGemm <is_subm = {2 - stride}, act_type = {activation},
            act_alpha = 0.25, output_scale = 1.0> (x, w, pairs, mask, order, bias)"""
    text = "g (float[n,4] x, int32[n,4] at) => (float[m,6] y, int32[m,4] sites)"
    return parse(
        f"{text} {{ {native if is_native else implicit} }}", domains=["autoware"], **WEIGHTS
    )


ACTIVATIONS = [
    lambda it: it,
    lambda it: it.clip(0),
    lambda it: 1 / (1 + np.exp(-it)),
    lambda it: np.maximum(it, it / 4),
]


@pytest.mark.parametrize(
    ("is_native", "stride", "activation"),
    [(True, 1, 0), (True, 2, 0), (False, 1, 0), (False, 2, 1), (False, 1, 2), (False, 2, 3)],
)
def test_autowares_layers(trtmend, rtx, is_native, stride, activation):
    model = autoware(is_native, stride, activation)
    plain, plugged = (trtmend.fix(model, "--target", it) for it in ("rtx1.7", "trt10.3"))
    for count in (0, 1, 60):
        features, places = frame(count)
        active = places if stride == 1 else np.int32(np.argwhere(reached(places, stride)[:, 0]))
        rows = np.moveaxis(convolved(dense(features, places), WEIGHTS["w"], stride), 1, -1)
        rows = ACTIVATIONS[activation](rows[tuple(active.T)] + WEIGHTS["bias"] * (not is_native))
        feed, expected = {"x": features, "at": places}, {"y": rows, "sites": active}
        assert_equal(plain.run(feed), expected, 1e-5)
        assert_equal(on_kernels(plugged.path, feed), expected, 1e-5)
    rtx.build(plain.path, feed, expected)


def test_autowares_sort_segments_and_unique(trtmend, rtx):
    keys = np.random.default_rng(0).integers(-9, 9, 5000) << 40
    rows, pointers = normal(20, 3), np.int64([0, 3, 3, 11, 18])
    maxima = np.stack([rows[:3].max(0), rows[0] * 0, rows[3:11].max(0), rows[11:18].max(0)])
    distinct, inverse, counts = np.unique(keys[:50], return_inverse=True, return_counts=True)
    for op, attributes, inputs, outputs in [
        ("Argsort", {}, [keys], [keys.argsort(stable=True)]),
        ("SegmentCSR", {"reduce": "max"}, [rows, pointers], [maxima]),
        ("CustomUnique", {}, [keys[:50]], [distinct, inverse, counts, np.array(len(counts))]),
    ]:
        assert fixes_to(trtmend, rtx, f"autoware::{op}", attributes, inputs, outputs)


SCN_GRID = [1, 5, 9, 7]
SCN_WEIGHTS = {
    f"{kind}{number}": np.float16(normal(*shape, seed=number) / 6)
    for number in range(3)
    for kind, shape in [("w", (4, 3, 3, 3, 4)), ("b", (4,))]
}


def scn(extra=""):
    def layer(number, source, stride, rulebook, activation, shape=(5, 9, 7), inverse=0):
        return f"""SparseConvolution <ndim = 3, input_spatial_shape = {list(shape)},
            kernel_size = [3, 3, 3],
            stride = {[stride] * 3}, padding = [1, 1, 1], dilation = [1, 1, 1], subm = {2 - stride},
            inverse = {inverse}, rulebook = "{rulebook}", activation = "{activation}",
            output_bound = 200000 {extra}> ({source}, w{number}, b{number})"""

    text = f"""g (float16[1,4] x) => (float16[1,20,9,7] y) {{
        first = {layer(0, "x", 1, "same", "None")}
        sum = Add (first, x)
        block = Relu (sum)
        down = {layer(1, "block", 2, "down", "ReLU")}
        up = {layer(2, "down", 2, "down", "None", (3, 5, 4), inverse=1)}
        volume = ScatterDense <input_spatial_shape = [5, 9, 7],
            output_shape = [1, 4, 5, 9, 7], format = "zyx"> (up)
        y = Reshape <dims = [1, 20, 9, 7]> (volume)
    }}"""
    return parse(text, opset=11, **SCN_WEIGHTS)


def scn_answer(features, places):
    def layer(number, volume, active, *geometry):
        bias = SCN_WEIGHTS[f"b{number}"][:, None, None, None]
        return (convolved(volume, SCN_WEIGHTS[f"w{number}"], *geometry) + bias) * active

    volume, active = (dense(it, places, SCN_GRID) for it in (features, np.ones((len(places), 1))))
    block = (layer(0, volume, active) + volume).clip(0)
    down = layer(1, block, reached(places, 2, SCN_GRID), 2).clip(0)
    return {"y": np.float16(layer(2, down, active, 2, "ConvTranspose").reshape(1, 20, 9, 7))}


def test_an_scn_file_gains_its_coordinates_and_keeps_fixed_sizes(trtmend, rtx):
    plain, plugged = (trtmend.attempt(scn(), "--target", it) for it in ("rtx1.7", "trt10.3"))
    assert plain.report["builds"] and plugged.report["builds"]
    onnx.checker.check_model(plugged.model)
    assert [it.name for it in plugged.model.graph.input] == ["x", "coordinates"]
    assert plugged.ops.count("SparseConv") == 3 and "NonZero" not in plugged.ops
    for count in (0, 70):
        features, places = frame(count, SCN_GRID, "f2")
        feed, expected = {"x": features, "coordinates": places}, scn_answer(features, places)
        assert_equal(plain.run(feed), expected, 1e-2)
        assert_equal(on_kernels(plugged.path, feed), expected, 1e-2)
    rtx.build(plain.path, feed, expected)


def test_an_scn_file_is_not_said_to_build_as_it_stands(trtmend):
    assert not trtmend.check(scn())["builds"]


def test_an_unknown_attribute_of_an_scn_layer_is_refused(trtmend):
    assert "`flipped`" in trtmend.error(scn(", flipped = 1"))


@pytest.mark.parametrize(
    ("residual", "outputs", "left"),
    [
        ("float[9,6] r", "", []),
        ("float[1,6] r", "", ["Add", "Relu"]),
        ("float[9,6] r", ", float[9,6] sum", ["Relu"]),
        ("float[9,6] r", ", float[9,6] product", ["BatchNormalization", "Add", "Relu"]),
    ],
)
def test_what_follows_a_product_is_fused_unless_that_changes_a_value(
    trtmend, residual, outputs, left
):
    w, bias, zeros = normal(6, 2, 4), WEIGHTS["bias"], np.zeros((1, 6), np.float32)
    scale, shift, mean, variance = np.abs(normal(4, 6, seed=3))
    model = parse(
        f"""g (float[9,4] x, int32[2,9] table, {residual}) => (float[9,6] y {outputs}) {{
            product = trtmend.SparseConv (x, table, w, bias, zeros)
            normalized = BatchNormalization <epsilon = 0.25> (product, scale, shift, mean, variance)
            sum = Add (r, normalized)
            y = Relu (sum)
        }}""",
        domains=["trtmend"],
        w=w,
        bias=bias,
        zeros=zeros,
        scale=scale,
        shift=shift,
        mean=mean,
        variance=variance,
    )
    fixed = trtmend.fix(model, "--target=trt10.3")
    assert fixed.ops == ["SparseConv", *left]
    x, r = normal(9, 4), normal(1 if "[1" in residual else 9, 6, seed=4)
    table = np.int32([range(9), range(8, -1, -1)])
    product = x @ w[:, 0].T + x[::-1] @ w[:, 1].T + bias
    expected = ((product - mean) / np.sqrt(variance + 0.25) * scale + shift + r).clip(0)
    got = on_kernels(fixed.path, {"x": x, "table": table, "r": r})
    assert_equal({"y": got["y"]}, {"y": expected}, 1e-5)


@pytest.mark.parametrize(("dtype", "axis", "largest"), [("f4", 1, 1), ("i8", 0, 0), ("f2", 1, 0)])
def test_a_top_k_past_tensorrts_limit_is_one_plugin(trtmend, dtype, axis, largest):
    keys = np.moveaxis(np.round(normal(2, 4500) * 99), 1, axis).astype(dtype)
    model = parse(
        f"""g ({declare(keys)} x) => ({declare(keys, True)} y, int64[a,b] at) {{
            y, at = TopK <axis = {axis}, largest = {largest}> (x, k)
        }}""",
        k=[4096],
    )
    fixed = trtmend.fix(model, "--target=trt10.3")
    assert "Sort" in fixed.ops and not {"Loop", "TopK"} & {*fixed.ops}
    assert_equal(on_kernels(fixed.path, {"x": keys}), run(model, {"x": keys}))
