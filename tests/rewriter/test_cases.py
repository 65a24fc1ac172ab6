"""Real exports, against the answers of the PyTorch models that they came from."""

import subprocess
import sys

import numpy as np
import pytest

from cases import CASES, Case
from plugin_build import ROOT
from rtx import RejectedError

FIXED = [name for name, folder in CASES.items() if folder.parent.name != "spellings"]
# The checks that block a model although TensorRT builds it.
BUILD_WRONGLY = {"misread-function", "silently-wrong"}


def named(*prefixes):
    return [name for name in FIXED if name.startswith(prefixes)]


@pytest.mark.parametrize("name", FIXED)
def test_builds_in_tensorrt_rtx(trtmend, rtx, name):
    case = Case(name)
    fixed = trtmend.fix(case.model, "--target=rtx1.7", *case.bounds)
    case.assert_right(fixed.run(case.feed))
    rtx.build(fixed.path, case.feed, case.expected, case.profile)


@pytest.mark.parametrize("target", ["trt7.0", "trt8.4", "trt10.7"])
@pytest.mark.parametrize("name", FIXED)
def test_keeps_its_values_for_other_targets(trtmend, name, target):
    case = Case(name)
    fixed = trtmend.attempt(case.model, "--target", target, "--plugins=never", *case.bounds)
    case.assert_right(fixed.run(case.feed))
    if target == "trt7.0":
        assert not {"Tile", "ConstantOfShape"} & set(fixed.ops)


@pytest.mark.parametrize("name", FIXED)
def test_check_says_whether_it_builds_as_it_stands(trtmend, rtx, name):
    case = Case(name)
    report = trtmend.check(case.model, "--target=rtx1.7")
    faults, suite = {it["check"] for it in report["blockers"]}, case.folder.parent.name
    if suite == "reports":
        assert faults
    if suite == "already_build":
        assert faults <= {"silently-wrong"}
    if not faults and "doubtful-use" not in {it["check"] for it in report["warnings"]}:
        rtx.build(case.model, case.feed, case.expected, case.profile)
    elif not faults <= BUILD_WRONGLY:
        with pytest.raises(RejectedError):
            rtx.build(case.model, case.feed, {}, case.profile)


@pytest.mark.parametrize(
    "name", named("three_interpolate", "gridsample_5d", "net_ball", "net_p", "unique_voxel")
)
def test_the_default_form_needs_no_library(trtmend, rtx, name):
    case = Case(name)
    fixed = trtmend.fix(case.model)
    case.assert_right(fixed.run(case.feed))
    rtx.build(fixed.path, case.feed, case.expected, case.profile)


@pytest.mark.parametrize(
    ("name", "target", "count"),
    [(name, "trt11.0", 1) for name in named("three_interpolate_default", "gridsample_5d")]
    + [(name, "trt8.4", 1 + ("_corr_" in name)) for name in named("grid_sampler")]
    + [
        ("three_interpolate_custom_domain_torch28", "trt11.0", 1),
        ("net_pointnet2_custom_torch28", "trt11.0", 9),
        ("net_pwc_custom_torch28", "trt11.0", 2),
        ("bev_pool_v2_node", "trt10.3", 1),
        ("mmdeploy_deformable_attention", "trt10.3", 1),
        ("mmdeploy_rotated_nms", "trt11.0", 1),
        ("net_pillars_custom_torch28", "trt11.0", 1),
        ("unique_voxel_grid_functions_torch28", "trt11.0", 2),
    ],
)
def test_runs_on_the_kernels(trtmend, tmp_path, name, target, count):
    case = Case(name)
    fixed = trtmend.fix(case.model, "--target", target)
    files = [fixed.path, case.folder / "inputs.npz", tmp_path / "outputs.npz"]
    said = subprocess.check_output([sys.executable, ROOT / "tests/run_model.py", *files], text=True)
    assert said.startswith(f"{count} plugin node")
    case.assert_right(dict(np.load(files[2])))
