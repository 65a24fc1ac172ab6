"""PointNet++'s feature propagation, step by step."""

import numpy as np

from operators import knn
from operators._case import Case
from operators._clouds import EMPTY_SEARCHES, LARGE, clouds, lattice, too_large_searches
from operators._sizes import floats, ints
from operators._workload import Workload, normal, sweep
from operators.point_tree import with_tree, without_tree
from operators.three_interpolate import three_interpolate

OP = "NearestInterpolate"


@np.errstate(all="ignore")
def reference(points, queries, features, _, epsilon=1e-8, squared=0):
    distances, indices = knn.reference(points, np.float32(queries), 3, squared)
    closeness = 1 / (np.float64(distances) + epsilon)
    return [three_interpolate(features, indices, closeness / closeness.sum(2, keepdims=True))]


def case(label, make_clouds, dtype="f4", has_tree=False, **attributes):
    def make(rng):
        points, queries = make_clouds(rng)
        return [points, queries, normal(rng, len(points), 5, points.shape[1]).astype(dtype)]

    inputs = with_tree(make) if has_tree else lambda rng: without_tree(make(rng))
    tolerance = 1e-3 if dtype == "f2" else 2e-6
    return Case(OP, label, attributes, inputs, reference, tolerance, label == "example")


CASES = [
    case("example", clouds(2, 20, 50)),
    case("on-the-points", clouds(2, 140, 50, draw=lattice), has_tree=True),
    case("squared", clouds(2, 20, 9), squared=1, epsilon=0.1),
    case("two-points", clouds(2, 2, 9)),
    case("float16", clouds(2, 40, 9, types=("f4", "f2")), "f2"),
    case("own-tree", clouds(1, LARGE, 9)),
    *(case(name, clouds(*it)) for name, it in EMPTY_SEARCHES.items()),
]


def too_large(length):
    for changes, (points, queries) in too_large_searches(length):
        yield changes, [points, queries, floats(len(points), 1, points.shape[1]), ints(len(points))]


def workload(points, queries):
    def make(rng):
        both = (sweep(rng, it)[None] for it in (points, queries))
        return without_tree([*both, normal(rng, 1, 128, points)])

    return Workload(OP, f"128x{points:,} to {queries:,}", {}, make, 4e-6)


TIMED = [workload(4096, 16_384)]
COUNTED = [workload(256, 1024)]
