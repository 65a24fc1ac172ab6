"""Every operator's kernels give the reference's values."""

import pytest

from families import CASES


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_kernel_is_right(device, case):
    case.assert_right(device.call(case.op, "2", case.attributes, case.inputs).outputs)


@pytest.mark.parametrize(
    "case", [it for it in CASES if it.is_example or "tree" in it.label], ids=str
)
def test_enqueue_can_be_captured_in_a_graph(device, case):
    """The second call finds the workspace and the outputs as the first left them."""
    device.deserialize(device.build(case.op, "2", case.attributes, case.inputs).state)
    case.assert_right(device.run(case.inputs, captured_calls=2).outputs)
