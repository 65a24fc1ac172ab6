"""A scatter with a reduction, one update at a time, in float64."""

import numpy as np

from operators._case import Case
from operators._rows import FAR_INDICES, below, one_of
from operators._sizes import GRID, POINTS, floats, ints
from operators._workload import Workload

OP = "ScatterReduce"

REDUCTIONS = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}


def reference(data, indices, updates, reduction):
    combine, result = list(REDUCTIONS.values())[reduction], data.astype(np.float64)
    with np.errstate(invalid="ignore"):
        for index, update in zip(indices.tolist(), updates, strict=True):
            if -len(data) <= index < len(data):
                result[index] = combine(result[index], update)
    return [result.astype(data.dtype)]


def case(label, reduction, shape, count, values=None, indices=None, types=None, **options):
    """Unless `values` makes others, the numbers are such that no order of combining them rounds."""
    data_type, index_type, update_type = types or (np.float32, np.int32, np.float32)
    factors = one_of([1] * (1 + count // 20) + [-1, -1, 2, 0.5])
    values = values or (factors if reduction == "mul" else below(9, -9))
    indices = indices or below(shape[0] + 2, -shape[0] - 2)

    def make_inputs(rng):
        return [
            values(rng, shape).astype(data_type),
            indices(rng, count).astype(index_type),
            values(rng, (count, *shape[1:])).astype(update_type),
        ]

    attributes = {"reduction": list(REDUCTIONS).index(reduction)}
    label = f"{reduction} {label}"
    return Case(OP, label, attributes, make_inputs, reference, **options)


def normal(rng, size):
    return rng.standard_normal(size)


def ascending(rng, size):
    return np.sort(rng.integers(0, 9, size))


HALVES = (np.float16, np.int64, np.float16)

NOT_FINITE = one_of([np.nan, -np.nan, np.inf, -np.inf, 0, -0.0, *[1, -1, 2, -2] * 4])


CASES = [
    case("example", "add", (9, 5), 40, normal, tolerance=1e-5, is_example=True),
    case("halves", "max", (9, 2, 3), 40, normal, types=HALVES, is_example=True),
    *(case(f"{length} updates", "add", (40,), length) for length in [0, 1, 2, 5, 33, 1025]),
    *(
        it
        for reduction in REDUCTIONS
        for it in [
            case("sorted", reduction, (9, 33), 130, indices=ascending),
            case("not finite", reduction, (30, 7), 50, NOT_FINITE),
        ]
    ),
    case("one row", "mul", (1,), 257, indices=below(1), types=HALVES),
    case("past float16's integers", "add", (1,), 2500, below(2, 1), below(1), HALVES),
    case("1025 rows", "min", (1025,), 300, normal, types=(np.float16, np.int32, np.float32)),
    case("half updates", "min", (205, 5), 300, types=(np.float32, np.int64, np.float16)),
    case("far indices", "add", (3, 2), 99, indices=one_of(FAR_INDICES), types=HALVES),
    case("no rows", "add", (0, 2), 5),
    case("no columns", "max", (4, 0), 5),
]


def into_the_grid(rng):
    cells = np.prod(GRID)
    values = np.float32(rng.integers(0, 9, (cells + POINTS, 8)))
    return [values[:cells], rng.integers(0, cells, POINTS), values[cells:]]


REAL_SIZES = [Case(OP, "real", {"reduction": 0}, into_the_grid, reference)]


def too_large(length):
    half = length // 2 + 1
    yield {}, [floats(2, half), ints(0), floats(0, half)]
    yield {}, [floats(1, 2), ints(half), floats(half, 2)]


def workload(updates, reduction):
    def make_inputs(rng):
        rows = updates // 8
        values = below(9, -9)(rng, (updates, 64)).astype("f4")
        return [np.zeros((rows, 64), "f4"), rng.integers(0, rows, updates, np.int32), values]

    attributes = {"reduction": list(REDUCTIONS).index(reduction)}
    return Workload(OP, f"{reduction} of {updates:,}x64", attributes, make_inputs)


TIMED, COUNTED = [workload(200_000, "add"), workload(200_000, "max")], [workload(4000, "max")]
