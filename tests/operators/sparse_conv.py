"""The product, one tap at a time, in float64."""

import numpy as np

from operators import sparse_table
from operators._case import Case
from operators._rows import below
from operators._sizes import floats, ints
from operators._workload import Workload, normal

OP = "SparseConv"


def reference(features, table, weight, bias, residual, relu=0):
    sums = np.zeros((table.shape[1], len(bias))) + bias
    sums[: len(residual)] += residual[: len(sums)]
    for tap, sources in enumerate(table):
        rows = (sources >= 0) & (sources < len(features))
        with np.errstate(invalid="ignore"):
            sums[rows] += features[sources[rows]].astype(np.float64) @ weight[:, tap].T
    return [(sums.clip(0) if relu else sums).astype(features.dtype)]


def case(label, channels, rows=(50, 70), types=("f4", "f4"), added=1, relu=0, values=None, **more):
    """Unless `values` makes others, the numbers are such that no order of adding them rounds."""
    (inputs, outputs), (given, made), values = channels, rows, values or below(4, -3)

    def make_inputs(rng):
        table = np.where(rng.random((5, made)) < 0.5, rng.integers(-2, given + 2, (5, made)), -1)
        # A whole tap is absent, and another is for the first warp.
        table[1], table[3, :32] = -1, -1
        features = values(rng, (given, inputs)).astype(types[0])
        if "NaN" in label:
            features[0] = np.nan
        shapes = (outputs, 5, inputs), outputs, (added, outputs)
        return [features, np.int32(table), *(values(rng, it).astype(types[1]) for it in shapes)]

    return Case(
        OP, label, {"relu": relu}, make_inputs, reference, is_example="example" in label, **more
    )


def real(rng, size):
    return rng.standard_normal(size)


HALVES = ("f2", "f2")

CASES = [
    case("example", (5, 7), added=70, relu=1, values=real, tolerance=1e-5),
    case("example on tensor cores", (32, 16), types=HALVES, values=real, tolerance=2e-3),
    *(
        case(f"plain {it}", it, (40, 257), added=300)
        for it in [(1, 1), (4, 16), (17, 33), (32, 70)]
    ),
    *(
        case(f"halves {it}", it, (40, 257), HALVES, added=100, relu=it[1] % 2)
        for it in [(16, 16), (16, 7), (48, 33), (32, 32), (64, 64), (32, 71), (5, 16)]
    ),
    *(case(f"mixed {it}", (16, 16), types=it) for it in [("f2", "f4"), ("f4", "f2")]),
    *(case(f"NaN in {it}", (16, 9), types=(it, it), relu=1) for it in ("f4", "f2")),
    *(
        case(f"empty {it} {t}", (16, 4), it, (t, t), 0)
        for it in [(0, 5), (5, 0)]
        for t in ("f4", "f2")
    ),
    case("no channels", (4, 0)),
]


def too_large(length):
    half = length // 2 + 1
    yield {}, [floats(half, 2), ints(1, 1), floats(1, 1, 2), floats(1), floats(1, 1)]
    yield {}, [floats(1, 1), ints(1, half), floats(2, 1, 1), floats(2), floats(1, 2)]


def workload(count, channels):
    def make_inputs(rng):
        lookup = sparse_table.workload(count)
        [table] = sparse_table.reference(*lookup.inputs, **lookup.attributes)
        shapes = (count, channels), (channels, 27, channels), (channels,), (1, channels)
        features, *others = (np.float16(normal(rng, *it) / 8) for it in shapes)
        return [features, table, *others]

    return Workload(OP, f"{count:,}x{channels}, float16", {"relu": 1}, make_inputs, 4e-3)


TIMED, COUNTED = [workload(100_000, 16), workload(100_000, 64)], [workload(2000, 64)]
