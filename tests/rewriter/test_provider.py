"""The form for ONNX Runtime's TensorRT provider. platforms/provider.sh loads it in the real one."""

import onnx
import pytest

from harness import assert_equal, normal, parse, run, walk

FORM = "--plugins=onnxruntime"
SAMPLED = "trtmend.FurthestPointSample <samples = 4> (x)"
MODELS = {
    "graph": f"g (float[B, 9, 3] x) => (int32[B, 4] y) {{ i = {SAMPLED}\n y = Neg (i) }}",
    "branch": f"""g (float[B, 9, 3] x, bool c) => (int32[B, 4] y) {{
        y = If (c) <then_branch = a () => (int32[B, 4] p) {{ i = {SAMPLED}\n p = Neg (i) }},
                    else_branch = b () => (int32[B, 4] q) {{ q = {SAMPLED} }}> }}""",
}


def declared(graph):
    for it in graph.value_info:
        tensor = it.type.tensor_type
        yield it.name, (tensor.elem_type, [dim.dim_value for dim in tensor.shape.dim])
    for attribute in (it for node in graph.node for it in node.attribute):
        yield from declared(attribute.g)


@pytest.mark.parametrize("text", MODELS.values(), ids=MODELS)
def test_plugin_nodes_are_in_its_domain_with_their_types(trtmend, text):
    fixed = trtmend.fix(parse(text, domains=["trtmend"]), FORM)
    assert {it.domain for it in fixed.model.opset_import} == {"", "trt.plugins"}
    assert not fixed.model.functions and "provider-domain" in fixed.rules
    nodes = [it for it in walk(fixed.model.graph.node) if it.op_type == "FurthestPointSample"]
    assert len(nodes) == text.count(SAMPLED)
    for node in nodes:
        texts = {it.name: it.s for it in node.attribute}
        assert (node.domain, texts["plugin_namespace"]) == ("trt.plugins", b"trtmend")
        assert dict(declared(fixed.model.graph))[node.output[0]] == (onnx.TensorProto.INT32, [0, 4])


def test_such_a_file_can_be_fixed_for_any_other_use(trtmend):
    model, feed = parse(MODELS["graph"], domains=["trtmend"]), {"x": normal(2, 9, 3)}
    usual = trtmend.fix(model)
    assert [it["check"] for it in trtmend.check(usual.path, FORM)["blockers"]] == [
        "unknown-to-provider"
    ]
    back = trtmend.fix(trtmend.fix(usual.path, FORM).path)
    assert {it.domain for it in back.model.opset_import} == {"", "trtmend"}
    assert_equal(back.run(feed), run(usual.path, feed))


def test_other_peoples_plugins_move_too(trtmend):
    text = 'g (float[2] x) => (float[2] y) { y = theirs.Op <plugin_version = "1"> (x) }'
    assert trtmend.fix(parse(text, domains=["theirs"]), FORM).node("Op").domain == "trt.plugins"


def test_a_target_without_plugins_is_refused(trtmend):
    model = parse(MODELS["graph"], domains=["trtmend"])
    assert "rtx1.7 takes none" in trtmend.error(model, FORM, "--target=rtx1.7")
