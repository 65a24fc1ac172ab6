"""Small ONNX models with plugin nodes, spelled as the rewriter spells them."""

from onnx import ValueInfoProto, helper

from plugin_host import NAMESPACE


def plugin_node(name, inputs, output, version="2", **attributes):
    attributes |= {"plugin_namespace": NAMESPACE, "plugin_version": version}
    return helper.make_node(name, inputs, [output], domain=NAMESPACE, **attributes)


def make_graph(nodes, inputs, outputs, initializers=()):
    """The inputs are arrays by name. The outputs are left untyped."""
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(it.dtype), it.shape)
        for name, it in inputs.items()
    ]
    results = [ValueInfoProto(name=name) for name in outputs]
    return helper.make_graph(nodes, "graph", declared, results, initializers)


def opsets(version=17):
    return [helper.make_opsetid(*it) for it in [("", version), (NAMESPACE, 1), ("local", 1)]]


def make_model(*graph, opset=17, ir_version=8, functions=()):
    return helper.make_model(
        make_graph(*graph), opset_imports=opsets(opset), ir_version=ir_version, functions=functions
    )
