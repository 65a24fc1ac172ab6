"""`trtmend.build`, and an export straight to an engine, with the real TensorRT-RTX."""

import json
import os
import signal
import subprocess
import sys
import time
import venv
from pathlib import Path

import onnx
import pytest
import torch

import trtmend
from harness import executable, parse
from plugin_build import ROOT

STAND_IN = ROOT / "tests/build/stand_in"


@pytest.fixture
def model(tmp_path):
    path = tmp_path / "-model.onnx"
    onnx.save(parse("g (float[N,3] x) => (float[N,3] y) { y = Relu(x) }"), path)
    return path


def test_it_builds_with_the_running_pythons_tensorrt(model, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(executable()).parent))
    steps, engine, fixed = [], tmp_path / "a; b.engine", tmp_path / "fixed.onnx"
    shapes = {"min_shapes": {"x": (1, 3)}, "opt_shapes": {"x": (5, 3)}, "max_shapes": {"x": (9, 3)}}
    report = trtmend.build(
        model, engine, onnx=fixed, timeout=100, no_run=True, progress=steps.append, **shapes
    )
    assert (report.target, report.engine.built, report.engine.builds) == ("rtx1.7", True, 1)
    assert report.engine.path == str(engine) and engine.stat().st_size and fixed.exists()
    assert "--shapes=x:5x3" in report.next_command and report.engine.builder in str(report)
    assert any("TensorRT-RTX" in it for it in steps)
    assert trtmend.check(model, target="auto").target == "rtx1.7"


def test_a_repair_has_the_builders_message(model, tmp_path, monkeypatch):
    """A stand-in rejects what the table takes, as a release that is not in it may."""
    onnx.save(parse("g (float[2,3] x) => (float[2,3] y) { y = Gelu(x) }", 20, 9), model)
    monkeypatch.setenv("PYTHONPATH", str(STAND_IN))
    settings = {"version": "10.7.0.23", "log": str(tmp_path / "calls"), "rejects": ["Gelu"]}
    monkeypatch.setenv("STAND_IN", json.dumps(settings))
    engine = tmp_path / "model.engine"
    failed = trtmend.build(model, engine, max_builds=1)
    assert failed.blockers and not failed.engine.built and not engine.exists()
    repaired = trtmend.build(model, engine)
    said = [edit.builder_said for change in repaired.changes for edit in change.edits]
    assert repaired.engine.built and any("Internal Error" in (it or "") for it in said)


def test_a_python_without_tensorrt_is_an_error(model, tmp_path):
    venv.create(tmp_path / "bare")
    with pytest.raises(trtmend.Error, match=r"^found no TensorRT.*bare/bin/python"):
        trtmend.build(model, tmp_path / "model.engine", python=tmp_path / "bare/bin/python")


def test_a_lost_report_is_not_taken_for_bad_input(model, tmp_path, monkeypatch):
    full = tmp_path / "trtmend"
    full.write_text('#!/bin/sh\nexec trtmend "$@" > /dev/full\n')
    full.chmod(0o755)
    monkeypatch.setattr("trtmend._process.command_path", lambda: full)
    with pytest.raises(OSError, match=r"wrote its files.*No space left"):
        trtmend.fix(model, tmp_path / "fixed.onnx")
    assert (tmp_path / "fixed.onnx").exists()


def test_ctrl_c_leaves_no_process_and_no_file(model, tmp_path):
    log, scratch = tmp_path / "calls", tmp_path / "scratch"
    scratch.mkdir()
    environment = os.environ | {
        "PYTHONPATH": f"{ROOT / 'python'}{os.pathsep}{STAND_IN}",
        "STAND_IN": json.dumps({"version": "10.7.0.23", "log": str(log), "hangs": ["Relu"]}),
        "TMPDIR": str(scratch),
    }
    # A shell starts a background job with SIGINT ignored, and Python would inherit that.
    listens = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    program = [
        sys.executable,
        "-c",
        f"{listens}\nimport sys, trtmend; trtmend.build(*sys.argv[1:])",
    ]
    arguments = [model, scratch / "model.engine"]
    with subprocess.Popen([*program, *arguments], env=environment, stderr=subprocess.PIPE) as user:
        try:
            deadline = time.monotonic() + 120
            while not log.exists() or '["build"' not in log.read_text():
                assert time.monotonic() < deadline and user.poll() is None
                time.sleep(0.05)
            user.send_signal(signal.SIGINT)  # To Python alone, as a notebook sends it.
            assert b"KeyboardInterrupt" in user.communicate(timeout=60)[1]
        finally:
            user.kill()
    calls = map(json.loads, log.read_text().splitlines())
    [builder] = [call[1] for call in calls if call[0] == "build"]
    assert not Path(f"/proc/{builder}").exists() and not list(scratch.iterdir())


def test_an_export_goes_straight_to_an_engine(trace, tmp_path):
    layer, engine = torch.nn.Conv1d(2, 3, 3), tmp_path / "model.engine"
    options = {"dynamic_axes": {"input": [2]}, "max_shapes": {"input": (1, 2, 64)}}
    exported = trace.attempt(layer, torch.rand(1, 2, 8), engine=engine, **options)
    report = exported.report
    assert report.verified and report.engine.built and report.target == "rtx1.7"
    assert "--shapes=input:1x2x8" in report.next_command
    assert set(tmp_path.iterdir()) == {exported.path, engine}
    other = torch.rand(1, 2, 20)
    exported.gives(other, layer(other))


def test_an_export_without_an_engine_says_so(trace, tmp_path):
    layer, engine = torch.nn.ConvTranspose2d(2, 2, 3, stride=2, dilation=2), tmp_path / "m.engine"
    options = {"disable": ["transposed-convolution"], "max_builds": 1}
    with pytest.warns(UserWarning, match="has blockers"):
        exported = trace.attempt(
            layer, torch.rand(1, 2, 5, 5), engine=engine, build_options=options
        )
    assert not exported.report.engine.built and list(tmp_path.iterdir()) == [exported.path]
