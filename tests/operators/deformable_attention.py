"""Deformable attention, one sample at a time, in float64."""

import numpy as np

from operators._bilinear import corners, spoiled
from operators._case import Case
from operators._sizes import floats, ints
from operators._workload import Workload, normal

OP = "DeformableAttention"


def reference(value, shapes, starts, locations, weights):
    output = np.zeros((*weights.shape[:3], value.shape[3]))
    rows, shapes, starts = value.shape[1], shapes.tolist(), starts.tolist()
    for sample in np.ndindex(weights.shape):
        item, _, head, level, _ = sample
        (height, width), (x, y) = shapes[level], locations[sample].tolist()
        for row, column, weight in corners(x * width - 0.5, y * height - 0.5, width, height):
            place = starts[level] + row * width + column
            if starts[level] >= 0 and height * width <= rows and place < rows:
                output[sample[:3]] += (
                    np.float64(value[item, place, head]) * weight * weights[sample]
                )
    return [output.astype(value.dtype)]


def inputs_for(rng, batch, queries, heads, channels, shapes, points):
    sizes, samples = np.prod(shapes, 1), (batch, queries, heads, len(shapes), points)
    value = normal(rng, batch, sizes.sum(), heads, channels)
    locations, weights = rng.uniform(-0.2, 1.2, (*samples, 2)), rng.random(samples) / max(1, points)
    return [
        value,
        np.int32(shapes),
        np.int32(sizes.cumsum() - sizes),
        np.float32(locations),
        np.float32(weights),
    ]


LEVELS = [[5, 7], [3, 2], [1, 1]]


def case(label, channels=8, types="f4 i4 i4 f4 f4", change=None, batch=2, queries=5, points=2):
    def make_inputs(rng):
        inputs = inputs_for(rng, batch, queries, 3, channels, LEVELS, points)
        for position, changed in (change(rng, inputs) if change else {}).items():
            inputs[position] = np.asarray(changed)
        return [it.astype(kind) for it, kind in zip(inputs, types.split(), strict=True)]

    return Case(
        OP, label, {}, make_inputs, reference, 4e-3 if types[1] == "2" else 1e-5, "example" in label
    )


WIDE = "f4 i8 i8 f4 f4"

CASES = [
    case("example"),
    case("example of halves", 16, "f2 i8 i8 f4 f2"),
    *(case(f"{it} channels", it, queries=23) for it in (0, 1, 4, 6, 32)),
    *(case(f"{it} halves", it, "f2 i4 i4 f2 f2") for it in (3, 4, 8, 24)),
    case("odd locations", change=lambda rng, it: {3: spoiled(rng, it[3])}),
    case("odd shapes", 4, WIDE, lambda *_: {1: [[-5, -7], [2**32 + 2, 2], [7, 7]]}),
    case("odd starts", 4, WIDE, lambda *_: {2: [30, -1, 2**32]}),
    case("no pixels", change=lambda _, it: {0: it[0][:, :0]}),
    case("no queries", queries=0),
    case("no points", points=0),
    case("no batch", batch=0),
]


def too_large(length):
    half, levels = length // 2 + 1, [ints(1, 2), ints(1)]
    yield {}, [floats(1, half, 1, 2), *levels, floats(1, 1, 1, 1, 1, 2), floats(1, 1, 1, 1, 1)]
    yield {}, [floats(1, 1, 1, 1), *levels, floats(1, half, 1, 1, 1, 2), floats(1, half, 1, 1, 1)]


def workload(label, batch, queries, shapes, points):
    def make_inputs(rng):
        value, shapes_, starts, locations, weights = inputs_for(
            rng, batch, queries, 8, 32, shapes, points
        )
        return [np.float16(value), shapes_, starts, locations, np.float16(weights)]

    return Workload(OP, f"{label}, float16", {}, make_inputs, 2e-2)


TIMED = [
    workload("BEVFormer's cameras", 6, 10_000, [[116, 200], [58, 100], [29, 50], [15, 25]], 8),
    workload("BEVFormer's history", 2, 40_000, [[200, 200]], 4),
    workload("RT-DETR", 1, 300, [[80, 80], [40, 40], [20, 20]], 4),
]
COUNTED = TIMED[2:]
