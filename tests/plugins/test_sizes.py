"""A size past a kernel's 32-bit indices is refused before any launch, and never wraps."""

import numpy as np
import pytest

from families import EXAMPLES
from plugin_host import HostError

ATTRIBUTES = {case.op: case.attributes for case in reversed(EXAMPLES)}

# Each count is one past the limit, or would wrap to a small one.
PAST, WRAPS = 2**31, 2**32 + 1


def floats(*shape):
    return np.broadcast_to(np.float16(0), shape)


def ints(*shape):
    return np.broadcast_to(np.int32(0), shape)


def too_large(length):
    half = length // 2 + 1
    for op in ("BallQuery", "Knn", "ThreeNN"):
        yield op, {}, [floats(1, length, 3), floats(1, 1, 3)]
        yield op, {}, [floats(2, 1, 3), floats(2, half, 3)]
        yield op, {}, [floats(length, 0, 3), floats(length, 1, 3)]
    yield "FurthestPointSample", {}, [floats(1, length, 3)]
    yield "FurthestPointSample", {}, [floats(2, half, 3)]
    yield "GroupPoints", {}, [floats(1, 1, length), ints(1, 1)]
    yield "GroupPoints", {}, [floats(1, length, 1), ints(1, 1)]
    yield "GroupPoints", {}, [floats(1, 1, 1), ints(1, 2, half)]
    yield "ThreeInterpolate", {}, [floats(2, 1, 1), ints(2, half, 3), floats(2, half, 3)]
    yield "Correlation", {"patch_size": 1}, [floats(1, length, 1, 1)] * 2
    yield "Correlation", {"patch_size": 1, "stride": 2}, [floats(1, 1, 2, half)] * 2
    yield "Correlation", {"patch_size": [1, 2]}, [floats(half, 1, 1, 1)] * 2
    yield "FixedShapeUnique", {}, [ints(half, 2)]
    yield "FixedShapeUnique", {}, [ints(1, length)]
    yield "CreateVoxelGrid", {}, [floats(length, 1), ints(1, 3)]
    yield "CreateVoxelGrid", {}, [floats(2, 1, 1), ints(2, half, 3)]
    yield "CreateVoxelGrid", {}, [floats(1, length), ints(1, 3)]
    yield "CreateVoxelGrid", {"grid_shape": [2]}, [floats(half, 0, 1), ints(half, 0, 1)]
    yield "CreateVoxelGrid", {"grid_shape": [8]}, [floats(1, length // 4 + 1), ints(1, 1)]
    yield "Voxelize", {}, [floats(2, half, 3)]
    yield "Voxelize", {}, [floats(1, length)]
    yield "Voxelize", {"max_voxels": 2**16, "max_num_points": half >> 15}, [floats(1, 3)]
    yield "ScatterReduce", {}, [floats(2, half), ints(0), floats(0, half)]
    yield "ScatterReduce", {}, [floats(1, 2), ints(half), floats(half, 2)]


@pytest.mark.parametrize("major", [11])
@pytest.mark.parametrize("length", [PAST, WRAPS])
def test_sizes_past_the_index_range_are_refused(host, length, subtests):
    for op, changes, inputs in too_large(length):
        with subtests.test(op=op, shapes=[it.shape for it in inputs]):
            # Operators with a workspace refuse when they are asked for its size.
            with pytest.raises(HostError, match="too many"):
                host.deserialize(host.build(op, "2", ATTRIBUTES[op] | changes, inputs).state)
                host.run(inputs, unbacked=True)
            assert host.counters()["launches"] == 0
