"""Operators on point clouds."""

import numpy as np

import reference
from families.case import Case

CASES = [
    Case(
        "ThreeInterpolate",
        "example",
        {},
        lambda rng: [
            rng.standard_normal((2, 5, 7), np.float32),
            rng.integers(-1, 8, (2, 9, 3), np.int32),
            rng.random((2, 9, 3), np.float32),
        ],
        lambda *inputs: [reference.three_interpolate(*inputs)],
        tolerance=2e-6,
        is_example=True,
    )
]
