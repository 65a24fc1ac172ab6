"""Finding TensorRT, and keeping its process and its failures away from the user's files."""

import os
import re
import signal
import sys
import time
import venv
from pathlib import Path

import numpy as np
import onnx
import pytest

from harness import parse
from plugin_build import ROOT

PLAIN = parse("g (float[2,3] x) => (float[2,3] y) { a = Relu(x) b = Sin(a) y = Neg(b) }")
DYNAMIC = parse("g (float[N,3] x) => (float[N,3] y) { y = Relu(x) }")


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(pid):
    try:
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def children(trtmend):
    return [call[1] for call in trtmend.calls if call[0] == "build"]


def test_a_model_that_builds_costs_one_build(trtmend):
    built = trtmend.build(PLAIN)
    assert built.report["target"] == "rtx1.7"
    assert (built.builds, built.rules, built.engine.stat().st_size > 0) == (1, [], True)
    assert "Building with TensorRT-RTX 1.7" in built.progress


@pytest.mark.parametrize("action", ["check", "fix"])
def test_check_and_fix_take_the_installed_release_and_claim_no_engine(trtmend, action):
    arguments = [action, trtmend.save(PLAIN), *["-o", "fixed.onnx"] * (action == "fix")]
    report = trtmend.report(*arguments, "--target=auto")
    assert report["target"] == "rtx1.7" and "engine" not in report
    said = trtmend.stand_in(version="8.6.1")(*arguments, "--target=auto").stdout
    assert "no known blockers for trt8.6" in said and "  trtmend build " in said


def test_without_tensorrt_it_says_what_it_sought_and_how_to_install_it(trtmend, tmp_path):
    venv.create(tmp_path / "bare")
    said = trtmend.refusal(PLAIN, "--python", tmp_path / "bare/bin/python")
    assert all(it in said for it in ["bare/bin/python", "tensorrt_rtx_bindings", "pip install"])
    assert "cannot run missing" in trtmend.refusal(PLAIN, "--python", "missing")
    assert "Python failed" in trtmend.refusal(PLAIN, "--python", "false")
    trtmend.environment["PATH"] = str(tmp_path)
    assert "`python` or `python3`" in trtmend.refusal(PLAIN)
    assert trtmend("check", trtmend.save(PLAIN), "--target=auto").returncode == 2
    assert trtmend.build(PLAIN, "--python", sys.executable).builds == 1


def test_the_target_chooses_between_the_products(trtmend):
    assert "only TensorRT-RTX 1.7" in trtmend.refusal(PLAIN, "--target=trt10.7")
    trtmend.stand_in(no_builder=True)
    assert "needs a GPU" in trtmend.refusal(PLAIN)
    assert trtmend.build(PLAIN, "--target=rtx1.7").report["builds"]


def test_a_release_that_is_not_known_needs_a_target(trtmend):
    assert "does not know TensorRT 12.0" in trtmend.stand_in(version="12.0.0").refusal(PLAIN)
    assert trtmend.build(PLAIN, "--target=trt11.4").report["builds"]


@pytest.mark.parametrize(
    ("version", "network", "flags"),
    [
        (
            "8.6.1",
            "EXPLICIT_BATCH",
            [["set_flag", "FP16"], ["set_flag", "OBEY"], ["precision", "Neg", True]],
        ),
        ("10.3.0", "STRONGLY_TYPED", []),
        ("11.4.0.106", "STRONGLY_TYPED", []),
    ],
)
def test_each_release_is_asked_in_its_own_way(trtmend, version, network, flags):
    model = parse("g (float[N,3] x) => (float16[N,3] y) { n = Neg(x) y = Cast<to = 10>(n) }")
    shapes = "--min-shapes=x:1x3", "--opt-shapes=x:2x3", "--max-shapes=x:4x3"
    built = trtmend.stand_in(version=version).build(model, *shapes)
    assert built.report["target"] == "trt" + ".".join(version.split(".")[:2])
    assert trtmend.calls[:-1] == [
        ["init_libnvinfer_plugins", ""],
        ["create_network", [network]],
        ["set_shape", "x", [1, 3], [2, 3], [4, 3]],
        *flags,
    ]


def test_our_library_is_loaded_where_the_target_takes_it(trtmend):
    model = ROOT / "examples/pointnet.onnx"
    assert "ThreeInterpolate" not in trtmend.build(model).ops
    assert "takes none" in trtmend.refusal(model, "--load", "libmine.so")
    built = trtmend.stand_in().build(model)
    assert "ThreeInterpolate" in built.ops and built.report["warnings"] == []
    assert ["load_library", "libtrtmend_plugins.so"] in trtmend.calls
    assert "cannot load a plugin library" in trtmend.refusal(model, "--load", model)


def test_an_abort_is_a_failed_build(trtmend):
    built = trtmend.stand_in(aborts=["Sin"]).build(PLAIN, "--max-builds=7")
    assert (built.blocker["check"], built.blocker["op"]) == ("build-failed", "Sin")
    assert all(it in built.blocker["cause"] for it in ["crashes", "SIGABRT", "terminate called"])


