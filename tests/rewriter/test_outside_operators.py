"""`--operators` makes an outside operator as good as one of ours."""

import functools
import json
import operator
import shlex
import subprocess

import numpy as np
import onnx
import pytest

import outside
from harness import assert_equal, executable, normal, one_node, parse
from operators import EXAMPLES

X, BIAS = normal(3, 8), normal(3, seed=1)


@pytest.fixture
def flag(trtmend):
    return f"--operators={outside.save(trtmend.folder / 'acme.json')}"


@pytest.fixture(scope="module")
def renamed(tmp_path_factory):
    """Our operators as someone else's."""
    catalog = json.loads(subprocess.check_output([executable(), "catalog"]))
    for it in catalog["operators"]:
        it["contract"] |= {"namespace": "their.ops", "name": f"Their{it['contract']['name']}"}
        it["spellings"] = []
    return f"--operators={outside.save(tmp_path_factory.mktemp('ops') / 'ops.json', catalog)}"


def folding(op="acme::Fold", inputs=(X,), opset=17, **attributes):
    return one_node(op, attributes, inputs, [outside.fold(X)], dynamic=True, opset=opset)


@pytest.mark.parametrize(("target", "opset"), [("trt11.0", 11), ("trt11.0", 21), ("rtx1.7", 18)])
@pytest.mark.parametrize("case", EXAMPLES, ids=str)
def test_an_exported_fallback_is_right(trtmend, rtx, renamed, case, target, opset):
    op = f"their.ops::Their{case.op}"
    model, feed = one_node(op, case.attributes, case.inputs, case.expected, opset=opset)
    fixed = trtmend.fix(model, renamed, "--target", target)
    outputs = fixed.run(feed)
    case.assert_right(outputs.values())
    if target == "rtx1.7":
        rtx.build(fixed.path, feed, outputs)


@pytest.mark.parametrize(
    ("flags", "version", "functions"),
    [
        ([], "2", ["Fold"]),
        (["--plugins=require"], "2", []),
        (["--target=trt10.3"], "2", []),
        (["--target=trt8.6"], "1", []),
    ],
)
def test_the_plugin_node_suits_the_target(trtmend, flag, flags, version, functions):
    model, feed = folding(scale=2.0)
    fixed = trtmend.fix(model, flag, *flags)
    node = fixed.node("Fold")
    attributes = {it.name: onnx.helper.get_attribute_value(it) for it in node.attribute}
    lookup = {"plugin_namespace": b"acme", "plugin_version": version.encode()}
    assert (node.domain, attributes) == (
        "acme",
        {"scale": 2.0, "sign": 0, "float32_inputs": 3, **lookup},
    )
    assert [it.name for it in fixed.model.functions] == functions

    standard = trtmend.fix(fixed.path, flag, "--plugins=never")
    assert "Fold" not in standard.ops and not standard.model.functions
    assert_equal(standard.run(feed), {"y0": outside.fold(X, scale=2.0)}, 1e-6)


@pytest.mark.parametrize("plugins", ["prefer", "never"])
@pytest.mark.parametrize("inputs", [[X], [X, None], [X, BIAS]], ids=["absent", "omitted", "given"])
def test_an_optional_input(trtmend, rtx, flag, plugins, inputs):
    model, feed = folding(inputs=inputs, sign=1)
    fixed = trtmend.fix(model, flag, "--plugins", plugins)
    expected = {"y0": outside.fold(*inputs, sign="minus")}
    assert_equal(fixed.run(feed), expected, 1e-6)
    rtx.build(fixed.path, feed, expected)


def test_a_length_follows_from_an_inputs(trtmend, flag):
    text = "g (float[3,8] x) => (int64[2] shape) { y = acme.Fold(x) shape = Shape(y) }"
    fixed = trtmend.fix(parse(text, domains=["acme"]), flag, "--plugins=require")
    assert "Fold" not in fixed.ops
    assert_equal(fixed.run({"x": X}), {"shape": np.array([3, 2])})


@pytest.mark.parametrize(
    ("op", "flags"), [("any::fold4", []), ("my::Sum", ["--map=my::Sum=Fold,scale=@factor"])]
)
def test_another_spelling(trtmend, flag, op, flags):
    model, feed = folding(op, factor=3.0)
    fixed = trtmend.fix(model, *flags, flag)
    assert_equal(fixed.run(feed), {"y0": outside.fold(X, scale=3.0)}, 1e-6)


def test_a_mapping_is_checked_against_the_file(trtmend, flag):
    model, _ = folding()
    assert "the operators are" in trtmend.error(model, "--map=a::B=Fold")
    assert "Fold has no attribute `size`" in trtmend.error(model, flag, "--map=a::B=Fold,size=1")


def test_what_cannot_be_written_is_a_blocker(trtmend, flag):
    assert "`scale` is 101.0" in trtmend.blocker(folding(scale=101.0)[0], flag)["cause"]
    assert "opsets after 21" in trtmend.blocker(folding(opset=22)[0], flag)["cause"]


