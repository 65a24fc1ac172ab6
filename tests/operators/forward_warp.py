"""Forward warping, one pixel at a time, in float64."""

import numpy as np

from operators._bilinear import corners, spoiled
from operators._case import Case
from operators._sizes import floats
from operators._workload import Workload, normal

OP = "ForwardWarp"


def reference(images, flow, metric, mode=0, guard=0):
    metric, (batch, _, height, width) = np.float64(metric), images.shape
    weights = [np.ones_like(metric), np.ones_like(metric), metric, np.exp(metric)][mode]
    sums, total = np.zeros(images.shape), np.zeros(metric.shape)
    for item, y, x in np.ndindex(batch, height, width):
        # The place is rounded to float32, which decides how little a far corner gets.
        place = np.float32([x, y]) + flow[item, :, y, x]
        for row, column, share in corners(*place, width, height):
            sums[item, :, row, column] += share * weights[item, :, y, x] * images[item, :, y, x]
            total[item, :, row, column] += share * weights[item, :, y, x]
    total = [total + 1e-7, total + (total == 0), total.clip(1e-7)][guard]
    return [(sums / total if mode else sums).astype(images.dtype)]


def inputs_for(rng, batch, channels, *sides):
    flow, metric = normal(rng, batch, 2, *sides) * 2, rng.uniform(0.1, 3, (batch, 1, *sides))
    return [normal(rng, batch, channels, *sides), flow, np.float32(metric)]


def case(label, shape=(2, 3, 5, 6), types="f4 f4 f4", change=None, **attributes):
    def make_inputs(rng):
        inputs = inputs_for(rng, *shape)
        inputs[1] = change(rng, inputs[1]) if change else inputs[1]
        return [it.astype(kind) for it, kind in zip(inputs, types.split(), strict=True)]

    return Case(
        OP,
        label,
        attributes,
        make_inputs,
        reference,
        2e-3 if types[1] == "2" else 1e-5,
        label == "example",
    )


CASES = [
    case("example", mode=3),
    *(
        case(f"mode {mode}, guard {guard}", mode=mode, guard=guard)
        for mode in range(4)
        for guard in range(3)
    ),
    *(case(f"{it} channels", (1, it, 9, 11), mode=1) for it in (0, 7, 8, 17)),
    case("halves", types="f2 f2 f2", mode=3),
    case("halves with a float flow", types="f2 f4 f2"),
    case("odd flows", change=spoiled, mode=2),
    case("whole flows", change=lambda _, it: it.round(), mode=1, guard=1),
    case("no pixels", (1, 2, 0, 3)),
    case("no batch", (0, 2, 3, 3)),
]


def too_large(length):
    yield {}, [floats(1, length // 2, 2, 1), floats(1, 2, 2, 1), floats(1, 1, 2, 1)]
    yield {}, [floats(1, channels, 1, 2**24 + 1) for channels in (1, 2, 1)]


def workload(*shape):
    label = f"softmax of {'x'.join(map(str, shape))}"
    return Workload(OP, label, {"mode": 3}, lambda rng: inputs_for(rng, 1, *shape), 1e-4)


TIMED, COUNTED = [workload(35, 540, 960)], [workload(35, 32, 64)]
