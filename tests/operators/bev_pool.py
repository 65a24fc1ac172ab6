"""BEV pooling, one interval at a time, in float64."""

import numpy as np

from operators._case import Case
from operators._rows import FAR_INDICES, below
from operators._sizes import floats, ints
from operators._workload import Workload, normal

OP = "BevPool"


def reference(depth, features, depth_indices, feature_indices, cells, starts, lengths, cell_count):
    output = np.zeros((cell_count, features.shape[1]))
    for start, length in zip(starts.tolist(), lengths.tolist(), strict=True):
        if length > 0 and 0 <= start < len(cells) and 0 <= cells[start] < cell_count:
            weights, pixels = (it[start:][:length] for it in (depth_indices, feature_indices))
            exists = (
                (weights >= 0) & (weights < len(depth)) & (pixels >= 0) & (pixels < len(features))
            )
            output[cells[start]] = np.float64(depth[weights[exists]]) @ features[pixels[exists]]
    return [output.astype(features.dtype)]


def lists(cells, depth_indices, feature_indices):
    order = cells.argsort(kind="stable")
    _, starts, lengths = np.unique(cells[order], return_index=True, return_counts=True)
    return [depth_indices[order], feature_indices[order], cells[order], starts, lengths]


def case(label, channels=8, points=90, cells=20, types=("f4", "f4", "i4"), odd=(), depths=30):
    """The numbers are such that no order of adding them rounds."""

    def make_inputs(rng):
        indices = lists(*(rng.integers(0, it, points) for it in (cells, 30, 12)))
        for it in indices if odd else ():
            it[:] = np.where(rng.random(len(it)) < 0.3, rng.choice(odd, len(it)), it)
        depth, features = below(4, -3)(rng, depths), below(4, -3)(rng, (12, channels))
        return [
            depth.astype(types[0]),
            features.astype(types[1]),
            *(it.astype(types[2]) for it in indices),
        ]

    return Case(OP, label, {"cell_count": cells}, make_inputs, reference, 0, "example" in label)


CASES = [
    case("example"),
    case("example of halves", 16, types=("f4", "f2", "i8")),
    *(case(f"{it} channels", it, cells=70) for it in (0, 1, 6, 80)),
    *(case(f"{it} halves", it, types=("f2", "f2", "i4")) for it in (3, 8)),
    *(case(f"{it} points in one cell", points=it, cells=1) for it in (0, 1, 4, 5, 300)),
    case("overlapping intervals", odd=[-1, 0, 1, 3, 12, 30, 89, 90]),
    case("far indices", types=("f4", "f4", "i8"), odd=FAR_INDICES),
    case("no depths", depths=0),
]


def too_large(length):
    yield {}, [floats(length), floats(1, 1), *[ints(1)] * 5]
    yield {}, [floats(1), floats(1, 1), *[ints(length)] * 3, ints(1), ints(1)]


def workload(cameras, width):
    """BEVDet's: 59 depths along the ray of each of 16 by 44 pixels, into 128 by 128 cells."""

    def make_inputs(rng):
        camera, distance, row, column = np.indices((cameras, 59, 16, width)).reshape(4, -1)
        places = (
            (distance + 1) * np.exp(1j * (camera * np.pi / 3 + (column / 44 - 0.5) * 1.1)) / 0.8
        )
        x, y = np.int32(np.floor([places.real, places.imag])) + 64
        is_seen = (
            (np.minimum(x, y) >= 0) & (np.maximum(x, y) < 128) & (abs(row - 8) * distance < 240)
        )
        numbers = y * 128 + x, np.arange(len(x)), (camera * 16 + row) * width + column
        depth, features = rng.random(len(x), np.float32) / 30, normal(rng, cameras * 16 * width, 80)
        return [
            np.float16(depth),
            np.float16(features),
            *map(np.int32, lists(*(it[is_seen] for it in numbers))),
        ]

    return Workload(
        OP, f"{cameras}x59x16x{width}x80, float16", {"cell_count": 128 * 128}, make_inputs, 4e-3
    )


TIMED, COUNTED = [workload(6, 44)], [workload(1, 44)]
