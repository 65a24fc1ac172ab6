"""The aarch64 command does what this machine's does, which the other suites judge."""

import os
import subprocess

import pytest

from plugin_build import PREBUILT, ROOT

CASES = ROOT / "tests/cases"
MODELS = sorted(CASES.glob("**/*.onnx"))


def outcome(command, folder, model, target):
    folder.mkdir()
    arguments = ["fix", model, "-o", "fixed.onnx", "--json", f"--target={target}"]
    done = subprocess.run([*command, *arguments], cwd=folder, capture_output=True)
    return done.returncode, done.stdout, {it.name: it.read_bytes() for it in folder.iterdir()}


@pytest.mark.parametrize("target", ["jetpack5.1", "jetpack6.2", "rtx1.7"])
@pytest.mark.parametrize("model", MODELS, ids=lambda it: str(it.relative_to(CASES)))
def test_it_writes_the_same_bytes(tmp_path, model, target):
    emulated = [os.environ["TRTMEND_HOST_WRAPPER"], f"{PREBUILT}/trtmend"]
    expected = outcome([f"{PREBUILT}/trtmend-native"], tmp_path / "native", model, target)
    assert outcome(emulated, tmp_path / "emulated", model, target) == expected
