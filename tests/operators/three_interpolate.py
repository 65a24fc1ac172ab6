"""The weighted sum of three points' features, in float64."""

import numpy as np

from operators._case import Case
from operators._clouds import BAD_INDICES, features_and_indices
from operators._sizes import floats, ints
from operators._workload import Workload, in_float16, normal

OP = "ThreeInterpolate"


@np.errstate(all="ignore")
def three_interpolate(features, indices, weights):
    batches, channels, points = features.shape
    # One extra point, of zeros, answers for every index that is out of range.
    padded = np.concatenate([features, np.zeros((batches, channels, 1))], axis=2)
    safe = np.where((indices >= 0) & (indices < points), indices, points)
    output = np.empty((batches, channels, indices.shape[1]))
    for batch in range(batches):
        output[batch] = (padded[batch][:, safe[batch]] * weights[batch]).sum(axis=-1)
    return output.astype(features.dtype)


def reference(*inputs):
    return [three_interpolate(*inputs)]


def case(label, features, queries, odd_weights=(), **options):
    def make(rng):
        weights = rng.choice([*rng.random(50), *odd_weights * 3], (features[0], queries, 3))
        return [*features_and_indices(features, (queries, 3), **options)(rng), np.float32(weights)]

    return Case(OP, label, {}, make, reference, 2e-6, label == "example")


NOT_FINITE = (np.nan, np.inf, -np.inf, 0)


# tests/plugins/test_three_interpolate.py has every combination of types, and empty axes.
CASES = [
    case("example", (2, 5, 7), 9, odd_indices=(-1, 7)),
    case("one-point", (2, 4, 1), 129),
    case("not-finite", (2, 5, 20), 257, NOT_FINITE, odd_features=NOT_FINITE),
    *(
        case(f"bad-{it}", (2, 3, 6), 33, NOT_FINITE, types=("f4", it), odd_indices=bad)
        for it, bad in BAD_INDICES.items()
    ),
]


def too_large(length):
    half = length // 2 + 1
    yield {}, [floats(2, 1, 1), ints(2, half, 3), floats(2, half, 3)]


def workload(batch, channels, points, queries):
    def make(rng):
        shape = (batch, queries, 3)
        taps = [rng.integers(0, points, shape, np.int32), rng.random(shape, np.float32)]
        return [normal(rng, batch, channels, points), *taps]

    label = f"{batch}x{channels}x{points:,} to {queries:,}"
    return Workload(OP, label, {}, make, 2e-6)


TIMED = [workload(4, 128, 4096, 16_384)]
TIMED.append(in_float16(TIMED[0]))
COUNTED = [workload(1, 128, 1024, 4096)]
