"""A dense grid of features, one row at a time."""

import numpy as np

from operators._case import Case
from operators._rows import FAR_INDICES, LENGTHS, ODD_FLOATS, below, mask, one_of
from operators._sizes import GRID, floats, ints, pillars
from operators._workload import Workload, normal

OP = "CreateVoxelGrid"

MASKS = 2


def reference(features, indices, features_mask, indices_mask, grid_shape, **flags):
    tensors = [features, indices, features_mask, indices_mask]
    if features.ndim == 2:
        return [reference(*(it[None] for it in tensors), grid_shape, **flags)[0][0]]
    result = np.zeros((len(features), *grid_shape, features.shape[2]), features.dtype)
    least = [-length if flags.get("wrap_negative", 1) else 0 for length in grid_shape]
    for item, rows, cells, has_row, has_cell in zip(result, *tensors, strict=True):
        for row, cell in zip(rows[has_row != 0], cells[has_cell != 0].tolist(), strict=False):
            if all(
                low <= at < high for low, at, high in zip(least, cell, grid_shape, strict=False)
            ):
                item[tuple(cell[: len(grid_shape)])] = row
    return [np.moveaxis(result, -1, 1) if flags.get("channels_first") else result]


def case(label, shape, rows, index_rows, channels, **options):
    """Indices overshoot the grid on both sides unless `indices` makes them."""
    batch = options.pop("batch", ())
    floats, integers = options.pop("types", (np.float32, np.int32))
    shares = options.pop("shares", (0.7, 0.7))
    columns = len(shape) + options.pop("spare_columns", 0)
    reach = np.array([*shape, *[1000] * (columns - len(shape))])
    indices = options.pop(
        "indices", lambda rng, size: rng.integers(-1 - reach // 4, reach + 1, size)
    )
    features = options.pop("features", lambda rng, size: rng.standard_normal(size))
    is_example = options.pop("is_example", False)

    def make_inputs(rng):
        return [
            features(rng, (*batch, rows, channels)).astype(floats),
            indices(rng, (*batch, index_rows, columns)).astype(integers),
            mask(rng, (*batch, rows), shares[0]),
            mask(rng, (*batch, index_rows), shares[1]),
        ]

    attributes = {"grid_shape": shape, **options}
    return Case(OP, label, attributes, make_inputs, reference, 0, is_example)


HALF_WIDE = (np.float16, np.int64)

CASES = [
    case("example", [2, 3, 4], 20, 25, 8, spare_columns=1, wrap_negative=1, is_example=True),
    case(
        "pillars", [6, 8], 30, 30, 5, batch=[2], channels_first=1, types=HALF_WIDE, is_example=True
    ),
    *(case(f"{length} rows", [9, 40], length, length, 2) for length in LENGTHS),
    *(
        case(
            f"{np.dtype(types[0])} {channels} channels {shape} first={first}",
            shape,
            40,
            40,
            channels,
            batch=[2],
            types=types,
            channels_first=first,
        )
        for types in [(np.float32, np.int32), HALF_WIDE]
        for first, shape, channels in [
            (0, [3, 7], 3),
            (0, [3, 7], 6),
            (0, [3, 7], 24),
            (1, [3, 7], 3),
            (1, [4, 10], 19),
        ]
    ),
    case("one cell", [1], 300, 300, 1, indices=below(1)),
    case(
        "six axes", [2, 1, 3, 2, 2, 3], 90, 90, 2, batch=[2], indices=below(2, -1), wrap_negative=1
    ),
    case("channels first alone", [5, 4], 30, 30, 3, channels_first=1),
    case("more features", [50], 1500, 40, 2, batch=[3]),
    case("more indices", [50], 40, 1500, 2, batch=[3]),
    case("no features", [4, 4], 0, 9, 2),
    case("no indices", [4, 4], 9, 0, 2),
    case("no channels", [4, 4], 9, 9, 0),
    case("no batch", [4, 4], 9, 9, 2, batch=[0], channels_first=1),
    case("no feature kept", [4, 4], 9, 9, 2, shares=(0, 1)),
    case("no index kept", [4, 4], 9, 9, 2, shares=(1, 0)),
    case("odd features", [5, 5], 40, 40, 3, features=one_of(ODD_FLOATS)),
    *(
        case(
            f"far indices wrap={wrap}",
            [3, 3],
            200,
            200,
            2,
            types=HALF_WIDE,
            indices=one_of(FAR_INDICES),
            wrap_negative=wrap,
        )
        for wrap in (0, 1)
    ),
]


REAL_SIZES = [Case(OP, "real", {"grid_shape": GRID}, pillars, reference)]


def too_large(length):
    half = length // 2 + 1
    yield {}, [floats(length, 1), ints(1, 3)]
    yield {}, [floats(2, 1, 1), ints(2, half, 3)]
    yield {}, [floats(1, length), ints(1, 3)]
    yield {"grid_shape": [2]}, [floats(half, 0, 1), ints(half, 0, 1)]
    yield {"grid_shape": [8]}, [floats(1, length // 4 + 1), ints(1, 1)]


def workload(count, height, width):
    def make(rng):
        cells = np.divmod(rng.choice(height * width, count, replace=False), width)
        return [normal(rng, count, 64), np.stack(cells, -1).astype(np.int32)]

    attributes = {"grid_shape": [height, width], "channels_first": 1}
    return Workload(OP, f"{count:,} into 64x{height}x{width}", attributes, make)


TIMED = [workload(12_000, 496, 432)]
COUNTED = [workload(1500, 124, 216)]
