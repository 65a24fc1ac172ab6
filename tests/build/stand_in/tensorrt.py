"""Stands in for the bindings of TensorRT 8.6 to 11, which cannot be run without a GPU.

An engine is the model itself, and ONNX Runtime runs it. The variable STAND_IN holds these settings:

    version                    as `tensorrt.__version__`
    log                        a file that gets a line for each call of interest
    rejects, aborts, hangs     operators. That happens to a model that has them all
    no_builder                 `Builder` fails, as it does without a driver
    shape                      what every output's shape is said to be
    gpu                        there is a GPU, and Polygraphy's TrtRunner runs the "engine"
    fault                      a tensor to which the engine adds 1
    hides                      a package that is not installed
"""

import ctypes
import enum
import json
import os
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import onnx

SETTINGS = json.loads(os.environ["STAND_IN"])
__version__ = SETTINGS["version"]
MAJOR = int(__version__.split(".")[0])

# Each release has only its own flags.
FLAGS = {8: ["EXPLICIT_BATCH"], 10: ["EXPLICIT_BATCH", "STRONGLY_TYPED"], 11: ["STRONGLY_TYPED"]}
NetworkDefinitionCreationFlag = enum.IntEnum("Flag", FLAGS.get(MAJOR, FLAGS[11]), start=0)
if MAJOR < 11:
    BuilderFlag = SimpleNamespace(FP16="FP16", INT8="INT8", OBEY_PRECISION_CONSTRAINTS="OBEY")
LayerType = SimpleNamespace(QUANTIZE="QuantizeLinear", DEQUANTIZE="DequantizeLinear")
float16, float32, int32 = onnx.TensorProto.FLOAT16, onnx.TensorProto.FLOAT, onnx.TensorProto.INT32


def note(*call):
    with open(SETTINGS["log"], "a") as log:
        print(json.dumps(call), file=log)


def operators(graph):
    inner = (operators(it.g) for node in graph.node for it in node.attribute)
    return {node.op_type for node in graph.node}.union(*inner)


class ILogger:
    ERROR = 1


def init_libnvinfer_plugins(logger, namespace):
    note("init_libnvinfer_plugins", namespace)


def get_plugin_registry():
    return SimpleNamespace(load_library=lambda path: note("load_library", Path(path).name))


class Layer:
    def __init__(self, node, types):
        self.type, self.num_inputs, self.num_outputs = node.op_type, len(node.input), 1
        self.get_input = lambda at: SimpleNamespace(dtype=types.get(node.input[at]))
        self.get_output = lambda at: SimpleNamespace(dtype=types.get(node.output[at]))
        self.get_output_type = lambda at: self.get_output(at).dtype

    precision = property(fset=lambda self, to: note("precision", self.type, to == float32))


class Network:
    def read(self, model):
        def tensor(info, shape=None):
            dims = [it.dim_value or -1 for it in info.type.tensor_type.shape.dim]
            return SimpleNamespace(name=info.name, shape=shape or dims, is_shape_tensor=False)

        self.model, graph = model, model.graph
        inferred = onnx.shape_inference.infer_shapes(model).graph
        declared = [*inferred.input, *inferred.value_info, *inferred.output]
        types = {it.name: it.type.tensor_type.elem_type for it in declared}
        inputs, layers = list(map(tensor, graph.input)), [Layer(it, types) for it in graph.node]
        outputs = [tensor(it, SETTINGS.get("shape")) for it in graph.output]
        self.num_inputs, self.get_input = len(inputs), inputs.__getitem__
        self.num_outputs, self.get_output = len(outputs), outputs.__getitem__
        self.num_layers, self.get_layer = len(layers), layers.__getitem__


class OnnxParser:
    def __init__(self, network, logger):
        self.network = network

    def parse_from_file(self, path):
        # Every part that is cut out must be a valid model.
        onnx.checker.check_model(path)
        self.network.read(onnx.load(path))
        return True


class Builder:
    def __init__(self, logger):
        if SETTINGS.get("no_builder"):
            raise TypeError("pybind11::init(): factory function returned nullptr")
        self.logger = logger

    def create_network(self, flags):
        note("create_network", [it.name for it in NetworkDefinitionCreationFlag if flags >> it & 1])
        return Network()

    def create_optimization_profile(self):
        return SimpleNamespace(set_shape=lambda *shapes: note("set_shape", *shapes))

    def create_builder_config(self):
        return SimpleNamespace(
            add_optimization_profile=lambda _: 0, set_flag=lambda flag: note("set_flag", flag)
        )

    def build_serialized_network(self, network, config):
        note("build", os.getpid())
        print("TensorRT prints things too")

        def suffers(fault):
            return fault in SETTINGS and operators(network.model.graph) >= set(SETTINGS[fault])

        if suffers("aborts"):
            print("terminate called after throwing an instance", file=sys.stderr, flush=True)
            os.abort()
        if suffers("hangs"):
            time.sleep(600)
        if suffers("rejects"):
            self.logger.log(ILogger.ERROR, "[optimizer.cpp::decide::17] Internal Error")
            return None
        return with_fault(network.model).SerializeToString()


def with_fault(model):
    graph, name = model.graph, SETTINGS.get("fault")
    for position, node in enumerate(graph.node):
        if node.output[0] == name:
            node.output[0] = "faultless"
            graph.initializer.append(onnx.helper.make_tensor("fault", 1, [], [1.0]))
            graph.node.insert(
                position + 1, onnx.helper.make_node("Add", [*node.output, "fault"], [name])
            )
            break
    return model


def pretend_to_have_a_gpu():
    import polygraphy.backend.onnxrt as onnxrt

    def succeed(*_):
        return 0

    driver = SimpleNamespace(cuInit=succeed, cuDeviceGet=succeed, cuDeviceGetAttribute=succeed)
    load = ctypes.CDLL
    ctypes.CDLL = lambda name: driver if name == "libcuda.so.1" else load(name)
    sys.modules["polygraphy.backend.trt"] = SimpleNamespace(
        EngineFromBytes=onnxrt.SessionFromOnnx, TrtRunner=onnxrt.OnnxrtRunner
    )


if SETTINGS.get("gpu"):
    pretend_to_have_a_gpu()
if "hides" in SETTINGS:
    sys.modules[SETTINGS["hides"]] = None
