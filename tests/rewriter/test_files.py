"""Reading and writing: nothing is lost, imperfect files are accepted, and broken ones refused."""

import gzip
import io
import os
import pickle
import subprocess
import zipfile

import numpy as np
import onnx
import pytest
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from external_data import with_external_data
from harness import assert_equal, executable, normal, parse


def fill(message, depth=3):
    """Sets every field that `message` leaves unset, other than those that define the graph."""
    structure = {"node", "initializer", "sparse_initializer", "input", "output", "functions"}
    for field in message.DESCRIPTOR.fields:
        is_set = any(field is it for it, _ in message.ListFields())
        if is_set or field.name in structure or field.containing_oneof:
            continue
        if field.message_type is None:
            value = {field.TYPE_STRING: field.name, field.TYPE_BYTES: b"\xff"}.get(field.type, 1)
            if field.is_repeated:
                getattr(message, field.name).append(value)
            else:
                setattr(message, field.name, value)
        elif depth:
            inner = getattr(message, field.name)
            fill(inner.add() if field.is_repeated else inner, depth - 1)
    return message


def rich_model():
    """A model that no rule touches, with every kind of message in it."""
    model = parse(
        """g (float[n,3] x, bool flag) => (float[n,3] y, float[2] z) {
            a = Add(x, w)
            b = If(flag) <then_branch = t () => (float[n,3] r) { r = Relu(a) },
                          else_branch = e () => (float[n,3] r) { r = Clip(a, , top) }>
            y = own.Kernel <plugin_version = "1", alpha = 2.0> (b)
            z = own.Other <plugin_version = "1"> (sparse, listed, words)
        }
        <domain: "own", opset_import: ["": 17]>
        Kernel <plugin_version, alpha: float = 1.0> (p) => (q) {
            q = Elu <alpha: float = @alpha> (p)
        }
        """,
        domains=["own"],
        w=normal(3),
        top=np.float32(1),
    )
    graph = model.graph
    graph.initializer.append(helper.make_tensor("listed", TensorProto.FLOAT16, [2], [1.0, 2.0]))
    graph.initializer.append(helper.make_tensor("words", TensorProto.STRING, [1], [b"\xff"]))
    graph.initializer[0].doc_string = "weights"
    fill(graph.initializer[0].metadata_props.add())
    values = numpy_helper.from_array(normal(1), "sparse")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.array([1])), [2])
    graph.sparse_initializer.append(sparse)
    kind = helper.make_sequence_type_proto(graph.input[0].type)
    for number, value in enumerate([values, sparse, kind, 1, 0.5, b"\xff"]):
        graph.node[3].attribute.append(helper.make_attribute(f"one{number}", value, "doc"))
        graph.node[3].attribute.append(helper.make_attribute(f"two{number}", [value, value]))
    branch = graph.node[1].attribute[0].g
    graph.node[3].attribute.append(helper.make_attribute("graphs", [branch, branch]))
    graph.value_info.append(helper.make_tensor_value_info("a", TensorProto.FLOAT, ["n", 3]))
    function = model.functions[0]
    function.overload = ""
    for message in [graph.node[3], graph.input[0], graph.value_info[0], graph, function, model]:
        fill(message)
    return model


@pytest.mark.parametrize("ir_version", range(1, onnx.IR_VERSION + 1))
def test_an_untouched_model_is_written_back_byte_for_byte(trtmend, ir_version):
    model = rich_model()
    model.ir_version = ir_version
    fixed = trtmend.attempt(model)
    assert fixed.report["changes"] == []
    assert fixed.model == model
    assert fixed.path.read_bytes() == model.SerializeToString()


def test_fields_of_a_future_ir_version_are_not_dropped_silently(trtmend):
    model = parse("g (float[1] x) => (float[1] y) { y = Relu(x) }", ir_version=99)
    assert trtmend.attempt(model).model == model
    field_1000 = b"\xc0\x3e\x01"
    newer = onnx.ModelProto.FromString(model.SerializeToString() + field_1000)
    assert "IR version 99" in trtmend.error(newer)


