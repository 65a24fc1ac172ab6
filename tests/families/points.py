"""Operators on point clouds."""

import functools

import numpy as np

from families import points_reference
from families.case import Case

REFERENCES = {
    "FurthestPointSample": points_reference.furthest_point_sample,
    "BallQuery": points_reference.ball_query,
    "Knn": points_reference.knn,
    "ThreeNN": points_reference.three_nn,
    "GroupPoints": points_reference.group_points,
}


def case(op, label, make_inputs, **attributes):
    return Case(op, label, attributes, make_inputs, REFERENCES[op], is_example=label == "example")


sample, ball, knn, three_nn, group = (functools.partial(case, op) for op in REFERENCES)


def scattered(rng, shape):
    return rng.uniform(-1, 1, shape)


def lattice(rng, shape):
    """Many duplicates, and many equal distances."""
    return rng.integers(-2, 3, shape)


def tenths(rng, shape):
    """Distances that are equal on paper, so that their order shows each step's rounding."""
    return rng.integers(-6, 7, shape) / 10


def around_origin(rng, shape):
    return rng.uniform(-0.03, 0.03, shape)


def at_origin(_, shape):
    return np.zeros(shape)


def far_apart(rng, shape):
    return rng.uniform(-1e5, 1e5, shape)


def spoiled(rng, shape):
    """Squares of 1e30 overflow."""
    odd = rng.choice([np.nan, np.inf, -np.inf, 1e30], shape)
    return np.where(rng.random(shape) < 0.05, odd, scattered(rng, shape))


def approaching(rng, shape):
    """Each point of a cloud is nearer to the origin than the one before."""
    return scattered(rng, (shape[0], 1, 3)) * np.linspace(9, 0, shape[1])[:, None]


def clouds(batch, *lengths, draw=scattered, types=("f4", "f4")):
    sizes = list(zip(lengths, types, strict=False))
    return lambda rng: [draw(rng, (batch, length, 3)).astype(dtype) for length, dtype in sizes]


def features_and_indices(features, groups, types=("f4", "i4"), odd_indices=(), odd_features=()):
    def make(rng):
        values = rng.choice([*rng.standard_normal(50), *odd_features * 5], features)
        choices = [*range(features[2]), *odd_indices]
        indices = rng.choice(choices, (features[0], *groups))
        return [values.astype(types[0]), indices.astype(types[1])]

    return make


MIXED_FLOATS = [("f2", "f2"), ("f2", "f4"), ("f4", "f2")]
EMPTY_SEARCHES = {"no-batch": (0, 5, 4), "no-points": (2, 0, 4), "no-queries": (2, 5, 0)}
# Around a warp, a step and a tile of points, and a block of queries.
SEARCH_SIZES = [(1, 1), (31, 7), (33, 8), (128, 9), (129, 1), (1023, 3), (1024, 17), (2049, 9)]
# Around a thread's and a warp's registers, the block's, and regions of one leaf and of four.
CLOUD_SIZES = [1, 2, 8, 9, 255, 257, 1000, 4096, 4097, 16384, 16385, 65537]
# Searches descend a tree from here on. The second size has one point in its 33rd branch.
LARGE, LARGER = 32768, 32769
EDGE_OF_ORIGIN = np.float32([[[1, 0, 0], [0.01, 0.03, 0], [0, 0.031622, 0], [0, 0, 0.031623]]])

