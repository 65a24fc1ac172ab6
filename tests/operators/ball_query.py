"""The ball query, one query at a time."""

import numpy as np

from operators._case import Case
from operators._clouds import (
    CHUNKED_QUERIES,
    EMPTY_SEARCHES,
    LARGE,
    LARGER,
    MIXED_FLOATS,
    SEARCH_SIZES,
    clouds,
    lattice,
    search,
    spoiled,
    squared_distances,
    tenths,
    too_large_searches,
)
from operators._sizes import POINTS, whole_clouds
from operators._workload import harder_clouds

OP = "BallQuery"


def reference(points, queries, samples, radius, min_radius=0.0, padding=0, inclusive=0, squared=0):
    radii = np.float32([min_radius, radius])
    with np.errstate(over="ignore"):
        inner, outer = radii if squared else radii * radii
    indices = np.full((*queries.shape[:2], samples), -padding, np.int32)
    for at in np.ndindex(queries.shape[:2]):
        distances = squared_distances(points[at[0]], queries[at])
        is_inside = distances <= outer if inclusive else distances < outer
        hits = np.flatnonzero(is_inside & ((distances >= inner) | (distances == 0)))[:samples]
        if len(hits) and not padding:
            indices[at] = hits[0]
        indices[at][: len(hits)] = hits
    return [indices]


def case(label, make_inputs, **attributes):
    return Case(OP, label, attributes, make_inputs, reference, is_example=label == "example")


CASES = [
    case("example", clouds(2, 200, 11), samples=8, radius=0.4),
    *(case(f"{n}-by-{m}", clouds(2, n, m), samples=33, radius=0.3) for n, m in SEARCH_SIZES),
    *(case(name, clouds(*it), samples=3, radius=1.0) for name, it in EMPTY_SEARCHES.items()),
    *(case("-".join(it), clouds(2, 90, 9, types=it), samples=5, radius=0.6) for it in MIXED_FLOATS),
    *(case(f"chunks-{m}", clouds(2, 40, m), samples=5, radius=0.6) for m in CHUNKED_QUERIES),
    case("one-sample", clouds(2, 70, 9), samples=1, radius=0.5),
    case("early-exit", clouds(2, 4000, 20), samples=32, radius=0.5),
    case("more-samples-than-points", clouds(2, 5, 3), samples=70, radius=9.0),
    case("no-hits", clouds(2, 50, 9), samples=4, radius=1e-3),
    case("minus-one", clouds(2, 50, 30), samples=4, radius=0.4, padding=1),
    case("not-finite", clouds(2, 60, 30, draw=spoiled), samples=20, radius=1.0),
    case("no-limit", clouds(2, 20, 9, draw=spoiled), samples=24, radius=1e30, inclusive=1),
    case("tree", clouds(2, LARGER, 11), samples=32, radius=0.12, min_radius=0.05),
    case("tree-few-hits", clouds(1, LARGE, 40, types=("f2", "f4")), samples=3, radius=0.04),
    case("tree-rounding", clouds(1, LARGE, 9, draw=tenths), samples=128, radius=0.1, padding=1),
    case("tree-edge", clouds(1, LARGE, 9, draw=lattice), samples=33, radius=1.0, inclusive=1),
    case("tree-no-limit", clouds(1, LARGER, 30, draw=spoiled), samples=9, radius=1e30, inclusive=1),
    case("too-many-for-a-tree", clouds(1, LARGE, 2), samples=129, radius=0.3),
    case("rounding", clouds(2, 900, 30, draw=tenths), samples=300, radius=0.5),
    *(
        case(f"{name}-{inclusive}", clouds(2, 150, 9, draw=lattice), inclusive=inclusive, **radii)
        for inclusive in (0, 1)
        for name, radii in {
            "edge": {"samples": 40, "radius": 2.0},
            "zero-radius": {"samples": 3, "radius": 0.0, "padding": 1},
            "shell": {"samples": 99, "radius": 3.0, "min_radius": 2.0},
            "squared": {"samples": 60, "radius": 5.0, "min_radius": 2.0, "squared": 1},
        }.items()
    ),
]


REAL_SIZES = [
    Case(OP, "real", {"samples": 32, "radius": 16.0}, whole_clouds(POINTS, 1024), reference)
]

too_large = too_large_searches


def workload(points, queries):
    return search(OP, {"samples": 32, "radius": 0.8}, points, queries)


TIMED = [workload(16_384, 4096), workload(120_000, 4096)]
TIMED += harder_clouds(TIMED[0])
# A search's longest block does not depend on how many blocks there are, so 256 queries will do.
COUNTED = [workload(16_384, 256), workload(120_000, 256)]
