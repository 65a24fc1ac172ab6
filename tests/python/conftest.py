"""The package is imported from the checkout, and finds the command there."""

import importlib
import os
import sys
from pathlib import Path

import pytest
import torch

ROOT = Path(__file__).parents[2]
sys.path[:0] = [str(ROOT / "python"), str(ROOT / "tests/rewriter")]

from harness import executable  # noqa: E402
from rtx import Rtx  # noqa: E402

import box_stand_ins  # noqa: E402, isort: skip
import stacked_stand_ins  # noqa: E402, isort: skip
import stand_ins  # noqa: E402, isort: skip
from exporting import Exporter  # noqa: E402, isort: skip


# These go through many operators. With dynamo, which takes a second for each, they run on request.
SURVEYS = ["boxes", "cameras", "libraries", "ops", "sparse", "spellings", "stacked"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        is_dynamo = hasattr(item, "callspec") and item.callspec.params.get("export")
        if is_dynamo and item.path.stem.removeprefix("test_") in SURVEYS:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", autouse=True)
def command_on_path():
    os.environ["PATH"] = f"{Path(executable()).parent}{os.pathsep}{os.environ['PATH']}"
    torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def rtx():
    with Rtx() as builder:
        yield builder


@pytest.fixture(params=[False, True], ids=["torchscript", "dynamo"])
def export(request, tmp_path):
    """Under each of the two exporters."""
    return Exporter(tmp_path, dynamo=request.param)


@pytest.fixture
def trace(tmp_path):
    """Under the default exporter only."""
    return Exporter(tmp_path, dynamo=None)


@pytest.fixture
def load(request, monkeypatch):
    """Gives a library's module: its stand-in, unless the test asks for the real one."""
    if getattr(request, "param", None) == "real":
        return importlib.import_module
    modules = stand_ins.MODULES | stacked_stand_ins.MODULES | box_stand_ins.MODULES
    for name, stand_in in modules.items():
        monkeypatch.setitem(sys.modules, name, stand_in)
    return modules.get
