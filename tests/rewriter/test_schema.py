"""proto/onnx.proto describes exactly what the `onnx` package does."""

import onnx
from google.protobuf import descriptor_pb2
from grpc_tools import protoc

from plugin_build import ROOT


def declarations(messages, scope=""):
    for message in messages:
        name = f"{scope}.{message.name}"
        for field in message.field:
            oneof = field.HasField("oneof_index") and message.oneof_decl[field.oneof_index].name
            traits = (field.number, field.label, field.type, field.type_name, field.options.packed)
            yield name, field.name, *traits, field.default_value, oneof
        for enum in message.enum_type:
            yield from ((name, enum.name, value.name, value.number) for value in enum.value)
        yield from declarations(message.nested_type, name)


def test_every_field_matches_the_onnx_package(tmp_path):
    compiled = tmp_path / "onnx.pb"
    assert protoc.main(["protoc", f"-I{ROOT / 'proto'}", f"-o{compiled}", "onnx.proto"]) == 0
    [ours] = descriptor_pb2.FileDescriptorSet.FromString(compiled.read_bytes()).file
    theirs = descriptor_pb2.FileDescriptorProto()
    onnx.ModelProto.DESCRIPTOR.file.CopyToProto(theirs)
    assert set(declarations(ours.message_type)) == set(declarations(theirs.message_type))
