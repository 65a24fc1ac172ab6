"""A size past a kernel's 32-bit indices is refused before any launch, and never wraps."""

import pytest

from operators import EXAMPLES, MODULES
from plugin_host import HostError

ATTRIBUTES = {case.op: case.attributes for case in reversed(EXAMPLES)}

# Each count is one past the limit, or would wrap to a small one.
PAST, WRAPS = 2**31, 2**32 + 1


@pytest.mark.parametrize("major", [11])
@pytest.mark.parametrize("length", [PAST, WRAPS])
def test_sizes_past_the_index_range_are_refused(host, length, subtests):
    calls = [(op, *call) for op, it in MODULES.items() for call in it.too_large(length)]
    assert {op for op, *_ in calls} == set(MODULES)
    for op, changes, inputs in calls:
        with subtests.test(op=op, shapes=[it.shape for it in inputs]):
            # Operators with a workspace refuse when they are asked for its size.
            with pytest.raises(HostError, match="too many"):
                host.deserialize(host.build(op, "2", ATTRIBUTES[op] | changes, inputs).state)
                host.run(inputs, unbacked=True)
            assert host.counters()["launches"] == 0
