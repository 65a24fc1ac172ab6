"""The library in TensorRT-RTX's real parser, builder and runtime, which work without a GPU."""

import json

import pytest

from isolated import run_python
from models import make_model, plugin_node
from operators import EXAMPLES

CASES = {case.op: case for case in EXAMPLES}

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
    for op, name, kind, length in (it for it in declared if it[1] != "float32_inputs"):
        values = [it + 0.5 if kind == "FLOAT32" else it for it in range(length + 1)]
        calls.append((op, {name: values}))
        quotes.append(f"attribute `{name}` is {values}")
    for quote, log in zip(quotes, parse_with_rtx(tmp_path, calls), strict=True):
        assert quote in log
        assert "Successfully created plugin" not in log


def test_a_plain_dlopen_does_not_make_rtx_abort(tmp_path):
    [log] = parse_with_rtx(tmp_path, [("GridSampler", {})], way="CDLL")
    assert "parsed: False" in log


BUILD_WITH_LIBRARY = """
import pathlib, shutil, sys
import tensorrt_rtx_libs
import tensorrt_rtx_bindings as trt

library, engine = sys.argv[1:]
copy = shutil.copy(library, engine + ".so")
builder = trt.Builder(logger := trt.Logger())
assert builder.get_plugin_registry().load_library(copy)
network, config = builder.create_network(0), builder.create_builder_config()
x = network.add_input("x", trt.float32, [4])
network.mark_output(network.add_activation(x, trt.ActivationType.RELU).get_output(0))
config.plugins_to_serialize = [copy]
pathlib.Path(engine).write_bytes(builder.build_serialized_network(network, config))
pathlib.Path(copy).unlink()
"""

DESERIALIZE = """
import pathlib, sys
import tensorrt_rtx_libs
import tensorrt_rtx_bindings as trt

logger, engine = trt.Logger(), pathlib.Path(sys.argv[2]).read_bytes()
for runtime in trt.Runtime(logger), trt.Runtime(logger):
    # Without a GPU this fails, but only after it has loaded the engine's libraries.
    runtime.deserialize_cuda_engine(engine)
    creators = runtime.get_plugin_registry().all_creators
    print("ours:", *sorted(it.name for it in creators if it.plugin_namespace == "trtmend"))
"""


def test_an_engine_carries_the_library_into_each_runtime(tmp_path):
    """Its one layer is a Relu, since TensorRT-RTX has no plugin layers."""
    engine = tmp_path / "carrier.engine"
    built = run_python(BUILD_WITH_LIBRARY, engine)
    assert built.returncode == 0, built.stderr
    loaded = run_python(DESERIALIZE, engine, TMPDIR=str(tmp_path))
    found = [it.split()[1:] for it in loaded.stdout.splitlines() if it.startswith("ours:")]
    assert found == [sorted(CASES)] * 2, loaded.stdout + loaded.stderr
