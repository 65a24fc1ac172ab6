"""Each point against each box, in complex numbers."""

import numpy as np

from operators._boxes import spoiled
from operators._case import Case
from operators._sizes import floats

OP = "PointsInBoxes"


def reference(points, boxes, margin=0.0):
    found = np.full(points.shape[:2], -1, np.int32)
    for item, number in reversed(list(np.ndindex(boxes.shape[:2]))):
        box = boxes[item, number].astype(np.float64)
        with np.errstate(invalid="ignore"):
            x, y, z = (points[item] - box[:3]).T
            turned = (x + 1j * y) * np.exp(-1j * box[6])
        is_inside = (abs(turned.real) < box[3] / 2 + margin) & (
            abs(turned.imag) < box[4] / 2 + margin
        )
        found[item, is_inside & (abs(z) <= box[5] / 2) & (abs(box[6]) < 1e4)] = number
    return [found]


def case(label, batch, points, boxes, change=None, dtype="f4", margin=0.0):
    def make_inputs(rng):
        least, most = [-3, -3, -1, 1, 1, 1, -7], [3, 3, 1, 4, 3, 4, 7]
        inputs = rng.uniform(-3, 3, (batch, points, 3)), rng.uniform(least, most, (batch, boxes, 7))
        return [(change(rng, it) if change else it).astype(dtype) for it in inputs]

    return Case(OP, label, {"margin": margin}, make_inputs, reference, 0, label == "example")


def on_the_sides(_, values):
    return values.round() * (np.arange(values.shape[2]) < 6)


CASES = [
    case("example", 2, 60, 5),
    case("many", 2, 300, 33, margin=0.3),
    case("on the sides", 1, 300, 4, on_the_sides),
    case("halves", 1, 60, 5, dtype="f2"),
    case("spoiled", 2, 90, 20, spoiled),
    *(case(f"empty {it}", *it) for it in [(0, 2, 2), (1, 0, 2), (1, 2, 0)]),
]


def too_large(length):
    yield {}, [floats(1, length, 3), floats(1, 1, 7)]
    yield {}, [floats(1, 1, 3), floats(1, length, 7)]
