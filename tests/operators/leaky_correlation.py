"""Correlation, and then its activation."""

from dataclasses import replace

import numpy as np

from operators import correlation

OP = "LeakyCorrelation"


def reference(first, second, scale=1.0, negative_slope=0.1, **settings):
    scaled = scale * correlation.reference(np.float64(first), second, **settings)[0]
    return [np.where(scaled < 0, scaled * negative_slope, scaled).astype(first.dtype)]


ADDED = {
    "pwc": {},
    "uneven": {"scale": -0.25, "negative_slope": 0.3},
    "half-span-7": {"scale": 0.125},
    "not-finite": {"negative_slope": 2.0},
    "no-channels": {},
    "no-images": {},
}
CASES = [
    replace(
        it,
        op=OP,
        attributes=it.attributes | ADDED[it.label],
        reference=reference,
        is_example=it.label == "pwc",
    )
    for it in correlation.CASES
    if it.label in ADDED
]

too_large = correlation.too_large

TIMED, COUNTED = ([replace(it[0], op=OP)] for it in (correlation.TIMED, correlation.COUNTED))
