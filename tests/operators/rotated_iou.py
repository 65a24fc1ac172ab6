"""The overlap of each pair, one at a time."""

import numpy as np

from operators._boxes import boxes, iou, overlap, spoiled
from operators._case import Case
from operators._sizes import floats

OP = "RotatedIou"


def reference(first, second, mode=0):
    def over_first(box, other):
        return (shared := overlap(box, other)) and shared / (float(box[2]) * box[3])

    result = np.zeros((*first.shape[:2], second.shape[1]))
    for item, row, column in np.ndindex(result.shape):
        pair = first[item, row], second[item, column]
        result[item, row, column] = [iou, over_first, overlap][mode](*pair)
    return [result.astype(first.dtype)]


def case(label, make_inputs, mode=0, dtype="f4"):
    def inputs(rng):
        return [it.astype(dtype) for it in make_inputs(rng)]

    tolerance = 1e-5 if dtype == "f4" else 1e-3
    return Case(OP, label, {"mode": mode}, inputs, reference, tolerance, label == "example")


def pairs(batch, rows, columns):
    return lambda rng: [boxes(rng, batch, rows), boxes(rng, batch, columns)]


def nearly_coincident(rng, count=60):
    """Each box against itself turned by half turns, and moved by next to nothing."""
    first = boxes(rng, count, 1, reach=70)
    second = first + rng.choice([0, 1e-7, 1e-5, 1e-3], first.shape) * rng.choice(
        [1, -1], first.shape
    )
    second[..., 4] += rng.integers(-2, 3, (count, 1)) * np.pi
    return [first, second]


def upright(rng):
    return [np.floor(np.add(it, [0, 0, 1, 1, 0])) * [1, 1, 1, 1, 0] for it in pairs(1, 20, 20)(rng)]


CASES = [
    case("example", pairs(2, 9, 7)),
    case("over the first", pairs(1, 20, 17), mode=1),
    case("areas", pairs(1, 17, 20), mode=2),
    case("halves", pairs(1, 9, 9), dtype="f2"),
    case("nearly coincident", nearly_coincident),
    case("shared edges", upright),
    case("many turns", lambda rng: [it * [1, 1, 1, 1, 1000] for it in pairs(1, 15, 15)(rng)]),
    case("spoiled", lambda rng: [spoiled(rng, it) for it in pairs(1, 20, 20)(rng)]),
    *(case(f"empty {it}", pairs(*it)) for it in [(0, 2, 2), (1, 0, 2), (1, 2, 0)]),
]


def too_large(length):
    yield {}, [floats(1, length // 2 + 1, 5), floats(1, 2, 5)]
