"""TensorRT holds all axes of one name to one length."""

import pytest

from harness import normal, parse
from rtx import RejectedError

WIDE = {"x": {"min": [2, 9], "opt": [4, 9], "max": [8, 9]}}


def named(name):
    model = parse("g (float[a,b] x) => (float[?,?] y) { y = Relu(x) }")
    for dim in model.graph.input[0].type.tensor_type.shape.dim:
        dim.dim_param = name
    return model


@pytest.mark.parametrize(
    ("name", "flags"), [("?", []), ("side", ["--min-shapes=x:2x9", "--max-shapes=x:8x9"])]
)
def test_axes_that_may_differ_lose_their_common_name(trtmend, rtx, name, flags):
    source, feed = trtmend.save(named(name)), {"x": normal(4, 9)}
    with pytest.raises(RejectedError):
        rtx.build(source, feed, {}, WIDE)
    [blocker] = trtmend.check(source, *flags)["blockers"]
    assert (blocker["check"], blocker["fixable"]) == ("shared-axis-name", True)
    fixed = trtmend.attempt(source, *flags)
    assert fixed.report["builds"] and fixed.rules == ["axis-name"]
    rtx.build(fixed.path, feed, {"y": feed["x"]}, WIDE)


@pytest.mark.parametrize("flags", [[], ["--min-shapes=x:2x2", "--max-shapes=x:8x8"]])
def test_a_name_that_may_mean_one_length_stays(trtmend, flags):
    assert trtmend.fix(named("side"), *flags).rules == []