@pytest.mark.parametrize("one_file", [True, False])
def test_external_data_follows_the_model_to_another_folder(trtmend, tmp_path, rtx, one_file):
    source, examples = with_external_data(tmp_path / "in é", all_tensors_to_one_file=one_file)
    fixed = trtmend.fix(source)
    for file in source.parent.iterdir():
        file.unlink()
    assert fixed.path.stat().st_size < 1024
    for feed, expected in examples:
        assert_equal(fixed.run(feed), expected)
    rtx.build(fixed.path, feed, expected)


def move_and_link(file, destination):
    destination.parent.mkdir(parents=True, exist_ok=True)
    file.rename(destination)
    file.symlink_to(os.path.relpath(destination, file.parent))


@pytest.mark.parametrize("shares_blobs", [False, True])
def test_a_model_in_the_hugging_face_cache_is_ordinary(trtmend, tmp_path, shares_blobs):
    repository = tmp_path / "hub/models--owner--name"
    source, examples = with_external_data(repository / "snapshots/1234/onnx", location="weights")
    move_and_link(source, repository / "blobs/aa")
    move_and_link(source.with_name("weights"), repository / "blobs/bb")
    if shares_blobs:
        move_and_link(repository / "blobs/bb", tmp_path / "hub/blobs/cc/cccc")
    fixed = trtmend.attempt(source)
    for feed, expected in examples:
        assert_equal(fixed.run(feed), expected)


@pytest.mark.parametrize("folder", ["model", "hub/models--owner--name/snapshots/1234"])
def test_a_link_out_of_the_models_folder_is_refused(trtmend, tmp_path, folder):
    source, _ = with_external_data(tmp_path / folder, location="weights")
    move_and_link(source.with_name("weights"), tmp_path / "hub/private")
    assert "not in the model's folder" in trtmend.error(source)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("location", "../weights", "not in the model's folder"),
        ("location", "/weights", "not in the model's folder"),
        ("location", "missing", "cannot read"),
        ("offset", "99999999", "does not hold the range"),
        ("length", "8", "does not match"),
    ],
)
def test_bad_external_data_is_refused(trtmend, tmp_path, key, value, message):
    source, _ = with_external_data(tmp_path, location="weights")
    model = onnx.load(source, load_external_data=False)
    next(it for it in model.graph.initializer[0].external_data if it.key == key).value = value
    assert message in trtmend.error(model)


def test_nodes_out_of_order_are_sorted(trtmend):
    model = parse("g (float[2] x) => (float[2] y) { y = Add(b, a) b = Neg(a) a = Exp(x) }")
    assert trtmend.fix(model).ops == ["Exp", "Neg", "Add"]


def test_attributes_without_a_type_are_read(trtmend):
    model = parse("g (float[2,3] x) => (float[3,2] y) { y = Transpose <perm = [1, 0]> (x) }")
    model.graph.node[0].attribute[0].ClearField("type")
    assert trtmend.fix(model).node("Transpose").attribute[0].type == AttributeProto.INTS


def test_a_missing_custom_import_is_added(trtmend):
    model = parse('g (float[1] x) => (float[1] y) { y = own.Op <plugin_version = "1"> (x) }')
    imports = trtmend.fix(model).model.opset_import
    assert [(it.domain, it.version) for it in imports] == [("", 17), ("own", 1)]


@pytest.mark.parametrize(
    ("node", "ir_version", "opset"),
    [("Unsqueeze <axes = [0]> (x)", 8, 12), ("Unsqueeze(x, axes)", 6, 13), ("Flatten(x)", 6, 11)],
)
def test_a_missing_standard_import_is_guessed_and_said(trtmend, node, ir_version, opset):
    model = parse(f"g (float[1] x) => (float[1,1] y) {{ y = {node} }}", 1, ir_version, axes=[0])
    del model.opset_import[:]
    fixed = trtmend.fix(model)
    assert fixed.opset == opset
    assert f"read as opset {opset}" in fixed.report["assumptions"][0]


