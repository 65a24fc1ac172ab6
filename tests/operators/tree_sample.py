"""Furthest point sampling, whatever the tree holds."""

from operators import furthest_point_sample
from operators._case import Case
from operators._clouds import clouds, lattice
from operators._sizes import floats
from operators.point_tree import unbacked_tree, with_tree

OP = "TreeSample"


def reference(points, _, **settings):
    return furthest_point_sample.reference(points, **settings)


def case(label, make_inputs, **attributes):
    return Case(OP, label, attributes, with_tree(make_inputs), reference, 0, label == "example")


CASES = [
    case("example", clouds(2, 50), samples=7),
    case("no-points", clouds(2, 0), samples=3),
    case("ties", clouds(2, 1025, draw=lattice, types=["f2"]), samples=9, skip_near_origin=1),
]


def too_large(length):
    points = floats(2, length // 2 + 1, 3)
    yield {}, [points, unbacked_tree(points)]
