"""run_model.py sends every plugin node through the library, wherever the node is."""

import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import AttributeProto, helper, numpy_helper

from models import make_graph, make_model, opsets, plugin_node
from operators import grid_sampler
from operators.grid_sampler import grid_sample
from operators.three_interpolate import three_interpolate
from plugin_build import ROOT
from plugin_host import NAMESPACE, Driver
from samples import assert_close, images, points

node = helper.make_node
ON = f"on {Driver.best().value}"

X, INDICES, WEIGHTS = points(np.random.default_rng(0), 1, 2, 5, 5)
FEED = {"x": X, "indices": INDICES, "weights": WEIGHTS}


def interpolate(source, output, version="2"):
    return plugin_node("ThreeInterpolate", [source, "indices", "weights"], output, version)


def expected(features):
    return three_interpolate(features, INDICES, WEIGHTS)


@pytest.fixture
def run(tmp_path):
    def run(model, feed, **save_options):
        (tmp_path / "model").mkdir()
        onnx.save(model, tmp_path / "model" / "fixed.onnx", **save_options)
        np.savez(tmp_path / "in.npz", **feed)
        command = [
            sys.executable,
            ROOT / "tests/run_model.py",
            "model/fixed.onnx",
            "in.npz",
            "out.npz",
        ]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        if done.returncode:
            assert not (tmp_path / "out.npz").exists()
            raise ChildProcessError(done.stderr)
        return done.stdout.strip(), dict(np.load(tmp_path / "out.npz"))

    return run


def test_the_function_body_is_ignored(run):
    wrong_body = helper.make_function(
        NAMESPACE, "ThreeInterpolate", [*FEED], ["y"], [node("Neg", ["x"], ["y"])], opsets()
    )
    nodes = [node("Abs", ["x"], ["a"]), interpolate("a", "b"), node("Add", ["a", "b"], ["file"])]
    said, outputs = run(make_model(nodes, FEED, ["file", "b"], functions=[wrong_body]), FEED)
    assert said == f"1 plugin node ran {ON}"
    assert_close(outputs["b"], expected(abs(X)))
    assert_close(outputs["file"], abs(X) + expected(abs(X)))


def test_opset_9_in_float16_with_external_data(run):
    half = X.astype(np.float16)
    constants = {"indices": INDICES, "weights": WEIGHTS, "two": np.full(X.shape, 2, np.float16)}
    initializers = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    nodes = [node("Mul", ["x", "two"], ["a"]), interpolate("a", "y", version="1")]
    model = make_model(nodes, {"x": half} | constants, ["y"], initializers, opset=9, ir_version=3)
    said, outputs = run(model, {"x": half}, save_as_external_data=True, size_threshold=0)
    assert said == f"1 plugin node ran {ON}"
    assert_close(outputs["y"], expected(2 * half))


def test_a_model_without_plugins(run):
    said, outputs = run(make_model([node("Neg", ["x"], ["y"])], {"x": X}, ["y"]), {"x": X})
    assert said == "0 plugin nodes ran"
    assert_close(outputs["y"], -X)


def test_an_if_inside_a_loop_that_stops_early(run):
    branches = {
        "then_branch": make_graph([interpolate("state", "t")], {}, ["t"]),
        "else_branch": make_graph([node("Neg", ["state"], ["e"])], {}, ["e"]),
    }
    body = [
        node("Less", ["trip", "last"], ["go_on"]),
        node("If", ["go_on"], ["next"], **branches),
        node("Identity", ["next"], ["scanned"]),
    ]
    arguments = {"trip": np.int64(0), "going": np.True_, "state": X}
    graph = make_graph(body, arguments, ["go_on", "next", "scanned"])
    feed = FEED | {"trips": np.int64(9), "start": np.True_, "last": np.int64(2)}
    loop = node("Loop", ["trips", "start", "x"], ["y", "all"], body=graph)
    said, outputs = run(make_model([loop], feed, ["y", "all"]), feed)
    assert said == f"1 plugin node ran {ON}, in 2 calls"
    twice = expected(expected(X))
    assert_close(outputs["all"], np.stack([expected(X), twice, -twice]))
    assert_close(outputs["y"], -twice)


def test_a_function_that_passes_an_attribute_on(run):
    sampler = plugin_node("GridSampler", ["a", "b"], "c")
    sampler.attribute.add(name="padding_mode", type=AttributeProto.INT, ref_attr_name="padding")
    default = helper.make_attribute("padding", grid_sampler.REFLECTION)
    function = helper.make_function(
        "local", "Warp", ["a", "b"], ["c"], [sampler], opsets(), attribute_protos=[default]
    )
    image, grid = images(np.random.default_rng(1), (1, 2, 3, 4), (5, 6), reach=3)
    feed = {"image": image, "grid": grid}
    nodes = [
        node("Warp", [*feed], ["given"], domain="local", padding=grid_sampler.BORDER),
        node("Warp", [*feed], ["default"], domain="local"),
    ]
    model = make_model(nodes, feed, ["given", "default"], ir_version=9, functions=[function])
    said, outputs = run(model, feed)
    assert said == f"2 plugin nodes ran {ON}"
    for name, padding in [("given", grid_sampler.BORDER), ("default", grid_sampler.REFLECTION)]:
        assert_close(outputs[name], grid_sample(image, grid, 0, padding, 0))


def test_a_plugin_that_cannot_be_reached_is_an_error(run):
    body = make_graph([interpolate("row", "z")], {"row": X}, ["z"])
    feed = FEED | {"x": X[None]}
    scan = node("Scan", ["x"], ["y"], body=body, num_scan_inputs=1)
    with pytest.raises(ChildProcessError, match="a plugin node is inside a Scan"):
        run(make_model([scan], feed, ["y"]), feed)


def test_a_plugins_refusal_is_an_error(run):
    model = make_model([plugin_node("ThreeInterpolate", [*FEED], "y", scale=2)], FEED, ["y"])
    with pytest.raises(ChildProcessError, match="there is no attribute `scale`"):
        run(model, FEED)
