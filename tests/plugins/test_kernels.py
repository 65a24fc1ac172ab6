"""Every operator's kernels give the reference's values."""

import pytest

from families import CASES


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_kernel_is_right(device, case):
    case.assert_right(device.call(case.op, "2", case.attributes, case.inputs).outputs)
