"""The slice of the zoo that needs only torchvision. tests/zoo/run.sh runs all of it."""

import sys
from pathlib import Path

import numpy as np
import pytest

sys.path.append(str(Path(__file__).parents[1] / "zoo"))

from export import EXPORTS
from harness import executable
from verdict import Verdict, difference, judge_before_and_after


@pytest.mark.parametrize("name", ["mask_rcnn-torchscript", "keypoint_rcnn-torchscript"])
def test_an_export_that_tensorrt_rejects_is_repaired(rtx, tmp_path, name):
    result = judge_before_and_after(EXPORTS[name].save(tmp_path), executable(), rtx)
    assert (result.before, result.after) == (Verdict.REJECTED, Verdict.PASS), result.cause


@pytest.mark.parametrize(
    "wrong", [[1.0, 0.002], [1.0, np.nan], [[1.0, 0.0]], np.array([1, 0], np.float32)]
)
def test_the_comparison_sees_a_small_fault(wrong):
    right = {"y": np.array([1.0, 0.0])}
    assert difference(right, right) is None
    assert difference({"y": np.asarray(wrong)}, right)