def test_the_next_commands_carry_the_file_and_the_library(trtmend, flag):
    again = shlex.split(trtmend.check(folding()[0], flag)["next_command"])
    report = trtmend.report(*again[1:])
    assert report["builds"] and "libacme.so" in " ".join(report["assumptions"])
    plugins = [it for it in report["next_command"].split() if "Plugins" in it]
    assert plugins == ["--dynamicPlugins=libacme.so"]

    (trtmend.folder / "libacme.so").touch()
    assert f"Plugins={trtmend.folder}/libacme.so" in trtmend.report(*again[1:])["next_command"]
    assert "libacme" not in json.dumps(trtmend.report(*again[1:], "--plugins=never"))


def test_explain(trtmend, flag):
    assert "x (B, N), bias (B) -> y (B, (N // 4))" in trtmend("explain", "Fold", flag).stdout
    assert trtmend("explain", "Fold").returncode == 2


def test_a_file_as_windows_saves_it_and_named_twice(trtmend, flag):
    saved = trtmend.folder / "saved.json"
    saved.write_text(json.dumps(outside.catalog(), indent=1), "utf-8-sig", newline="\r\n")
    model, _ = folding()
    assert trtmend.fix(model, *[f"--operators={saved}"] * 2).model == trtmend.fix(model, flag).model


CONTRACT = "operators", 0, "contract"
FALLBACK = "operators", 0, "fallback", 0
FAULTS = [
    (["trtmend_operators"], 2, "has version 2"),
    (["trtmend_operators"], None, "does not list operators"),
    (["operators"], outside.catalog()["operators"] * 2, "listed twice"),
    (["operators", 0, "spellings"], ["a::B=Knn"], "the operators are Fold"),
    ([*CONTRACT, "name"], "Relu", "a standard operator has that name"),
    ([*CONTRACT, "name"], "Knn", "trtmend has an operator of that name"),
    ([*CONTRACT, "name"], "a b", "its name must be"),
    ([*CONTRACT, "namespace"], "trtmend", "is trtmend's"),
    ([*CONTRACT, "namespace"], "", "its namespace"),
    ([*CONTRACT, "summary"], "\x1b[2J", "control character"),
    ([*CONTRACT, "colour"], 1, "unknown field `colour`"),
    ([*CONTRACT, "forms"], [], "no form"),
    ([*CONTRACT, "attributes", 0, "default"], -1, "the default of `scale`"),
    ([*CONTRACT, "attributes", 0, "name"], "plugin_x", "no attribute may be named"),
    ([*CONTRACT, "inputs", 0, "elements"], ["int8"], "inputs[0].elements[0]: unknown variant"),
    ([*CONTRACT, "inputs", 1, "optional", "like"], 1, "the filler of `bias`"),
    ([*CONTRACT, "outputs", 0, "element"], {"like_input": 2}, "output `y`"),
    ([*CONTRACT, "forms", 0, "inputs"], [[]], "one shape for each"),
    ([*CONTRACT, "forms", 0, "outputs", 0], [{"named": "Q"}], "`Q` is no length"),
    ([*CONTRACT, "forms", 0, "outputs", 0], [{"attribute": "scale"}], "`scale` is no length"),
    ([*FALLBACK, "opsets", "start"], 16, "another opset"),
    ([*FALLBACK, "opsets", "end"], 1, "ranges of opsets"),
    ([*FALLBACK, "onnx"], "?", "not base64"),
    ([*FALLBACK, "onnx"], "AAAA", "cannot be read"),
    ([*FALLBACK, "onnx"], outside.encoded(outside.BODY.replace("= Add", "= my.Add")), "my::Add"),
    ([*FALLBACK, "onnx"], outside.encoded(outside.BODY.replace("(y)", "(y, sums)")), "outputs of"),
]


@pytest.mark.parametrize(("path", "value", "cause"), FAULTS, ids=[it[2] for it in FAULTS])
def test_a_faulty_file_is_refused(trtmend, path, value, cause):
    catalog = outside.catalog()
    functools.reduce(operator.getitem, path[:-1], catalog)[path[-1]] = value
    file = outside.save(trtmend.folder / "faulty.json", catalog)
    message = trtmend.error(folding()[0], "--operators", file)
    assert "faulty.json" in message and cause in message


def test_an_unreadable_file_and_a_clash_of_two(trtmend, flag):
    model, other = folding()[0], trtmend.folder / "other.json"
    assert "No such file" in trtmend.error(model, "--operators", other)
    other.write_text('{"trtmend_operators": 1,\n')
    assert "not JSON" in trtmend.error(model, "--operators", other)
    other.write_text(json.dumps(outside.catalog()).replace('"acme"', '"other"'))
    assert "acme.json has an operator of" in trtmend.error(model, flag, "--operators", other)
