"""The tree of small clouds, which is zeros. plugins/test_shared_tree.py searches real ones."""

import numpy as np

from operators._case import Case
from operators._clouds import clouds
from operators._sizes import floats

OP = "PointTree"


def reference(points):
    branches = -(-points.shape[1] // 1024)
    return [np.zeros((len(points), branches * (1024 * 4 + 32 * 8 + 8)), np.int32)]


def with_tree(make_inputs):
    def make(rng):
        inputs = make_inputs(rng)
        return [*inputs, *reference(inputs[0])]

    return make


def without_tree(inputs):
    return [*inputs, np.zeros(len(inputs[0]), np.int32)]


def unbacked_tree(points):
    words = reference(np.broadcast_to(0, (0, *points.shape[1:])))[0].shape[1]
    return np.broadcast_to(np.int32(0), (len(points), words))


SIZES = {"example": (2, 50), "no-batch": (0, 5000), "no-points": (2, 0), "largest": (1, 4095)}
CASES = [
    Case(OP, label, {}, clouds(*size), reference, is_example=label == "example")
    for label, size in SIZES.items()
]


def too_large(length):
    yield {}, [floats(1, length, 3)]
