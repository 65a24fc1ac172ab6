"""The distinct rows, by sorting them in Python."""

import math

import numpy as np

from operators._case import Case
from operators._rows import LENGTHS, ODD_FLOATS, below, mask, one_of
from operators._sizes import ints, pillars
from operators._workload import Workload, sweep

OP = "FixedShapeUnique"

MASKS = 1


def reference(rows, mask=None):
    mask = np.ones(len(rows), np.int32) if mask is None else mask

    def nan_last(row):
        return [(1, 0) if math.isnan(value) else (0, value) for value in row]

    distinct = []
    for row in sorted(rows[mask != 0].tolist(), key=nan_last):
        if not distinct or any(a != b for a, b in zip(row, distinct[-1], strict=True)):
            distinct.append(row)
    result = np.zeros_like(rows)
    result[: len(distinct)] = np.array(distinct, rows.dtype).reshape(-1, rows.shape[1])
    return [result, (np.arange(len(rows)) < len(distinct)).astype(mask.dtype)]


def case(label, shape, dtype, values, share=0.7, is_example=False):
    def make_inputs(rng):
        return [values(rng, shape).astype(dtype), mask(rng, shape[0], share)]

    return Case(OP, label, {}, make_inputs, reference, 0, is_example)


def extremes(dtype):
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    return one_of(np.array([least, least + 1, -1, 0, 1, most - 1, most], dtype))


CASES = [
    case("example", (40, 4), np.int64, below(1, -1), is_example=True),
    case("floats", (40, 2), np.float32, below(2, -2), is_example=True),
    *(case(f"{length} rows", (length, 3), np.int32, below(6, -5)) for length in LENGTHS),
    case("one column", (300, 1), np.int64, below(200)),
    case("many columns", (200, 40), np.int32, one_of([0] * 40 + [1])),
    case("all equal", (100, 2), np.int32, below(8, 7)),
    case("all zero", (100, 2), np.float32, below(1)),
    case("all distinct", (300, 2), np.int32, below(2**31, -(2**31)), share=1),
    case("none kept", (50, 2), np.int64, below(5), share=0),
    case("int32 extremes", (300, 3), np.int32, extremes(np.int32)),
    case("int64 extremes", (300, 3), np.int64, extremes(np.int64)),
    case("columns across words", (300, 4), np.int64, one_of([5, 6, 2**20, 2**40 + 5])),
    case("normal", (300, 2), np.float32, lambda rng, size: rng.standard_normal(size)),
    case("odd floats", (300, 2), np.float32, one_of(ODD_FLOATS)),
]


REAL_SIZES = [Case(OP, "real", {}, lambda rng: pillars(rng)[1:3], reference)]


def too_large(length):
    half = length // 2 + 1
    yield {}, [ints(half, 2)]
    yield {}, [ints(1, length)]


def workload(rows):
    return Workload(
        OP,
        f"{rows:,}x3",
        {},
        lambda rng: [np.floor(sweep(rng, rows) / 0.2).astype(np.int32)],
    )


TIMED = [workload(200_000)]
COUNTED = [workload(20_000)]
