"""The part of the package that needs no PyTorch, and the package as pip installs it."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import asdict

import pytest

import trtmend
from operators import EXAMPLES
from plugin_build import ROOT
from tutorial import follow_to_the_engine

MODEL = ROOT / "examples/pointnet.onnx"
LEAN_RUNTIMES = ROOT / ".venv/tensorrt-lean"


def test_check_returns_the_commands_report():
    command = ["trtmend", "check", MODEL, "--target=trt8.6", "--json"]
    expected = json.loads(subprocess.run(command, capture_output=True).stdout)
    report = trtmend.check(MODEL, target="trt8.6")
    assert not report.builds
    for change in expected["changes"]:
        change["edits"] = [{"builder_said": None} | it for it in change["edits"]]
    assert asdict(report).items() <= (expected | {"precision": None}).items()


def test_a_report_prints_as_the_commands():
    printed = subprocess.run(["trtmend", "check", MODEL], capture_output=True, text=True).stdout
    assert f"{trtmend.check(MODEL)}\n" == printed


def test_a_finding_about_a_tensor_prints_no_operator():
    [warning] = trtmend.check(
        ROOT / "tests/cases/suspect/kernel_output_baked_as_constant.onnx"
    ).warnings
    assert str(warning).startswith(f"out: {warning.cause}")


def test_fix_writes_a_file_that_builds(tmp_path):
    report = trtmend.fix(MODEL, tmp_path / "-fixed.onnx")
    assert report.builds and trtmend.check(tmp_path / "-fixed.onnx").builds
    assert f"--dynamicPlugins={trtmend.plugin_library_path()}" in str(report)


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        ("missing.onnx", {}, "missing.onnx"),
        (MODEL, {"plugins": "some"}, "some"),
        (MODEL, {"max_shapes": {"nothing": (1, 2)}}, "nothing"),
        (MODEL, {"mappings": ["a::B=Nothing"]}, "Nothing"),
    ],
)
def test_bad_input_raises(tmp_path, model, options, cause):
    with pytest.raises(trtmend.Error, match=cause):
        trtmend.fix(model, tmp_path / "fixed.onnx", **options)
    assert not list(tmp_path.iterdir())


def run(*command, folder=None, **environment):
    environment = os.environ | {name: str(it) for name, it in environment.items()}
    return subprocess.check_output(command, cwd=folder, env=environment, text=True)


LOAD = """
import sys, tensorrt_lean_libs, tensorrt_lean_bindings as trt, trtmend

trtmend.load_plugins()
trtmend.load_plugins()
assert "torch" not in sys.modules
creators = trt.get_plugin_registry().all_creators
print(*{it.name for it in creators if it.plugin_namespace == "trtmend"})
"""


@pytest.mark.parametrize("major", ["10", "11"])
def test_load_plugins_in_the_real_runtime(major):
    path = f"{ROOT / 'python'}{os.pathsep}{LEAN_RUNTIMES / major}"
    assert set(run(sys.executable, "-c", LOAD, PYTHONPATH=path).split()) == {
        it.op for it in EXAMPLES
    }


def test_load_plugins_explains_that_tensorrt_rtx_takes_none():
    with pytest.raises(trtmend.Error, match="TensorRT-RTX cannot run plugins"):
        trtmend.load_plugins()


@pytest.mark.install
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_works(tmp_path, source):
    """From git, it installs the last commit."""
    run(sys.executable, "-m", "venv", tmp_path / "env")
    python = tmp_path / "env/bin/python"
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(ROOT / "release.sh", "x86_64")
        requirement = max(ROOT.glob("dist/*manylinux*_x86_64.whl"), key=os.path.getmtime)
    run(python, "-m", "pip", "install", requirement)

    outside = {"folder": tmp_path, "PATH": os.defpath}
    shutil.copy(MODEL, tmp_path)
    said = run(python.with_name("trtmend"), "fix", MODEL.name, "-o", "fixed.onnx", **outside)
    assert f"--dynamicPlugins={tmp_path}/env/" in said
    loaded = run(python, "-c", LOAD, PYTHONPATH=LEAN_RUNTIMES / "11", **outside)
    assert set(loaded.split()) == {it.op for it in EXAMPLES}
    # PyTorch is borrowed from this environment, which does not have the package.
    borrowed = sysconfig.get_path("purelib")
    path = f"{python.parent}{os.pathsep}{os.defpath}"
    assert not shutil.which("cargo", path=path)
    assert f"{tmp_path}/env/" in follow_to_the_engine(tmp_path, PYTHONPATH=borrowed, PATH=path)
