"""The nearest neighbours, whatever the tree holds."""

from operators import knn
from operators._case import Case
from operators._clouds import EMPTY_SEARCHES, clouds, lattice, too_large_searches
from operators.point_tree import unbacked_tree, with_tree

OP = "TreeKnn"


def reference(points, queries, _, **settings):
    return knn.reference(points, queries, **settings)


def case(label, make_inputs, **attributes):
    return Case(OP, label, attributes, with_tree(make_inputs), reference, 0, label == "example")


CASES = [
    case("example", clouds(2, 50, 9), k=4),
    case("ties", clouds(2, 1025, 9, draw=lattice, types=("f4", "f2")), k=40, squared=1),
    *(case(name, clouds(*it), k=3) for name, it in EMPTY_SEARCHES.items()),
]


def too_large(length):
    for changes, inputs in too_large_searches(length):
        yield changes, [*inputs, unbacked_tree(inputs[0])]