SAMPLING = [
    sample("example", clouds(2, 300), samples=20),
    *(sample(f"{size}-points", clouds(2, size), samples=12) for size in CLOUD_SIZES),
    sample("one-sample", clouds(3, 40), samples=1),
    sample("no-batch", clouds(0, 5), samples=3),
    sample("no-points", clouds(2, 0), samples=3),
    sample("ties", clouds(2, 700, draw=lattice), samples=140),
    sample("tree-ties", clouds(1, 13000, draw=lattice), samples=140),
    sample("rounding", clouds(2, 900, draw=tenths), samples=300),
    sample("float16", clouds(2, 300, types=["f2"]), samples=40),
    sample("not-finite", clouds(9, 12, draw=spoiled), samples=6),
    sample("beyond-the-first-gap", clouds(2, 50, draw=far_apart), samples=20),
    sample("skipping", clouds(4, 40, draw=around_origin), samples=40, skip_near_origin=1),
    sample("tree-skipping", clouds(1, 9000, draw=around_origin), samples=9, skip_near_origin=1),
    sample("not-skipping", clouds(4, 40, draw=around_origin), samples=40),
    sample("all-skipped", clouds(2, 300, draw=at_origin), samples=4, skip_near_origin=1),
    sample("tree-all-skipped", clouds(1, 4100, draw=at_origin), samples=3, skip_near_origin=1),
    sample("tree-rounding", clouds(2, 5000, draw=tenths), samples=300),
    sample("tree-float16", clouds(1, 17000, types=["f2"]), samples=200),
    sample("tree-not-finite", clouds(2, 4200, draw=spoiled), samples=4),
    sample("tree-beyond-the-first-gap", clouds(1, 4200, draw=far_apart), samples=30),
    sample("edge-of-origin", lambda _: [EDGE_OF_ORIGIN], samples=5, skip_near_origin=1),
]

BALLS = [
    ball("example", clouds(2, 200, 11), samples=8, radius=0.4),
    *(ball(f"{n}-by-{m}", clouds(2, n, m), samples=33, radius=0.3) for n, m in SEARCH_SIZES),
    *(ball(name, clouds(*it), samples=3, radius=1.0) for name, it in EMPTY_SEARCHES.items()),
    *(ball("-".join(it), clouds(2, 90, 9, types=it), samples=5, radius=0.6) for it in MIXED_FLOATS),
    ball("one-sample", clouds(2, 70, 9), samples=1, radius=0.5),
    ball("early-exit", clouds(2, 4000, 20), samples=32, radius=0.5),
    ball("more-samples-than-points", clouds(2, 5, 3), samples=70, radius=9.0),
    ball("no-hits", clouds(2, 50, 9), samples=4, radius=1e-3),
    ball("minus-one", clouds(2, 50, 30), samples=4, radius=0.4, padding=1),
    ball("not-finite", clouds(2, 60, 30, draw=spoiled), samples=20, radius=1.0),
    ball("no-limit", clouds(2, 20, 9, draw=spoiled), samples=24, radius=1e30, inclusive=1),
    ball("tree", clouds(2, LARGER, 11), samples=32, radius=0.12, min_radius=0.05),
    ball("tree-few-hits", clouds(1, LARGE, 40, types=("f2", "f4")), samples=3, radius=0.04),
    ball("tree-rounding", clouds(1, LARGE, 9, draw=tenths), samples=128, radius=0.1, padding=1),
    ball("tree-edge", clouds(1, LARGE, 9, draw=lattice), samples=33, radius=1.0, inclusive=1),
    ball("tree-no-limit", clouds(1, LARGER, 30, draw=spoiled), samples=9, radius=1e30, inclusive=1),
    ball("too-many-for-a-tree", clouds(1, LARGE, 2), samples=129, radius=0.3),
    ball("rounding", clouds(2, 900, 30, draw=tenths), samples=300, radius=0.5),
    *(
        ball(f"{name}-{inclusive}", clouds(2, 150, 9, draw=lattice), inclusive=inclusive, **radii)
        for inclusive in (0, 1)
        for name, radii in {
            "edge": {"samples": 40, "radius": 2.0},
            "zero-radius": {"samples": 3, "radius": 0.0, "padding": 1},
            "shell": {"samples": 99, "radius": 3.0, "min_radius": 2.0},
            "squared": {"samples": 60, "radius": 5.0, "min_radius": 2.0, "squared": 1},
        }.items()
    ),
]

