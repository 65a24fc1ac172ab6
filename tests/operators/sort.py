"""A stable sort, by Python's own."""

import numpy as np

from operators._case import Case
from operators._rows import LENGTHS, ODD_FLOATS, below, one_of
from operators._sizes import floats
from operators._workload import Workload, normal

OP = "Sort"


def reference(keys, descending=0):
    order = np.zeros(keys.shape, np.int32)
    for number, row in enumerate(keys.tolist()):
        ranks = [(1, 0) if it != it else (0, it) for it in row]
        order[number] = sorted(range(len(row)), key=ranks.__getitem__, reverse=bool(descending))
    return [np.take_along_axis(keys, order, 1), order]


def case(label, shape, dtype, values, descending=0):
    def make_inputs(rng):
        with np.errstate(over="ignore"):
            return [values(rng, shape).astype(dtype)]

    return Case(
        OP, label, {"descending": descending}, make_inputs, reference, 0, "example" in label
    )


def extremes(dtype):
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    return one_of(np.array([least, least + 1, -(2**31), -1, 0, 1, most - 1, most], dtype))


CASES = [
    case("example", (2, 40), "f4", below(9, -9), descending=1),
    case("example of int64", (1, 40), "i8", below(2**62, -(2**62))),
    *(case(f"{it} keys", (2, it), "i4", below(99, -99), it % 2) for it in LENGTHS),
    *(
        case(f"{dtype} {way}", (3, 200), dtype, values, way)
        for way in (0, 1)
        for dtype, values in [
            ("f4", one_of(ODD_FLOATS)),
            ("f2", one_of(ODD_FLOATS)),
            ("i4", extremes(np.int32)),
            ("i8", extremes(np.int64)),
        ]
    ),
    case("more rows than float16 counts", (2051, 1), "f2", below(99)),
    case("no rows", (0, 3), "f4", below(5)),
]


def too_large(length):
    yield {}, [floats(2, length // 2 + 1)]


def workload(keys):
    return Workload(OP, f"{keys:,}", {}, lambda rng: [normal(rng, 1, keys)])


TIMED = [workload(10**4), workload(10**5), workload(10**6)]
COUNTED = [workload(10**4)]
