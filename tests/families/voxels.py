"""Operators on voxels and dense grids.

Masks are int32 here, as the plugins take them. `tests/rewriter/test_voxels.py` has the other forms.
"""

import numpy as np

from families import voxel_reference as reference
from families.case import Case

# Either side of a warp, of a block and of the 1,024 rows that a block sorts at once.
LENGTHS = [0, 1, 2, 31, 32, 33, 255, 256, 257, 1023, 1024, 1025, 2500]
ODD_FLOATS = np.float32([np.nan, -np.nan, np.inf, -np.inf, 0, -0.0, 1e-45, -1, 3e38])


def mask(rng, shape, share=0.7):
    """Any value but 0 keeps a row."""
    return (rng.choice([1, 1, -1, 256], shape) * (rng.random(shape) < share)).astype(np.int32)


def grid(label, shape, rows, index_rows, channels, **options):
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
    return Case("CreateVoxelGrid", label, attributes, make_inputs, reference.grid, 0, is_example)


def one_of(values):
    return lambda rng, size: rng.choice(values, size)


def below(high, low=0):
    return lambda rng, size: rng.integers(low, high, size)


HALF_WIDE = (np.float16, np.int64)
FAR_INDICES = [0, 1, -1, -3, -4, 2**32, 2**32 + 1, -(2**32), 2**63 - 1, -(2**63)]

