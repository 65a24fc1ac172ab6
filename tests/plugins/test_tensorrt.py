"""The library in real TensorRT: the lean runtimes, and TensorRT-RTX's parser. None needs a GPU."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from families import EXAMPLES
from models import make_model, plugin_node
from plugin_build import binaries
from plugin_host import NAMESPACE, Driver, Host

CASES = {case.op: case for case in EXAMPLES}
CREATORS = [[op, version, NAMESPACE] for op in sorted(CASES) for version in "12"]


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
        for case in CASES.values():
            for version in "12":
                case.assert_right(host.call(case.op, version, case.attributes, case.inputs).outputs)


def test_deregistering_takes_every_creator_off_the_list(major, runtime):
    with Host(major, Driver.NONE) as host:
        listed = host.load_into(runtime, ["loadLibrary", "deregisterLibrary"])
    assert [it for it in listed if it[2] == NAMESPACE] == []


IN_PYTHON = """
import ctypes, json, sys
import numpy as np
import tensorrt_lean_libs
import tensorrt_lean_bindings as trt

class PrintErrors(trt.IErrorRecorder):
    def report_error(self, code, message):
        print(message)
        return False

library, way, runtime, operators = sys.argv[1:]
if way == "CDLL, with TensorRT global":
    ctypes.CDLL(runtime, ctypes.RTLD_GLOBAL)
registry = trt.get_plugin_registry()
registry.error_recorder = recorder = PrintErrors()
assert registry.load_library(library) if way == "load_library" else ctypes.CDLL(library)
for name, attributes in json.loads(operators).items():
    arrays = [np.array(it, ndmin=1) for it in attributes.values()]
    arrays = [it.astype("f4" if it.dtype.kind == "f" else "i4") for it in arrays]
    types = {"f": trt.PluginFieldType.FLOAT32, "i": trt.PluginFieldType.INT32}
    fields = [trt.PluginField(key, it, types[it.dtype.kind]) for key, it in zip(attributes, arrays)]
    fields = trt.PluginFieldCollection(fields)
    v2, v3 = (registry.get_creator(name, version, "trtmend") for version in "12")
    assert v3.create_plugin("node", fields, trt.TensorRTPhase.BUILD)
    # clone and serialize are called by NVIDIA's compiled code, through its idea of the slots.
    state = bytes(v2.create_plugin("node", fields).clone().serialize())
    restored = v2.deserialize_plugin("node", state)
    assert bytes(restored.serialize()) == state
    headers = (restored.tensorrt_version & 0xFFFFFF) // 10000
    print(restored.plugin_type, headers, state.hex())
registry.error_recorder = None
"""


@pytest.mark.parametrize("way", ["load_library", "CDLL", "CDLL, with TensorRT global"])
def test_the_python_bindings_create_clone_and_serialize(host, major, lean, runtime, way):
    operators = json.dumps({op: case.attributes for op, case in CASES.items()})
    done = run_python(IN_PYTHON, way, runtime, operators, PYTHONPATH=str(lean))
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines() == [
        f"{op} {major} {host.build(op, '1', case.attributes, case.inputs).state[0].data.hex()}"
        for op, case in CASES.items()
    ]


PRELOADED = """
import tensorrt_lean_libs
import tensorrt_lean_bindings as trt
print(sum(it.plugin_namespace == "trtmend" for it in trt.get_plugin_registry().all_creators))
"""


def test_preloading_registers_if_tensorrt_is_preloaded_too(lean, runtime):
    library = binaries().library
    for preload, count in [(f"{runtime}:{library}", len(CREATORS)), (f"{library}", 0)]:
        done = run_python(PRELOADED, PYTHONPATH=str(lean), LD_PRELOAD=preload)
        assert (done.stdout, done.stderr) == (f"{count}\n", "")


IN_RTX = """
import ctypes, json, os, resource, sys
import tensorrt_rtx_libs
import tensorrt_rtx_bindings as trt

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
library, way, *models = sys.argv[1:]
logger = trt.Logger(trt.Logger.VERBOSE)
builder = trt.Builder(logger)
registry = trt.get_plugin_registry()
assert registry.load_library(library) if way == "load_library" else ctypes.CDLL(library)
ours = [it for it in registry.all_creators if it.plugin_namespace == "trtmend"]
declared = [(it.name, f.name, f.type.name, f.size) for it in ours for f in it.field_names]
print("declared:", json.dumps(declared), flush=True)
for model in models:
    # TensorRT-RTX has no plugin layers, so it aborts just after creating a plugin.
    if os.fork() == 0:
        log = os.open(model + ".log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        os.dup2(log, 1), os.dup2(log, 2)
        network = builder.create_network(0)
        print("parsed:", trt.OnnxParser(network, logger).parse_from_file(model), flush=True)
        os._exit(0)
    os.wait()
"""


@pytest.fixture(scope="module")
def declared():
    """Each attribute as TensorRT-RTX sees it: operator, name, type and largest length."""
    return json.loads(
        run_python(IN_RTX, "load_library").stdout.partition("declared:")[2].split("\n")[0]
    )


def parse_with_rtx(folder, calls, way="load_library"):
    """The parser's log for each pair of an operator and its attributes."""
    paths = [folder / f"{number}.onnx" for number in range(len(calls))]
    for path, (op, attributes) in zip(paths, calls, strict=True):
        feed = {f"x{position}": array for position, array in enumerate(CASES[op].inputs)}
        node = plugin_node(op, [*feed], "y", **attributes)
        path.write_bytes(make_model([node], feed, ["y"]).SerializeToString())
    done = run_python(IN_RTX, way, *paths)
    assert done.returncode == 0, done.stderr
    return [path.with_suffix(".onnx.log").read_text() for path in paths]


def test_the_parser_creates_every_plugin_from_a_nodes_attributes(tmp_path):
    logs = parse_with_rtx(tmp_path, [(op, case.attributes) for op, case in CASES.items()])
    for op, log in zip(CASES, logs, strict=True):
        assert f"Successfully created plugin: {op}" in log


def test_the_parser_passes_every_attribute_whole(tmp_path, declared):
    """Each gets one value too many, which the plugin's refusal then quotes."""
    assert {op for op, *_ in declared} >= {op for op, it in CASES.items() if it.attributes}
    calls, quotes = [], []
    for op, name, kind, length in declared:
        values = [it + 0.5 if kind == "FLOAT32" else it for it in range(length + 1)]
        calls.append((op, {name: values}))
        quotes.append(f"attribute `{name}` is {values}")
    for quote, log in zip(quotes, parse_with_rtx(tmp_path, calls), strict=True):
        assert quote in log
        assert "Successfully created plugin" not in log


def test_a_plain_dlopen_does_not_make_rtx_abort(tmp_path):
    [log] = parse_with_rtx(tmp_path, [("GridSampler", {})], way="CDLL")
    assert "parsed: False" in log
