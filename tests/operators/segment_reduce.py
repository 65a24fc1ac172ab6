"""A reduction of each run of rows, one run at a time, in float64."""

import itertools

import numpy as np

from operators._case import Case
from operators._rows import FAR_INDICES, below, one_of
from operators._sizes import POINTS, floats, ints
from operators._workload import Workload

OP = "SegmentReduce"

REDUCTIONS = {"add": np.sum, "mean": np.mean, "max": np.max, "min": np.min}


def reference(data, pointers, reduction):
    reduce = list(REDUCTIONS.values())[reduction]
    result = np.zeros((len(pointers) - 1, *data.shape[1:]))
    for segment, (start, end) in enumerate(itertools.pairwise(pointers.clip(0, len(data)))):
        if start < end:
            with np.errstate(invalid="ignore"):
                result[segment] = reduce(data[start:end].astype(np.float64), 0)
    return [result.astype(data.dtype)]


def case(label, reduction, shape, segments, values=None, pointers=None, types=None, **options):
    """Unless `values` makes others, the numbers are such that no order of adding them rounds."""
    data_type, pointer_type = types or (np.float32, np.int64)

    def make_inputs(rng):
        ascending = np.sort(rng.integers(0, shape[0] + 1, segments + 1))
        return [
            (values or below(9, -9))(rng, shape).astype(data_type),
            (pointers(rng, segments + 1) if pointers else ascending).astype(pointer_type),
        ]

    attributes = {"reduction": list(REDUCTIONS).index(reduction)}
    return Case(OP, f"{reduction} {label}", attributes, make_inputs, reference, **options)


def normal(rng, size):
    return rng.standard_normal(size)


def ends(rows):
    return lambda rng, size: np.linspace(0, rows, size)


HALVES = (np.float16, np.int32)

NOT_FINITE = one_of([np.nan, np.inf, -np.inf, 0, *[1, -1, 2, -2] * 4])

CASES = [
    case("example", "mean", (40, 5), 9, normal, tolerance=1e-5, is_example=True),
    case("halves", "max", (40, 2, 3), 9, normal, types=HALVES, is_example=True),
    *(
        it
        for reduction in REDUCTIONS
        for it in [
            case("many empty", reduction, (30, 33), 50),
            case("long", reduction, (3000, 7), 2),
            case("not finite", reduction, (60, 7), 12, NOT_FINITE),
            case("in any order", reduction, (20, 2), 30, pointers=below(24, -4)),
        ]
    ),
    *(case(f"all {it} rows", "add", (it,), 1, pointers=ends(it)) for it in (1, 31, 32, 64, 1025)),
    case("past float16's integers", "add", (2500,), 1, below(2, 1), ends(2500), HALVES),
    case("far pointers", "min", (3, 2), 99, pointers=one_of(FAR_INDICES)),
    case("no rows", "max", (0, 2), 3),
    case("no columns", "add", (4, 0), 3),
    case("no segments", "mean", (4, 2), 0),
]

REAL_SIZES = [case("real", "max", (POINTS, 64), POINTS // 8, normal)]


def too_large(length):
    half = length // 2 + 1
    yield {}, [floats(half, 2), ints(2)]
    yield {}, [floats(1, 2), ints(half + 1)]


def workload(rows, reduction):
    def make_inputs(rng):
        inner = np.sort(rng.choice(np.arange(1, rows), rows // 8, replace=False))
        return [below(9, -9)(rng, (rows, 64)).astype("f4"), np.array([0, *inner, rows])]

    attributes = {"reduction": list(REDUCTIONS).index(reduction)}
    return Workload(OP, f"{reduction} of {rows:,}x64", attributes, make_inputs)


TIMED, COUNTED = [workload(200_000, "add"), workload(200_000, "max")], [workload(4000, "max")]