GRIDS = [
    grid("example", [2, 3, 4], 20, 25, 8, spare_columns=1, wrap_negative=1, is_example=True),
    grid(
        "pillars", [6, 8], 30, 30, 5, batch=[2], channels_first=1, types=HALF_WIDE, is_example=True
    ),
    *(grid(f"{length} rows", [9, 40], length, length, 2) for length in LENGTHS),
    *(
        grid(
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
    grid("one cell", [1], 300, 300, 1, indices=below(1)),
    grid(
        "six axes", [2, 1, 3, 2, 2, 3], 90, 90, 2, batch=[2], indices=below(2, -1), wrap_negative=1
    ),
    grid("channels first alone", [5, 4], 30, 30, 3, channels_first=1),
    grid("more features", [50], 1500, 40, 2, batch=[3]),
    grid("more indices", [50], 40, 1500, 2, batch=[3]),
    grid("no features", [4, 4], 0, 9, 2),
    grid("no indices", [4, 4], 9, 0, 2),
    grid("no channels", [4, 4], 9, 9, 0),
    grid("no batch", [4, 4], 9, 9, 2, batch=[0], channels_first=1),
    grid("no feature kept", [4, 4], 9, 9, 2, shares=(0, 1)),
    grid("no index kept", [4, 4], 9, 9, 2, shares=(1, 0)),
    grid("odd features", [5, 5], 40, 40, 3, features=one_of(ODD_FLOATS)),
    *(
        grid(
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


def unique(label, shape, dtype, values, share=0.7, is_example=False):
    def make_inputs(rng):
        return [values(rng, shape).astype(dtype), mask(rng, shape[0], share)]

    return Case("FixedShapeUnique", label, {}, make_inputs, reference.unique, 0, is_example)


def extremes(dtype):
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    return one_of(np.array([least, least + 1, -1, 0, 1, most - 1, most], dtype))


UNIQUES = [
    unique("example", (40, 4), np.int64, below(1, -1), is_example=True),
    unique("floats", (40, 2), np.float32, below(2, -2), is_example=True),
    *(unique(f"{length} rows", (length, 3), np.int32, below(6, -5)) for length in LENGTHS),
    unique("one column", (300, 1), np.int64, below(200)),
    unique("many columns", (200, 40), np.int32, one_of([0] * 40 + [1])),
    unique("all equal", (100, 2), np.int32, below(8, 7)),
    unique("all zero", (100, 2), np.float32, below(1)),
    unique("all distinct", (300, 2), np.int32, below(2**31, -(2**31)), share=1),
    unique("none kept", (50, 2), np.int64, below(5), share=0),
    unique("int32 extremes", (300, 3), np.int32, extremes(np.int32)),
    unique("int64 extremes", (300, 3), np.int64, extremes(np.int64)),
    unique("columns across words", (300, 4), np.int64, one_of([5, 6, 2**20, 2**40 + 5])),
    unique("normal", (300, 2), np.float32, lambda rng, size: rng.standard_normal(size)),
    unique("odd floats", (300, 2), np.float32, one_of(ODD_FLOATS)),
]


def voxelize(label, shape, values=None, dtype=np.float32, is_example=False, share=0.9, **changes):
    attributes = {
        "voxel_size": [0.5, 0.4, 1.5],
        "point_cloud_range": [-2.0, -1.0, 0.0, 2.0, 1.0, 3.0],
        "max_num_points": 4,
        "max_voxels": 50,
    }

    def make_inputs(rng):
        points = values(rng, shape) if values else rng.normal(0.5, 1, shape)
        return [points.astype(dtype), mask(rng, shape[:-1], share)]

    return Case(
        "Voxelize", label, attributes | changes, make_inputs, reference.voxelize, 0, is_example
    )


VOXELIZATIONS = [
    voxelize("example", (200, 4), is_example=True),
    voxelize("half batch", (3, 150, 5), dtype=np.float16, is_example=True),
    *(voxelize(f"{length} points", (length, 3)) for length in LENGTHS),
    voxelize("long batch", (2, 1100, 3), max_voxels=90, max_num_points=40),
    voxelize("no batch", (0, 9, 3)),
    voxelize("one slot", (2, 99, 4), max_voxels=1, max_num_points=1),
    voxelize("one cell", (2, 99, 4), voxel_size=[4.0, 2.0, 3.0], max_num_points=99),
    voxelize("none kept", (99, 4), share=0),
    voxelize("none inside", (99, 4), below(20, 10)),
    voxelize("on the edges", (900, 3), lambda rng, size: rng.integers(-21, 31, size) / 10),
    voxelize("rounded grid", (900, 3), voxel_size=[1.6, 0.9, 0.8]),
    voxelize("256 cells", (900, 3), voxel_size=[0.25, 0.25, 1.5], max_voxels=300),
    voxelize("fine grid", (2, 300, 3), voxel_size=[0.002, 0.002, 0.003], max_voxels=200),
    voxelize("odd floats", (900, 4), one_of([*ODD_FLOATS, 0.5, 0.5, 0.9, 0.9])),
]


def scatter(label, reduction, shape, count, values=None, indices=None, types=None, **options):
    """Unless `values` makes others, the numbers are such that no order of combining them rounds."""
    data_type, index_type, update_type = types or (np.float32, np.int32, np.float32)
    factors = one_of([1] * (1 + count // 20) + [-1, -1, 2, 0.5])
    values = values or (factors if reduction == "mul" else below(9, -9))
    indices = indices or below(shape[0] + 2, -shape[0] - 2)

    def make_inputs(rng):
        return [
            values(rng, shape).astype(data_type),
            indices(rng, count).astype(index_type),
            values(rng, (count, *shape[1:])).astype(update_type),
        ]

    attributes = {"reduction": list(reference.REDUCTIONS).index(reduction)}
    label = f"{reduction} {label}"
    return Case("ScatterReduce", label, attributes, make_inputs, reference.scatter, **options)


def normal(rng, size):
    return rng.standard_normal(size)


def ascending(rng, size):
    return np.sort(rng.integers(0, 9, size))


HALVES = (np.float16, np.int64, np.float16)
NOT_FINITE = one_of([np.nan, -np.nan, np.inf, -np.inf, 0, -0.0, *[1, -1, 2, -2] * 4])

SCATTERS = [
    scatter("example", "add", (9, 5), 40, normal, tolerance=1e-5, is_example=True),
    scatter("halves", "max", (9, 2, 3), 40, normal, types=HALVES, is_example=True),
    *(scatter(f"{length} updates", "add", (40,), length) for length in [0, 1, 2, 5, 33, 1025]),
    *(
        case
        for reduction in reference.REDUCTIONS
        for case in [
            scatter("sorted", reduction, (9, 33), 130, indices=ascending),
            scatter("not finite", reduction, (30, 7), 50, NOT_FINITE),
        ]
    ),
    scatter("one row", "mul", (1,), 257, indices=below(1), types=HALVES),
    scatter("past float16's integers", "add", (1,), 2500, below(2, 1), below(1), HALVES),
    scatter("1025 rows", "min", (1025,), 300, normal, types=(np.float16, np.int32, np.float32)),
    scatter("half updates", "min", (205, 5), 300, types=(np.float32, np.int64, np.float16)),
    scatter("far indices", "add", (3, 2), 99, indices=one_of(FAR_INDICES), types=HALVES),
    scatter("no rows", "add", (0, 2), 5),
    scatter("no columns", "max", (4, 0), 5),
]

CASES = [*GRIDS, *UNIQUES, *VOXELIZATIONS, *SCATTERS]
