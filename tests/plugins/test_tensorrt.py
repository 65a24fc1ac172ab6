"""The library in real TensorRT: the lean runtimes, and TensorRT-RTX's parser. None needs a GPU."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from families import EXAMPLES
from models import make_model, plugin_node
from plugin_build import binaries
from plugin_host import NAMESPACE, Driver, Host
from samples import example

CREATORS = [
    [op, version, NAMESPACE] for op in sorted({it.op for it in EXAMPLES}) for version in "12"
]


@pytest.fixture
def lean(major):
    folder = Path(sys.prefix, "tensorrt-lean", str(major))
    assert folder.exists(), f"run tests/plugins/install_runtimes.sh {sys.executable}"
    return folder


@pytest.fixture
def runtime(major, lean):
    return lean / "tensorrt_lean_libs" / f"libnvinfer_lean.so.{major}"


def run_python(program, *arguments, **environment):
    """TensorRT may abort, and no two of its versions share a process."""
    command = [sys.executable, "-c", program, binaries().library, *arguments]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize(
    "steps",
    [
        "loadLibrary",
        "dlopen",
        "dlopen loadLibrary",
        "loadLibrary dlopen",
    ],
)
def test_plugins_from_a_real_registry_live_their_whole_life(major, runtime, steps):
    with Host(major, Driver.EXECUTOR) as host:
        listed = host.load_into(runtime, steps.split())
        assert sorted(it for it in listed if it[2] == NAMESPACE) == CREATORS
        host.use_context()
        for case in EXAMPLES:
            for version in "12":
                case.assert_right(host.call(case.op, version, case.attributes, case.inputs).outputs)


def test_deregistering_takes_every_creator_off_the_list(major, runtime):
    with Host(major, Driver.NONE) as host:
        listed = host.load_into(runtime, ["loadLibrary", "deregisterLibrary"])
    assert [it for it in listed if it[2] == NAMESPACE] == []


IN_PYTHON = """
import ctypes, sys
import numpy as np
import tensorrt_lean_libs
import tensorrt_lean_bindings as trt

class PrintErrors(trt.IErrorRecorder):
    def report_error(self, code, message):
        print(message)
        return False

library, way, runtime = sys.argv[1:]
if way == "CDLL, with TensorRT global":
    ctypes.CDLL(runtime, ctypes.RTLD_GLOBAL)
registry = trt.get_plugin_registry()
registry.error_recorder = recorder = PrintErrors()
assert registry.load_library(library) if way == "load_library" else ctypes.CDLL(library)
border = np.int32([1])
for name, fields in {
    "GridSampler": [trt.PluginField("padding_mode", border, trt.PluginFieldType.INT32)],
    "ThreeInterpolate": [],
}.items():
    fields = trt.PluginFieldCollection(fields)
    v2, v3 = (registry.get_creator(name, version, "trtmend") for version in "12")
    assert v3.create_plugin("node", fields, trt.TensorRTPhase.BUILD)
    # clone and serialize are called by NVIDIA's compiled code, through its idea of the slots.
    state = bytes(v2.create_plugin("node", fields).clone().serialize())
    restored = v2.deserialize_plugin("node", state)
    assert bytes(restored.serialize()) == state
    headers = (restored.tensorrt_version & 0xFFFFFF) // 10000
    print(restored.plugin_type, headers, b"padding_mode\\x10\\x01" in state, *(
        field.name for field in v3.field_names
    ))
registry.error_recorder = None
"""


@pytest.mark.parametrize("way", ["load_library", "CDLL", "CDLL, with TensorRT global"])
def test_the_python_bindings_create_clone_and_serialize(major, lean, runtime, way):
    done = run_python(IN_PYTHON, way, runtime, PYTHONPATH=str(lean))
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines() == [
        f"GridSampler {major} True interpolation_mode padding_mode align_corners",
        f"ThreeInterpolate {major} False",
    ]


PARSE_WITH_RTX = """
import ctypes, resource, sys
import tensorrt_rtx_libs
import tensorrt_rtx_bindings as trt

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
library, model, way = sys.argv[1:]
logger = trt.Logger(trt.Logger.VERBOSE)
builder = trt.Builder(logger)
registry = trt.get_plugin_registry()
assert registry.load_library(library) if way == "load_library" else ctypes.CDLL(library)
network = builder.create_network(0)
print("parsed:", trt.OnnxParser(network, logger).parse_from_file(model))
"""


def parse_with_rtx(folder, name, way="load_library", **changes):
    attributes, inputs, _ = example(name)
    feed = {f"x{position}": array for position, array in enumerate(inputs)}
    node = plugin_node(name, [*feed], "y", **attributes | changes)
    path = folder / "model.onnx"
    path.write_bytes(make_model([node], feed, ["y"]).SerializeToString())
    done = run_python(PARSE_WITH_RTX, path, way)
    return done.stdout + done.stderr


@pytest.mark.parametrize("name", ["GridSampler", "ThreeInterpolate"])
def test_the_parser_creates_the_plugin_from_a_nodes_attributes(tmp_path, name):
    # TensorRT-RTX has no plugin layers, so it aborts just after this message.
    log = parse_with_rtx(tmp_path, name)
    assert f"Successfully created plugin: {name}" in log
    assert "not found in plugin node" not in log


def test_the_parser_hears_of_a_bad_attribute(tmp_path):
    log = parse_with_rtx(tmp_path, "GridSampler", padding_mode=7)
    assert "attribute `padding_mode` is 7" in log
    assert "Successfully created plugin" not in log


def test_a_plain_dlopen_does_not_make_rtx_abort(tmp_path):
    assert "parsed: False" in parse_with_rtx(tmp_path, "GridSampler", way="CDLL")
