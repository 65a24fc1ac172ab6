"""Real exports, against the answers of the PyTorch models that they came from."""

import json
import subprocess
import sys

import numpy as np
import pytest

from harness import assert_equal
from plugin_build import ROOT

CASES = {it.name: it for it in sorted((ROOT / "tests/cases").glob("*/*")) if it.is_dir()}

# Parts of the names of the cases that need an operator which trtmend does not have.
REFUSED = ["_corr_", "unsupported_body", "unique_voxel", "net_ballquery", "net_deform"]
REFUSED += ["net_pillars", "net_pointnet2_custom", "net_pwc_custom_torch", "net_pwc_custom_dynaxes"]
FIXED = [name for name in CASES if not any(part in name for part in REFUSED)]

TOLERANCE = {"float16": 1e-2, "other": 1e-4}


class Case:
    def __init__(self, name):
        self.folder = CASES[name]
        self.model = self.folder / "model.onnx"
        self.feed = dict(np.load(self.folder / "inputs.npz"))
        self.expected = dict(np.load(self.folder / "expected.npz"))
        profile = self.folder / "profile.json"
        self.profile = json.loads(profile.read_text()) if profile.exists() else {}

    def assert_right(self, outputs):
        is_half = any(it.dtype == np.float16 for it in self.expected.values())
        assert_equal(outputs, self.expected, TOLERANCE["float16" if is_half else "other"])


def named(*prefixes):
    return [name for name in FIXED if name.startswith(prefixes)]


@pytest.mark.parametrize("name", FIXED)
def test_builds_in_tensorrt_rtx(trtmend, rtx, name):
    case = Case(name)
    fixed = trtmend.fix(case.model, "--target=rtx1.7")
    case.assert_right(fixed.run(case.feed))
    rtx.build(fixed.path, case.feed, case.expected, case.profile)


@pytest.mark.parametrize("name", sorted(CASES.keys() - FIXED))
def test_what_cannot_be_fixed_is_refused(trtmend, name):
    assert trtmend.attempt(Case(name).model, "--target=rtx1.7").report["blockers"]


@pytest.mark.parametrize("target", ["trt7.0", "trt8.4", "trt10.7"])
@pytest.mark.parametrize("name", FIXED)
def test_keeps_its_values_for_other_targets(trtmend, name, target):
    case = Case(name)
    fixed = trtmend.attempt(case.model, "--target", target, "--plugins=never")
    case.assert_right(fixed.run(case.feed))
    if target == "trt7.0":
        assert not {"Tile", "ConstantOfShape"} & set(fixed.ops)


@pytest.mark.parametrize("name", named("three_interpolate", "gridsample_5d"))
def test_the_default_form_needs_no_library(trtmend, rtx, name):
    case = Case(name)
    fixed = trtmend.fix(case.model)
    case.assert_right(fixed.run(case.feed))
    rtx.build(fixed.path, case.feed, case.expected, case.profile)


@pytest.mark.parametrize(
    ("name", "target"),
    [(name, "trt11.0") for name in named("three_interpolate_default", "gridsample_5d")]
    + [("three_interpolate_custom_domain_torch28", "trt11.0")]
    + [(name, "trt8.4") for name in named("grid_sampler")],
)
def test_runs_on_the_kernels(trtmend, tmp_path, name, target):
    case = Case(name)
    fixed = trtmend.fix(case.model, "--target", target)
    files = [fixed.path, case.folder / "inputs.npz", tmp_path / "outputs.npz"]
    said = subprocess.check_output([sys.executable, ROOT / "tests/run_model.py", *files], text=True)
    assert said.startswith("1 plugin node")
    case.assert_right(dict(np.load(files[2])))