NEAREST = [
    knn("example", clouds(2, 200, 11), k=5),
    *(knn(f"{n}-by-{m}", clouds(2, n, m), k=16, squared=1) for n, m in SEARCH_SIZES),
    *(knn(f"ties-{k}", clouds(2, 300, 9, draw=lattice), k=k) for k in (1, 31, 32, 33, 127, 128)),
    *(knn(name, clouds(*sizes), k=2) for name, sizes in EMPTY_SEARCHES.items()),
    *(knn("-".join(types), clouds(2, 90, 9, types=types), k=4) for types in MIXED_FLOATS),
    knn("more-neighbours-than-points", clouds(2, 40, 3), k=100),
    knn("all-alike", clouds(1, 200, 2, draw=at_origin), k=40),
    knn("not-finite", clouds(2, 30, 30, draw=spoiled), k=28),
    knn("rounding", clouds(2, 900, 9, draw=tenths), k=99, squared=1),
    knn("approaching", clouds(1, 1100, 3, draw=approaching), k=50),
    knn("tree", clouds(2, LARGER, 11), k=16),
    knn("tree-rounding", clouds(1, LARGE, 9, draw=tenths), k=128, squared=1),
    knn("tree-not-finite", clouds(1, LARGER, 30, draw=spoiled), k=33),
    knn("tree-all-alike", clouds(1, LARGE, 2, draw=at_origin), k=32),
    three_nn("tree-ties", clouds(1, 20, LARGER, draw=lattice, types=("f4", "f2"))),
    three_nn("example", clouds(2, 50, 20)),
    three_nn("squared-ties", clouds(2, 50, 140, draw=lattice), squared=1),
    three_nn("two-points", clouds(2, 9, 2)),
    three_nn("float16-queries", clouds(2, 9, 40, types=("f2", "f4"))),
]

BAD_INDICES = {
    "i4": (-1, -6, 6, 2**31 - 1, -(2**31)),
    "i8": (-1, 6, 2**32, 2**32 + 1, -(2**32) + 2, 2**63 - 1, -(2**63)),
}

GROUPS = [
    group("example", features_and_indices((2, 5, 30), (9, 4))),
    group("gather", features_and_indices((2, 3, 30), (129,))),
    group("ones", features_and_indices((1, 1, 1), (1, 1))),
    group("many-channels", features_and_indices((3, 37, 9), (31, 5))),
    # Planes are staged from 2,048 queries on, 4,096 elements at a time, for 4,096 queries a block.
    group("staged-whole-plane", features_and_indices((1, 3, 4096), (2048,))),
    group("too-large-to-stage", features_and_indices((1, 3, 4097), (2048,))),
    group("staged-in-turns", features_and_indices((64, 17, 1366), (2049,))),
    group("no-batch", features_and_indices((0, 2, 3), (4, 5))),
    group("no-channels", features_and_indices((2, 0, 3), (4, 5))),
    group("no-points", features_and_indices((2, 3, 0), (4, 5), odd_indices=(0,))),
    group("no-groups", features_and_indices((2, 3, 4), (0,))),
    group("empty-groups", features_and_indices((2, 3, 4), (5, 0))),
    *(
        group(
            f"odd-{float_type}-{index_type}-{groups}",
            features_and_indices(
                (2, 5, 6), (groups, 3), (float_type, index_type), bad, (np.nan, np.inf, -np.inf)
            ),
        )
        for float_type in ("f4", "f2")
        for index_type, bad in BAD_INDICES.items()
        for groups in (20, 1366)
    ),
]


def interpolate(label, features, queries, odd_weights=(), **options):
    def make(rng):
        weights = rng.choice([*rng.random(50), *odd_weights * 3], (features[0], queries, 3))
        return [*features_and_indices(features, (queries, 3), **options)(rng), np.float32(weights)]

    def expect(*inputs):
        return [points_reference.three_interpolate(*inputs)]

    return Case("ThreeInterpolate", label, {}, make, expect, 2e-6, label == "example")


NOT_FINITE = (np.nan, np.inf, -np.inf, 0)

# tests/plugins/test_three_interpolate.py has every combination of types, and empty axes.
INTERPOLATIONS = [
    interpolate("example", (2, 5, 7), 9, odd_indices=(-1, 7)),
    interpolate("one-point", (2, 4, 1), 129),
    interpolate("not-finite", (2, 5, 20), 257, NOT_FINITE, odd_features=NOT_FINITE),
    *(
        interpolate(f"bad-{it}", (2, 3, 6), 33, NOT_FINITE, types=("f4", it), odd_indices=bad)
        for it, bad in BAD_INDICES.items()
    ),
]

CASES = [*SAMPLING, *BALLS, *NEAREST, *GROUPS, *INTERPOLATIONS]
