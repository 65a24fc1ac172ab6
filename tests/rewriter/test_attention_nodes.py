"""The dialects of deformable attention, and its spelling in GridSample."""

import numpy as np
import pytest

from foreign import fixes_to
from harness import assert_equal, normal, one_node, parse, run
from operators import _deformable
from operators.deformable_attention import LEVELS, inputs_for, reference
from run_model import on_kernels

PLUGINS = ["DeformableAttention"]
each_kind_of_shape = pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])


def attention_inputs():
    return inputs_for(np.random.default_rng(0), 2, 5, 3, 4, LEVELS, 4)


@pytest.mark.parametrize(
    ("op", "attributes", "shape"),
    [
        ("mmdeploy::MMCVMultiScaleDeformableAttention", {"im2col_step": 64}, (2, 5, 12)),
        ("custom_op::MultiScaleDeformableAttentionPlugin", {}, (2, 5, 12)),
        ("trt::MultiscaleDeformableAttnPlugin_TRT", {"plugin_version": "2"}, (2, 5, 3, 4)),
        ("MSDAPlugin", {}, (2, 5, 3, 4)),
    ],
)
def test_plain_dialects(trtmend, rtx, op, attributes, shape):
    inputs = attention_inputs()
    assert (
        fixes_to(trtmend, rtx, op, attributes, inputs, [reference(*inputs)[0].reshape(shape)], 1e-5)
        == PLUGINS
    )


@each_kind_of_shape
def test_bevformers_references_and_offsets(trtmend, rtx, dynamic):
    value, shapes, starts, *_ = attention_inputs()
    references, offsets, logits = (
        np.abs(normal(2, 5, 1, 4)) / 2,
        normal(2, 5, 3, 24),
        normal(2, 5, 3, 12),
    )
    moves = offsets.reshape(2, 5, 3, 3, 2, 2, 2) / shapes[:, None, None, ::-1]
    locations = (references.reshape(2, 5, 1, 1, 1, 2, 2) + moves).reshape(2, 5, 3, 3, 4, 2)
    weights = (np.exp(logits) / np.exp(logits).sum(-1, keepdims=True)).reshape(2, 5, 3, 3, 4)
    inputs, outputs = (
        [value, shapes, references, offsets, logits],
        reference(value, shapes, starts, locations, weights),
    )
    assert (
        fixes_to(trtmend, rtx, "MultiScaleDeformableAttnTRT2", {}, inputs, outputs, 1e-5, dynamic)
        == PLUGINS
    )


def window(prefixes, pairs):
    return {
        f"{prefix}{side}": it
        for prefix, pair in zip(prefixes, pairs, strict=True)
        for side, it in zip("hw", pair, strict=True)
    }


@each_kind_of_shape
def test_dcnv3(trtmend, rtx, dynamic):
    pairs, inputs = (
        [(2, 3), (2, 1), (1, 2), (1, 2)],
        [normal(2, 6, 5, 8), normal(2, 4, 5, 24), normal(2, 4, 5, 12)],
    )
    attributes = window(["kernel_", "stride_", "pad_", "dilation_"], pairs)
    attributes |= {"group": 2, "group_channels": 4, "offset_scale": 1.5, "im2col_step": 256}
    outputs = [_deformable.dcn(*inputs, *pairs, 2, 1.5, False)]
    assert (
        fixes_to(trtmend, rtx, "mmdeploy::TRTDCNv3", attributes, inputs, outputs, 1e-5, dynamic)
        == PLUGINS
    )


def test_dcnv4_without_its_centre(trtmend, rtx):
    pairs, image, both = [(3, 3), (1, 1), (1, 1), (1, 1)], normal(1, 4, 5, 12), normal(1, 4, 5, 80)
    groups = both[..., :72].reshape(1, 4, 5, 3, 24)
    outputs = [_deformable.dcn(image, groups[..., :16], groups[..., 16:], *pairs, 3, 1.0, True)]
    attributes = window("kspd", pairs) | {
        "group": 3,
        "group_channels": 4,
        "offscale": 1.0,
        "step": 256,
        "remove_center": 1,
    }
    assert (
        fixes_to(trtmend, rtx, "custom_op::DCNv4_Plugin", attributes, [image, both], outputs, 1e-5)
        == PLUGINS
    )


def test_sparse4ds_aggregation(trtmend, rtx):
    inputs = _deformable.cameras(np.random.default_rng(0))
    outputs = [_deformable.aggregate(*inputs)]
    assert (
        fixes_to(trtmend, rtx, "custom::DeformableAggregationPlugin", {}, inputs, outputs, 1e-5)
        == PLUGINS
    )


def test_an_unknown_attribute_or_layout_is_refused(trtmend):
    inputs, op = attention_inputs(), "mmdeploy::MMCVMultiScaleDeformableAttention"
    for attributes, given, cause in [
        ({"align_corners": 1}, inputs, "`align_corners`"),
        ({}, inputs[:4], "4 inputs"),
        ({}, [*inputs[:4], inputs[4].reshape(2, 5, 3, 12)], "does not fit"),
    ]:
        assert cause in trtmend.blocker(one_node(op, attributes, given, [inputs[0][0]])[0])["cause"]


def sampled(points=(2, 2), settings="", weights="1", axis=-1, batch=6):
    joined = "s = Concat <axis = -1> (a, b)"
    if points[0] == points[1]:
        joined = """ua = Unsqueeze (a, inner)
            ub = Unsqueeze (b, inner)
            stack = Concat <axis = -2> (ua, ub)
            s = Reshape (stack, flat)"""
    text = f"""g (float[{batch},4,5,7] fine, float[{batch},4,3,2] coarse,
        float[{batch},4,{points[0]},2] ga, float[{batch},4,{points[1]},2] gb,
        float[{batch},{weights},4,{sum(points)}] w) => (float[?,?,?] y) {{
        a = GridSample (fine, ga)
        b = GridSample {settings} (coarse, gb)
        {joined}
        p = Mul (w, s)
        y = ReduceSum <keepdims = 0> (p, axes)
    }}"""
    shapes = [(5, 7), (3, 2), (points[0], 2), (points[1], 2)]
    feed = {
        name: normal(6, 4, *it)
        for name, it in zip(["fine", "coarse", "ga", "gb"], shapes, strict=True)
    }
    model = parse(text, inner=[-2], flat=[0, 0, 0, sum(points)], axes=[axis])
    return model, feed | {"w": normal(6, int(weights), 4, sum(points))}


@pytest.mark.parametrize(
    "form", [{}, {"points": (3, 6)}, {"points": (2, 3)}, {"batch": "n"}], ids=str
)
def test_the_grid_sample_form_is_recognized(trtmend, rtx, form):
    model, feed = sampled(**form)
    plain, plugged = (trtmend.fix(model, "--target", it) for it in ("rtx1.7", "trt11.0"))
    assert "GridSample" not in plain.ops + plugged.ops
    assert_equal(plain.run(feed), run(model, feed), 1e-5)
    assert_equal(on_kernels(plugged.path, feed), run(model, feed), 1e-5)
    rtx.build(plain.path, feed, run(model, feed))


@pytest.mark.parametrize(
    "change",
    [
        {"settings": "<align_corners = 1>"},
        {"settings": '<padding_mode = "border">'},
        {"settings": '<mode = "nearest">'},
        {"weights": "4"},
        {"axis": 2},
    ],
    ids=str,
)
def test_another_sum_of_samples_stays(trtmend, change):
    assert "sampled-attention" not in trtmend.keeps_values(*sampled(**change)).rules
