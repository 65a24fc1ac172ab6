"""The ball query, and then the grouping and centring that PointNet++ does."""

import numpy as np

from operators import ball_query, group_points
from operators._case import Case
from operators._clouds import (
    EMPTY_SEARCHES,
    LARGE,
    MIXED_FLOATS,
    clouds,
    spoiled,
    too_large_searches,
)
from operators._sizes import ints
from operators._workload import Workload
from operators.point_tree import with_tree, without_tree

OP = "BallGroup"


@np.errstate(all="ignore")
def reference(points, queries, _, **settings):
    [indices] = ball_query.reference(points, queries, **settings)
    [grouped] = group_points.reference(points.mT, indices)
    return [indices, (np.float32(grouped) - queries.mT[..., None]).astype(points.dtype)]


def alone(make_inputs):
    return lambda rng: without_tree(make_inputs(rng))


def case(label, make_inputs, tree=alone, **attributes):
    return Case(OP, label, attributes, tree(make_inputs), reference, 0, label == "example")


CASES = [
    case("example", clouds(2, 200, 11), samples=8, radius=0.4),
    case("with-a-tree", clouds(3, 1025, 9), with_tree, samples=33, radius=0.4),
    *(case(name, clouds(*it), samples=3, radius=1.0) for name, it in EMPTY_SEARCHES.items()),
    *(case("-".join(it), clouds(2, 90, 9, types=it), samples=5, radius=0.6) for it in MIXED_FLOATS),
    case("minus-one", clouds(2, 50, 30), samples=4, radius=0.4, padding=1),
    case("not-finite", clouds(2, 60, 30, draw=spoiled), samples=20, radius=1.0),
    case("own-tree", clouds(1, LARGE, 9), samples=40, radius=0.12),
]


def too_large(length):
    for changes, inputs in too_large_searches(length):
        yield changes, [*inputs, ints(len(inputs[0]))]


def workload(points, queries):
    search = ball_query.workload(points, queries)
    return Workload(OP, search.label, search.attributes, alone(search.make_inputs))


TIMED = [workload(16_384, 4096)]
COUNTED = [workload(4096, 256)]
