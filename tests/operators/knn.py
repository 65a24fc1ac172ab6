"""The nearest neighbours, one query at a time."""

import numpy as np

from operators._case import Case
from operators._clouds import (
    CHUNKED_QUERIES,
    EMPTY_SEARCHES,
    LARGE,
    LARGER,
    MIXED_FLOATS,
    SEARCH_SIZES,
    at_origin,
    clouds,
    lattice,
    scattered,
    search,
    spoiled,
    squared_distances,
    tenths,
    too_large_searches,
)
from operators._sizes import POINTS, whole_clouds
from operators._workload import harder_clouds

OP = "Knn"


def reference(points, queries, k, squared=0):
    distances = np.full((*queries.shape[:2], k), np.inf, np.float32)
    indices = np.zeros(distances.shape, np.int32)
    for at in np.ndindex(queries.shape[:2]):
        to_each = squared_distances(points[at[0]], queries[at])
        nearest = np.argsort(to_each, kind="stable")[: min(k, np.isfinite(to_each).sum())]
        distances[at][: len(nearest)], indices[at][: len(nearest)] = to_each[nearest], nearest
    with np.errstate(over="ignore"):
        return [(distances if squared else np.sqrt(distances)).astype(queries.dtype), indices]


def case(label, make_inputs, **attributes):
    return Case(OP, label, attributes, make_inputs, reference, is_example="example" in label)


def approaching(rng, shape):
    """Each point of a cloud is nearer to the origin than the one before."""
    return scattered(rng, (shape[0], 1, 3)) * np.linspace(9, 0, shape[1])[:, None]


CASES = [
    case("example", clouds(2, 200, 11), k=5),
    *(case(f"{n}-by-{m}", clouds(2, n, m), k=16, squared=1) for n, m in SEARCH_SIZES),
    *(case(f"ties-{k}", clouds(2, 300, 9, draw=lattice), k=k) for k in (1, 31, 32, 33, 127, 128)),
    *(case(name, clouds(*sizes), k=2) for name, sizes in EMPTY_SEARCHES.items()),
    *(case("-".join(types), clouds(2, 90, 9, types=types), k=4) for types in MIXED_FLOATS),
    *(case(f"chunks-{m}", clouds(2, 40, m, draw=lattice), k=7) for m in CHUNKED_QUERIES),
    case("more-neighbours-than-points", clouds(2, 40, 3), k=100),
    case("all-alike", clouds(1, 200, 2, draw=at_origin), k=40),
    case("not-finite", clouds(2, 30, 30, draw=spoiled), k=28),
    case("rounding", clouds(2, 900, 9, draw=tenths), k=99, squared=1),
    case("approaching", clouds(1, 1100, 3, draw=approaching), k=50),
    # On a lattice, no order of adding the squares rounds.
    case("example-of-features", clouds(2, 50, 11, draw=lattice, axes=6), k=5),
    *(
        case(f"{it}-axes", clouds(2, 129, 9, draw=lattice, axes=it), k=20, squared=1)
        for it in (1, 2, 4, 31, 32, 33, 70)
    ),
    case("plane-rounding", clouds(1, 300, 9, draw=tenths, axes=2), k=99, squared=1),
    case("features-chunks", clouds(2, 20, 130, draw=lattice, axes=5, types=("f2", "f4")), k=40),
    case("features-not-finite", clouds(2, 30, 30, draw=spoiled, axes=4), k=28),
    *(case(f"features-{it}", clouds(*sizes, axes=5), k=2) for it, sizes in EMPTY_SEARCHES.items()),
    case("tree", clouds(2, LARGER, 11), k=16),
    case("tree-rounding", clouds(1, LARGE, 9, draw=tenths), k=128, squared=1),
    case("tree-not-finite", clouds(1, LARGER, 30, draw=spoiled), k=33),
    case("tree-all-alike", clouds(1, LARGE, 2, draw=at_origin), k=32),
]


REAL_SIZES = [Case(OP, "real", {"k": 16, "squared": 1}, whole_clouds(POINTS, 1024), reference)]

too_large = too_large_searches


def workload(points, queries):
    return search(OP, {"k": 16}, points, queries)


TIMED = [workload(16_384, 4096), workload(120_000, 4096)]
TIMED += harder_clouds(TIMED[0])
COUNTED = [workload(16_384, 256), workload(120_000, 256)]
