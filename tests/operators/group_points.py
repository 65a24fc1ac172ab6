"""Features by index, one cloud at a time."""

import numpy as np

from operators._case import Case
from operators._clouds import BAD_INDICES, features_and_indices
from operators._sizes import floats, ints
from operators._workload import Workload, in_float16, normal

OP = "GroupPoints"


def reference(features, indices):
    output = np.zeros((*features.shape[:2], *indices.shape[1:]), features.dtype)
    for cloud, chosen, taken in zip(features, indices, output, strict=True):
        is_valid = (chosen >= 0) & (chosen < cloud.shape[1])
        taken[:, is_valid] = cloud[:, chosen[is_valid]]
    return [output]


def case(label, make_inputs, **attributes):
    return Case(OP, label, attributes, make_inputs, reference, is_example=label == "example")


CASES = [
    case("example", features_and_indices((2, 5, 30), (9, 4))),
    case("gather", features_and_indices((2, 3, 30), (129,))),
    case("ones", features_and_indices((1, 1, 1), (1, 1))),
    case("many-channels", features_and_indices((3, 37, 9), (31, 5))),
    # Planes are staged from 2,048 queries on, 4,096 elements at a time, for 4,096 queries a block.
    case("staged-whole-plane", features_and_indices((1, 3, 4096), (2048,))),
    case("too-large-to-stage", features_and_indices((1, 3, 4097), (2048,))),
    case("staged-in-turns", features_and_indices((64, 17, 1366), (2049,))),
    case("no-batch", features_and_indices((0, 2, 3), (4, 5))),
    case("no-channels", features_and_indices((2, 0, 3), (4, 5))),
    case("no-points", features_and_indices((2, 3, 0), (4, 5), odd_indices=(0,))),
    case("no-groups", features_and_indices((2, 3, 4), (0,))),
    case("empty-groups", features_and_indices((2, 3, 4), (5, 0))),
    *(
        case(
            f"odd-{float_type}-{index_type}-{groups}",
            features_and_indices(
                (2, 5, 6), (groups, 3), (float_type, index_type), bad, (np.nan, np.inf, -np.inf)
            ),
        )
        for float_type in ("f4", "f2")
        for index_type, bad in BAD_INDICES.items()
        for groups in (20, 1366)
    ),
]


def too_large(length):
    half = length // 2 + 1
    yield {}, [floats(1, 1, length), ints(1, 1)]
    yield {}, [floats(1, length, 1), ints(1, 1)]
    yield {}, [floats(1, 1, 1), ints(1, 2, half)]


def workload(batch, channels, points, groups):
    def make(rng):
        indices = rng.integers(0, points, (batch, groups, 32), np.int32)
        return [normal(rng, batch, channels, points), indices]

    return Workload(OP, f"{batch}x{channels}x{points:,} to {groups:,}x32", {}, make)


TIMED = [workload(4, 96, 4096, 1024), workload(1, 64, 16_384, 4096)]
TIMED.append(in_float16(TIMED[0]))
COUNTED = [workload(1, 96, 4096, 256)]