def test_a_hang_is_a_failed_build(trtmend):
    built = trtmend.stand_in(hangs=["Sin"]).build(PLAIN, "--timeout=2", "--max-builds=100")
    assert built.blocker["op"] == "Sin" and "after 2s" in built.blocker["cause"]
    assert "--timeout" in built.blocker["remedy"]
    assert not any(map(is_running, children(trtmend)))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_child_and_no_engine(trtmend, number):
    source = trtmend.stand_in(hangs=["Sin"]).save(PLAIN)
    with trtmend.start("build", source, "-o", "model.engine") as process:
        wait_for(lambda: children(trtmend))
        process.send_signal(number)
        assert process.wait(60) == -number
    wait_for(lambda: not is_running(children(trtmend)[0]))
    assert list(trtmend.folder.iterdir()) == [source]
    assert number == signal.SIGKILL or list(trtmend.scratch.iterdir()) == []


def test_a_failed_build_leaves_earlier_results(trtmend):
    results = [trtmend.folder / name for name in ("model.engine", "fixed.onnx")]
    for it in results:
        it.write_text("earlier")
    source = trtmend.stand_in(rejects=["Sin"]).save(PLAIN)
    done = trtmend("build", source, "-o", results[0], "--onnx", results[1])
    assert done.returncode == 1 and "No engine, after" in done.stdout
    assert [it.read_text() for it in results] == ["earlier"] * 2


def test_outputs_are_checked_before_the_build(trtmend):
    source = trtmend.stand_in().save(PLAIN)
    assert "it is the input" in trtmend.refusal(source, "-o", source)
    assert "it is the input" in trtmend.refusal(source, "--reduced", source)
    assert "cannot write" in trtmend.refusal(source, "-o", "missing/model.engine")
    assert "both name" in trtmend.refusal(source, "-o", "same", "--onnx", "./same")
    assert trtmend.calls == []


def test_nothing_is_imported_from_the_working_directory(trtmend):
    for name in ["tensorrt", "json", "engines"]:
        (trtmend.folder / f"{name}.py").write_text("raise SystemExit('imported')")
    trtmend.environment["PYTHONPATH"] = ":/nowhere"
    assert trtmend.build(PLAIN).report["target"] == "rtx1.7"


def test_names_and_paths_stay_text(trtmend):
    name = "a b'\"; $(c)\n{d}\\é"
    model = onnx.ModelProto.FromString(DYNAMIC.SerializeToString())
    model.graph.input[0].name = model.graph.node[0].input[0] = name
    source = trtmend.save(model).rename(trtmend.folder / f"{name}.onnx")
    inputs = trtmend.folder / os.fsdecode(b"\xff 'x.npz")
    np.savez(inputs, **{name: np.ones((5, 3), np.float32)})
    trtmend.stand_in().build(source, "--inputs", inputs)
    assert ["set_shape", name, [5, 3], [5, 3], [5, 3]] in trtmend.calls


def test_external_weights_reach_the_builder(trtmend):
    weights = np.arange(3000, dtype=np.float32)
    model = parse("g (float[3000] x) => (float[3000] y) { y = Add(x, w) }", w=weights)
    onnx.save(model, trtmend.folder / "apart.onnx", save_as_external_data=True)
    built = trtmend.build(trtmend.folder / "apart.onnx")
    np.testing.assert_array_equal(built.constant("w"), weights)


def test_shapes_that_are_not_given_are_stated(trtmend):
    [assumption] = trtmend.build(DYNAMIC).report["assumptions"]
    assert "only a length of 1" in assumption


def test_an_end_that_is_left_out_reaches_the_inputs(trtmend):
    np.savez(trtmend.folder / "two.npz", x=np.ones((2, 3)))
    trtmend.stand_in().build(DYNAMIC, "--inputs=two.npz", "--max-shapes=x:8x3")
    assert ["set_shape", "x", [2, 3], [8, 3], [8, 3]] in trtmend.calls


def test_an_input_that_decides_a_shape_takes_values(trtmend):
    model = parse("g (float[2,6] x, int64[2] s) => (float[?,?] y) { y = Reshape(x, s) }")
    assert "--max-shapes for s" in trtmend.build(model, "--max-builds=1").blocker["remedy"]
    assert trtmend.build(model, "--opt-shapes=s:3x4").report["assumptions"] == []
    np.savez(trtmend.folder / "in.npz", x=np.ones((2, 6)), s=[4, 3])
    assert trtmend.build(model, "--inputs=in.npz").builds == 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--opt-shapes=z:1x3"], 'a shape is given for "z"'),
        (["--opt-shapes=x:1x4"], "cannot be 1x4"),
        (["--opt-shapes=x:9x3", "--max-shapes=x:4x3"], "in --opt-shapes, 9x3, exceeds"),
        (["--inputs=five.npz", "--max-shapes=x:4x3"], "in --inputs, 5x3, exceeds"),
        (["--inputs=other.npz"], 'but no "x"'),
        (["--inputs=absent.npz"], "cannot read absent.npz"),
        (["--inputs=five.npz", "-o", "five.npz"], "both name"),
        (["--tolerance=-1"], "tolerance"),
    ],
)
def test_bad_shapes_and_inputs_are_refused(trtmend, flags, cause):
    np.savez(trtmend.folder / "five.npz", x=np.ones((5, 3)))
    np.savez(trtmend.folder / "other.npz", z=np.ones((5, 3)))
    assert cause in trtmend.stand_in().refusal(DYNAMIC, *flags)


def test_the_manual_lists_every_option_of_its_own(trtmend):
    def offered(action):
        return set(re.findall(r"^ {6}(--[a-z-]+)", trtmend(action, "--help").stdout, re.M))

    listed = re.findall(r"^\| `(--[a-z-]+)", (ROOT / "docs/build.md").read_text(), re.M)
    assert set(listed) == offered("build") - offered("fix")
