"""Point clouds, and the inputs that search or index them."""

import numpy as np

from operators._sizes import floats
from operators._workload import Workload, sweep

MIXED_FLOATS = [("f2", "f2"), ("f2", "f4"), ("f4", "f2")]

EMPTY_SEARCHES = {"no-batch": (0, 5, 4), "no-points": (2, 0, 4), "no-queries": (2, 5, 0)}

# Around a warp, a step and a tile of points, and a block of queries.
SEARCH_SIZES = [(1, 1), (31, 7), (33, 8), (128, 9), (129, 1), (1023, 3), (1024, 17), (2049, 9)]

# The fallbacks take 128 queries at a time.
CHUNKED_QUERIES = (128, 129, 256, 300)

# Searches descend a tree from here on. The second size has one point in its 33rd branch.
LARGE, LARGER = 32768, 32769

BAD_INDICES = {
    "i4": (-1, -6, 6, 2**31 - 1, -(2**31)),
    "i8": (-1, 6, 2**32, 2**32 + 1, -(2**32) + 2, 2**63 - 1, -(2**63)),
}


def squared_distances(cloud, centre):
    with np.errstate(invalid="ignore", over="ignore"):
        return sum(np.square(cloud.astype(np.float32) - centre.astype(np.float32)).T)


def scattered(rng, shape):
    return rng.uniform(-1, 1, shape)


def lattice(rng, shape):
    """Many duplicates, and many equal distances."""
    return rng.integers(-2, 3, shape)


def tenths(rng, shape):
    """Distances that are equal on paper, so that their order shows each step's rounding."""
    return rng.integers(-6, 7, shape) / 10


def at_origin(_, shape):
    return np.zeros(shape)


def spoiled(rng, shape):
    """Squares of 1e30 overflow."""
    odd = rng.choice([np.nan, np.inf, -np.inf, 1e30], shape)
    return np.where(rng.random(shape) < 0.05, odd, scattered(rng, shape))


def clouds(batch, *lengths, draw=scattered, types=("f4", "f4"), axes=3):
    sizes = list(zip(lengths, types, strict=False))
    return lambda rng: [draw(rng, (batch, length, axes)).astype(dtype) for length, dtype in sizes]


def features_and_indices(features, groups, types=("f4", "i4"), odd_indices=(), odd_features=()):
    def make(rng):
        values = rng.choice([*rng.standard_normal(50), *odd_features * 5], features)
        choices = [*range(features[2]), *odd_indices]
        indices = rng.choice(choices, (features[0], *groups))
        return [values.astype(types[0]), indices.astype(types[1])]

    return make


def too_large_searches(length):
    yield {}, [floats(1, length, 3), floats(1, 1, 3)]
    yield {}, [floats(2, 1, 3), floats(2, length // 2 + 1, 3)]
    yield {}, [floats(length, 0, 3), floats(length, 1, 3)]


def search(op, attributes, points, queries, queries_first=False):
    counts = (queries, points) if queries_first else (points, queries)
    label = f"{queries:,} in {points:,}"
    return Workload(op, label, attributes, lambda rng: [sweep(rng, it)[None] for it in counts])