def test_a_branch_may_return_an_outer_value(trtmend):
    model = parse("""g (float[2] x, bool flag) => (float[2] y) {
        y = If(flag) <then_branch = t () => (float[2] x) {},
                      else_branch = e () => (float[2] r) { r = Neg(x) }>
    }""")
    feed = {"x": normal(2), "flag": np.array(True)}
    assert_equal(trtmend.fix(model).run(feed), {"y": feed["x"]})


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("y = Add(x, a) a = Neg(y)", "cycle"),
        ("y = Neg(ghost)", '"ghost", which nothing produces'),
        ("y = Neg(x) y = Exp(x)", "defined twice"),
        ("z = Neg(x)", 'nothing produces the output "y"'),
    ],
)
def test_a_graph_without_meaning_is_refused(trtmend, nodes, message):
    assert message in trtmend.error(parse(f"g (float[1] x) => (float[1] y) {{ {nodes} }}"))


@pytest.mark.parametrize("dims", [[4], [-3], [2**62, 2**62]])
def test_a_tensor_that_does_not_fit_its_shape_is_refused(trtmend, dims):
    model = parse("g (float[3] x) => (float[3] y) { y = Add(x, w) }", w=normal(3))
    model.graph.initializer[0].dims[:] = dims
    assert 'tensor "w"' in trtmend.error(model)


def test_an_input_whose_size_overflows_is_refused(trtmend):
    model = parse(f"g (float[{2**32},n,{2**31}] x) => (float[?,?,?] y) {{ y = Relu(x) }}")
    assert 'of input "x" overflow' in trtmend.error(model)


def test_a_function_with_two_meanings_is_refused(trtmend):
    function = '<domain: "own", opset_import: ["": 17]> F (p) => (q) {{ q = {}(p) }}'.format
    main = "g (float[1] x) => (float[1] y) { y = own.F(x) }"
    assert trtmend.attempt(parse(main + function("Exp") + function("Exp"))).ops == ["Exp"]
    assert '"F" is defined twice' in trtmend.error(parse(main + function("Exp") + function("Neg")))


def zipped(name):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr(name, "contents")
    return archive.getvalue()


LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 131072\n"


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "is empty"),
        (b"not a model", "is not an ONNX file"),
        (rich_model().SerializeToString()[:200], "is cut short"),
        (onnx.ModelProto(ir_version=8).SerializeToString(), "has no graph"),
        (LFS_POINTER, "is a Git LFS pointer"),
        (zipped("archive/data.pkl"), "is a PyTorch checkpoint"),
        (pickle.dumps(0x1950A86A20F9469CFC6C, protocol=2), "is a PyTorch checkpoint"),
        (zipped("model.onnx"), "is a zip archive"),
        (gzip.compress(b"model"), "is a gzip archive"),
        (b"ptrt\0\0\0\0", "is a TensorRT engine"),
        (b"ftrt\0\0\0\0", "is a TensorRT engine"),
        (b'\x40\0\0\0\0\0\0\0{"w":', "is a safetensors file"),
        (b"<!doctype html>", "is a web page"),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_a_file_that_is_no_model_is_named(trtmend, tmp_path, contents, message):
    (tmp_path / "bad.onnx").write_bytes(contents)
    assert message in trtmend.error(tmp_path / "bad.onnx")


def test_weights_that_are_no_weights_are_named(trtmend, tmp_path):
    source, _ = with_external_data(tmp_path, location="weights")
    (tmp_path / "weights").write_bytes(LFS_POINTER)
    assert '"weights" is a Git LFS pointer' in trtmend.error(source)
    (tmp_path / "weights").unlink()
    os.mkfifo(tmp_path / "weights")
    assert "not a regular file" in trtmend.error(source)


def test_a_model_may_come_through_a_pipe(tmp_path):
    model = rich_model().SerializeToString()
    command = [executable(), "fix", "/dev/stdin", "-o", tmp_path / "out.onnx"]
    subprocess.run(command, input=model, capture_output=True)
    assert (tmp_path / "out.onnx").read_bytes() == model
