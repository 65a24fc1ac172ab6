"""What `check` and `fix` say when a rewrite is not enough, or not needed."""

import numpy as np
import onnx
import pytest

from cases import Case
from harness import normal, parse
from plugin_build import ROOT

SUSPECT = ROOT / "tests/cases/suspect"


def grades(fixed):
    return {change["rule"]: change["grade"] for change in fixed.report["changes"]}


def test_a_python_operator_is_a_blocker_with_a_remedy(trtmend):
    blocker = trtmend.blocker(SUSPECT / "python_op_placeholder.onnx")
    assert (blocker["check"], blocker["fixable"]) == ("python-operator", False)
    assert "refops" in blocker["cause"]
    assert "trtmend.torch.export" in blocker["remedy"]


def test_an_output_without_an_input_is_a_warning(trtmend):
    path = SUSPECT / "kernel_output_baked_as_constant.onnx"
    for report in trtmend.check(path), trtmend.attempt(path).report:
        [warning] = report["warnings"]
        assert (warning["check"], warning["node"]) == ("constant-output", "out")
        assert "placeholder" in warning["remedy"]
    assert [trtmend("check", path, *it).returncode for it in ([], ["--strict"])] == [0, 1]


def test_the_text_names_an_input_that_is_at_fault(trtmend):
    path = trtmend.save(parse("g (int16[2] counts) => (float[2] y) { y = Cast<to=1>(counts) }"))
    assert "counts: " in trtmend("check", path).stdout


def test_float64_is_reported_once(trtmend):
    [warning] = trtmend.check(Case("double_intermediate").model)["warnings"]
    assert (warning["check"], warning["fixable"]) == ("float64", False)


def test_bounds_decide_an_if_and_are_asked_for(trtmend):
    model = Case("if_squeeze_on_dynamic_axis").model
    for bounds in [], ["--min-shapes=x:1x4", "--max-shapes=x:8x4"]:
        assert "--min-shapes" in trtmend.blocker(model, *bounds)["remedy"]
    fixed = trtmend.keeps_values(model, {"x": normal(2, 4)}, "--min-shapes=x:2x4")
    assert grades(fixed)["bounded-if"] == "relies-on-bound"
    assert any("--min-shapes" in it for it in fixed.report["assumptions"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("(int16[2] x) => (float[2] y) { y = Cast<to=1>(x) }", "int16"),
        ("(string[2] x) => (bool[2] y) { y = Equal(x, x) }", "string"),
        ("(float[2] x) => (int32[2] y) { y = BitCast<to=6>(x) }", "bits of a float"),
        (
            "(seq(float[2]) x, int64 i) => (float[2] y) { y = SequenceAt(x, i) }",
            "only at run time",
        ),
        (
            """(float[9] x, int64 n) => (float y) <float zero = {0}, int64[1] first = {0}> {
                y = Loop(n, "", zero) <body = b (int64 i, bool c, float a) => (bool d, float s) {
                    d = Constant<value = bool {1}>()
                    end = Unsqueeze(i, first)
                    prefix = Slice(x, first, end)
                    s = ReduceSum<keepdims=0>(prefix)
                }>
            }""",
            "from one iteration to the next",
        ),
    ],
)
def test_what_cannot_be_rewritten_is_refused(trtmend, text, cause):
    model = parse(f"g {text}", opset=26)
    blockers = trtmend.attempt(model).report["blockers"]
    assert any(cause in it["cause"] for it in blockers)
    assert all(it["node"] and it["remedy"] for it in blockers)
    assert not trtmend.check(model)["builds"]


def test_old_targets_refuse_lengths_that_depend_on_the_data(trtmend):
    blocker = trtmend.blocker(Case("nonzero_boolean_row_select").model, "--target=trt8.4")
    assert "trt8.5" in blocker["remedy"]


def test_symmetric_quantization_stays(trtmend):
    text = """g (float[4] x) => (float[4] y) {
        q = QuantizeLinear(x, scale, zero)
        y = DequantizeLinear(q, scale, zero)
    }"""
    assert trtmend.fix(parse(text, scale=np.float32(0.1), zero=np.int8(0))).rules == []
    shifted = parse(text, scale=np.float32(0.1), zero=np.uint8(128))
    fixed = trtmend.keeps_values(shifted, {"x": normal(4) * 20})
    assert fixed.ops == ["QuantizeLinear", "DequantizeLinear"]


def test_integer_products_say_that_they_became_float(trtmend):
    fixed = trtmend.fix(Case("dynamic_quantize_matmul_integer").model)
    assert grades(fixed)["integer-product"] == "changes-rounding"
    assert any("float32" in it for it in fixed.report["assumptions"])


def test_eight_bit_weights_do_not_grow(trtmend):
    weights = np.random.default_rng(0).integers(-128, 128, (300, 300), np.int8)
    text = "g (uint8[n,300] x) => (int32[n,300] y) { y = MatMulInteger(x, w) }"
    feed = {"x": weights[:2].view(np.uint8) // 2}
    fixed = trtmend.keeps_values(parse(text, w=weights), feed)
    assert fixed.path.stat().st_size < weights.size * 1.1


@pytest.mark.parametrize(
    ("name", "target", "op"),
    [
        ("nonzero_boolean_row_select", "trt10.7", "NonZero"),
        ("non_max_suppression_standard_op", "trt10.7", "NonMaxSuppression"),
        ("efficient_nms_trt_node", "trt10.7", "EfficientNMS_TRT"),
        ("scatter_elements_reduction_add", "trt10.7", "ScatterElements"),
        ("layernorm_unused_statistics_outputs", "trt10.7", "LayerNormalization"),
        ("ms_multi_head_attention", "rtx1.7", "MultiHeadAttention"),
        ("stft_real_constant_window", "trt10.7", "STFT"),
        ("resize_cubic", "trt8.5", "Resize"),
    ],
)
def test_the_targets_own_layer_stays(trtmend, name, target, op):
    fixed = trtmend.attempt(Case(name).model, "--target", target)
    assert fixed.report["builds"]
    assert op in fixed.ops


def test_attention_stays_where_it_has_a_kernel(trtmend, rtx):
    for size, stays in (64, True), (8, False):
        heads = f"float16[2,4,9,{size}]"
        text = f"g ({heads} q, {heads} k) => ({heads} y) {{ y = Attention<is_causal=1>(q, k, k) }}"
        fixed = trtmend.fix(parse(text, opset=23), "--target=rtx1.7")
        assert ("Attention" in fixed.ops) == stays
        rtx.build(fixed.path, dict.fromkeys("qk", np.zeros((2, 4, 9, size), np.float16)), {})


def test_an_unknown_node_suggests_its_mapping(trtmend):
    model = onnx.load(Case("three_interpolate_custom_domain_torch28").model)
    [node] = [it for it in model.graph.node if it.domain]
    node.op_type = "three_interpolate_wrapper"
    mapping = f"{node.domain}::{node.op_type}=ThreeInterpolate"
    assert f"--map {mapping}" in trtmend.blocker(model)["remedy"]
    assert "ThreeInterpolate" in trtmend.fix(model, "--map", mapping).ops
