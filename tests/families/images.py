"""Operators on images and optical flow."""

import numpy as np

from families import correlation, grid_reference
from families.case import Case

CASES = [
    Case(
        "GridSampler",
        "example",
        {"interpolation_mode": 0, "padding_mode": 2, "align_corners": 1},
        lambda rng: [
            rng.standard_normal(shape, np.float32) for shape in [(2, 3, 4, 5, 6), (2, 3, 2, 7, 3)]
        ],
        lambda *inputs, **modes: [grid_reference.grid_sample(*inputs, **modes)],
        tolerance=2e-6,
        is_example=True,
    ),
    *correlation.CASES,
]
