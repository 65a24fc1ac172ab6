"""The samples of a deformable convolution, one at a time, in float64."""

import numpy as np

from operators._bilinear import corners, spoiled
from operators._case import Case
from operators._sizes import floats
from operators._workload import Workload, normal

OP = "DeformableTaps"


def reference(images, offset, mask, kernel, stride=(1, 1), padding=(0, 0), dilation=(1, 1)):
    output = np.zeros((*images.shape[:2], *mask.shape[1:]))
    for item, tap, *pixel in np.ndindex(mask.shape):
        first = np.multiply(pixel, stride) - padding + np.multiply(divmod(tap, kernel[1]), dilation)
        y, x = first + np.float64(offset[item, tap, :, *pixel])
        for row, column, weight in corners(x, y, images.shape[3], images.shape[2]):
            output[item, :, tap, *pixel] += (
                np.float64(images[item, :, row, column]) * weight * mask[item, tap, *pixel]
            )
    return [output.astype(images.dtype)]


def inputs_for(rng, shape, taps, pixels):
    offset = normal(rng, shape[0], taps, 2, *pixels) * 2
    return [normal(rng, *shape), offset, rng.random((shape[0], taps, *pixels), np.float32)]


def case(
    label, shape=(2, 3, 6, 7), pixels=(4, 5), types="f4 f4 f4", is_spoiled=False, **attributes
):
    attributes = {"kernel": [2, 3]} | attributes

    def make_inputs(rng):
        inputs = inputs_for(rng, shape, np.prod(attributes["kernel"]), pixels)
        inputs[1] = spoiled(rng, inputs[1]) if is_spoiled else inputs[1]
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
    case("example", stride=[2, 1], padding=[1, 2], dilation=[1, 2]),
    *(case(f"{it} channels", (1, it, 5, 4)) for it in (0, 16, 17, 40)),
    case("one tap", kernel=[1, 1]),
    case("halves", types="f2 f2 f2"),
    case("halves with float offsets", types="f2 f4 f2"),
    case("odd offsets", is_spoiled=True),
    case("no pixels", (1, 2, 0, 3)),
    case("no outputs", pixels=(0, 3)),
    case("no batch", (0, 2, 3, 3)),
]


def too_large(length):
    yield {}, [floats(1, length // 2 + 1, 2, 1), floats(1, 6, 2, 1, 1), floats(1, 6, 1, 1)]
    yield {}, [floats(1, 1, 1, 2**24 + 1), floats(1, 6, 2, 1, 1), floats(1, 6, 1, 1)]


def workload(*shape):
    attributes = {"kernel": [3, 3], "padding": [1, 1]}
    label = f"3x3 of {'x'.join(map(str, shape))}"
    return Workload(OP, label, attributes, lambda rng: inputs_for(rng, shape, 9, shape[2:]), 1e-4)


TIMED, COUNTED = [workload(6, 256, 58, 100)], [workload(1, 64, 16, 32)]
