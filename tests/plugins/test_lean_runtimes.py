"""The library in TensorRT's real lean runtimes, which need no GPU to load it."""

import json

import pytest

from isolated import run_python
from operators import EXAMPLES
from plugin_build import binaries
from plugin_host import NAMESPACE, Driver, Host

CASES = {case.op: case for case in EXAMPLES}
CREATORS = [[op, version, NAMESPACE] for op in sorted(CASES) for version in "12"]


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
