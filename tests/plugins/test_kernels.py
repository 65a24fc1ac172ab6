"""Every operator's kernels give the reference's values."""

from dataclasses import replace

import numpy as np
import pytest

from operators import CASES, EXAMPLES, MODULES

MASKS = {op: getattr(it, "MASKS", 0) for op, it in MODULES.items()}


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


@pytest.mark.parametrize(
    ("case", "omitted"),
    [(it, 1 + number) for it in EXAMPLES for number in range(MASKS[it.op])],
    ids=str,
)
def test_an_omitted_mask_keeps_every_row(device, case, omitted):
    given, ones = case.inputs[:-omitted], map(np.ones_like, case.inputs[-omitted:])
    outputs = device.call(case.op, "2", case.attributes, given).outputs
    replace(case, make_inputs=lambda _: [*given, *ones]).assert_right(outputs)
