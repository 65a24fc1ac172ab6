"""The three nearest neighbours, with the queries first."""

from operators import knn
from operators._case import Case
from operators._clouds import LARGER, clouds, lattice, search, too_large_searches

OP = "ThreeNN"


def reference(queries, points, squared=0):
    return knn.reference(points, queries, 3, squared)


def case(label, make_inputs, **attributes):
    return Case(OP, label, attributes, make_inputs, reference, is_example=label == "example")


CASES = [
    case("tree-ties", clouds(1, 20, LARGER, draw=lattice, types=("f4", "f2"))),
    case("example", clouds(2, 50, 20)),
    case("squared-ties", clouds(2, 50, 140, draw=lattice), squared=1),
    case("two-points", clouds(2, 9, 2)),
    case("float16-queries", clouds(2, 9, 40, types=("f2", "f4"))),
]

too_large = too_large_searches


def workload(points, queries):
    return search(OP, {}, points, queries, queries_first=True)


TIMED = [workload(16_384, 4096), workload(120_000, 4096)]
COUNTED = [workload(16_384, 256), workload(120_000, 256)]
