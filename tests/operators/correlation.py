"""Correlation, and the upstream libraries' own definitions of it."""

import itertools

import numpy as np

from operators._case import Case
from operators._sizes import floats
from operators._workload import Workload, in_float16, normal

OP = "Correlation"


def shifted(image, rows, columns):
    """The image at these rows and columns, in float64, with zeros outside."""
    _, _, height, width = image.shape
    framed = np.pad(image.astype(np.float64), [(0, 0), (0, 0), (0, 1), (0, 1)])
    rows = np.where((rows >= 0) & (rows < height), rows, height)
    columns = np.where((columns >= 0) & (columns < width), columns, width)
    return framed[:, :, rows[:, None], columns]


def reference(first, second, normalize=0, flatten_patch=0, padding=0, **sizes):
    """spatial-correlation-sampler's definition, with the operator's further attributes."""
    names = ["kernel_size", "patch_size", "stride", "dilation", "dilation_patch"]
    kernel, patch, stride, dilation, step = (np.resize(sizes.get(it, 1), 2) for it in names)
    before, after = np.resize(padding, (2, 2))
    lengths = (first.shape[2:] + before + after - (kernel - 1) * dilation - 1) // stride + 1
    output = np.zeros((len(first), *patch, *lengths))
    for displacement, tap in itertools.product(np.ndindex(*patch), np.ndindex(*kernel)):
        y, x = (
            np.arange(lengths[i]) * stride[i] - before[i] + tap[i] * dilation[i] for i in (0, 1)
        )
        dy, dx = displacement * step - step * (patch - 1) // 2
        with np.errstate(invalid="ignore"):
            products = shifted(first, y, x) * shifted(second, y + dy, x + dx)
            output[:, displacement[0], displacement[1]] += products.sum(1)
    if normalize:
        output /= max(1, kernel.prod() * first.shape[1])
    if flatten_patch:
        output = output.reshape(len(first), patch.prod(), *lengths)
    return [output.astype(first.dtype)]


def flownet(first, second, pad_size, kernel_size, max_displacement, stride1, stride2):
    """FlowNet2's definition, in its own terms."""
    radius, steps = kernel_size // 2, max_displacement // stride2
    border = radius + max_displacement
    y, x = (
        np.arange(0, length + 2 * pad_size - 2 * border, stride1) + max_displacement - pad_size
        for length in first.shape[2:]
    )
    window = list(itertools.product(range(-radius, radius + 1), repeat=2))
    planes = [
        np.mean(
            [
                shifted(first, y + u, x + v)
                * shifted(second, y + u + ty * stride2, x + v + tx * stride2)
                for u, v in window
            ],
            axis=(0, 2),
        )
        for ty, tx in itertools.product(range(-steps, steps + 1), repeat=2)
    ]
    return np.stack(planes, 1).astype(first.dtype)


def case(label, shape, types=(np.float32, np.float32), spoil=False, is_example=False, **attributes):
    def make_inputs(rng):
        images = [rng.standard_normal(shape).astype(it) for it in types]
        for image in images if spoil else []:
            image.flat[rng.choice(image.size, 3, replace=False)] = [np.nan, np.inf, -np.inf]
        return images

    tolerance = 1e-3 if types[0] == np.float16 else 1e-5
    return Case(OP, label, attributes, make_inputs, reference, tolerance, is_example)


HALVES = (np.float16, np.float16)
FLOWNET = {"normalize": 1, "flatten_patch": 1}
UNEVEN = {
    "kernel_size": [3, 2],
    "patch_size": [4, 3],
    "stride": [2, 3],
    "padding": [2, 0, 1, 3],
    "dilation": [2, 1],
    "dilation_patch": [3, 2],
}

CASES = [
    case("pwc", (2, 6, 9, 37), patch_size=9, is_example=True, **FLOWNET),
    case("uneven", (2, 5, 11, 13), is_example=True, **UNEVEN),
    case("defaults", (1, 3, 2, 2)),
    case("flownet-c", (1, 5, 11, 67), patch_size=21, dilation_patch=2, **FLOWNET),
    case("stereo", (1, 4, 5, 40), patch_size=[1, 25]),
    case("tall-patch", (2, 2, 13, 3), patch_size=[17, 2]),
    case("even-patch", (1, 3, 9, 10), patch_size=[4, 6], dilation_patch=[3, 2]),
    case("stride-divides-step", (2, 3, 19, 70), patch_size=5, stride=2, dilation_patch=[2, 4]),
    case("stride-exceeds-step", (1, 3, 9, 70), patch_size=5, stride=2),
    case("step-exceeds-image", (1, 3, 4, 5), patch_size=3, dilation_patch=6),
    case("padded", (1, 3, 4, 30), patch_size=9, padding=[1, 2]),
    case("cropped", (1, 3, 9, 40), patch_size=7, padding=[-2, -3, -1, 0]),
    case("mean-of-taps", (1, 9, 6, 7), kernel_size=3, patch_size=3, padding=1, **FLOWNET),
    *(
        case(f"{channels}x{height}x{width}", (1, channels, height, width), patch_size=patch)
        for channels, height, width, patch in [
            (1, 1, 1, 9),
            (4, 3, 31, 7),
            (8, 4, 32, 9),
            (13, 5, 33, 10),
            (33, 1, 65, 8),
        ]
    ),
    case("half-span-9", (2, 7, 5, 35), HALVES, patch_size=9, **FLOWNET),
    case("half-span-7", (1, 7, 9, 35), HALVES, patch_size=7, dilation_patch=2),
    case("half-uneven", (1, 5, 11, 13), HALVES, **UNEVEN),
    case("half-and-float", (1, 5, 4, 6), (np.float16, np.float32), patch_size=3),
    case("float-and-half", (1, 5, 4, 6), (np.float32, np.float16), patch_size=3),
    case("not-finite", (1, 3, 9, 35), spoil=True, patch_size=9, padding=1),
    case("not-finite-uneven", (1, 3, 11, 13), spoil=True, **UNEVEN),
    case("no-images", (0, 3, 4, 5), patch_size=3),
    case("no-channels", (2, 0, 4, 5), patch_size=3, **FLOWNET),
    case("no-rows", (1, 3, 0, 5), patch_size=3),
    case("no-columns", (1, 3, 4, 0), patch_size=3),
    case("only-padding", (1, 3, 0, 5), patch_size=3, padding=1),
    case("kernel-exceeds-image", (1, 3, 2, 5), kernel_size=3, patch_size=3),
]


def too_large(length):
    half = length // 2 + 1
    yield {"patch_size": 1}, [floats(1, length, 1, 1)] * 2
    yield {"patch_size": 1, "stride": 2}, [floats(1, 1, 2, half)] * 2
    yield {"patch_size": [1, 2]}, [floats(half, 1, 1, 1)] * 2


def workload(shape, patch, step):
    return Workload(
        OP,
        f"{patch**2} of {'x'.join(map(str, shape))}",
        {"patch_size": patch, "dilation_patch": step, "normalize": 1, "flatten_patch": 1},
        lambda rng: [normal(rng, 1, *shape), normal(rng, 1, *shape)],
        2e-6,
    )


TIMED = [workload((64, 128, 256), 9, 1), workload((256, 48, 64), 21, 2)]
TIMED.append(in_float16(TIMED[0]))
COUNTED = [workload((64, 32, 64), 9, 1), workload((64, 16, 64), 21, 2)]
