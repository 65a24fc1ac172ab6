"""Every operator's function and inlined nodes give the reference's values."""

import re

import pytest

from harness import one_node
from operators import CASES, EXAMPLES, REAL_SIZES

every_route = pytest.mark.parametrize("target", ["trt11.0", "rtx1.7"], ids=["function", "inlined"])


def run_case(trtmend, case, target, dynamic):
    model, feed = one_node(
        f"trtmend::{case.op}", case.attributes, case.inputs, case.expected, dynamic
    )
    fixed = trtmend.fix(model, "--target", target)
    outputs = fixed.run(feed)
    case.assert_right(outputs.values())
    return fixed.path, feed, outputs


@every_route
@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_body_is_right(trtmend, case, target):
    run_case(trtmend, case, target, dynamic=True)


@every_route
@pytest.mark.parametrize(
    "dynamic", [pytest.param(False, marks=pytest.mark.slow), True], ids=["static", "dynamic"]
)
@pytest.mark.parametrize("case", EXAMPLES, ids=str)
def test_the_body_builds(trtmend, rtx, case, target, dynamic):
    rtx.build(*run_case(trtmend, case, target, dynamic))


@pytest.mark.parametrize("case", REAL_SIZES, ids=str)
def test_the_body_serves_at_real_sizes(trtmend, rtx, case):
    rtx.build(*run_case(trtmend, case, "rtx1.7", dynamic=False))


def test_every_operator_has_an_example(trtmend):
    operators = re.findall(r"^## (\w+)", trtmend("explain", "operators").stdout, re.M)
    assert {case.op for case in EXAMPLES} == set(operators)
