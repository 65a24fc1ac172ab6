"""Furthest point sampling, one cloud and one pick at a time."""

import numpy as np

from operators._case import Case
from operators._clouds import at_origin, clouds, lattice, spoiled, squared_distances, tenths
from operators._sizes import POINTS, floats, whole_clouds
from operators._workload import Workload, harder_clouds, sweep

OP = "FurthestPointSample"


def reference(points, samples, skip_near_origin=0):
    picks = np.zeros((len(points), samples), np.int32)
    for cloud, row in zip(points, picks, strict=True):
        is_near_origin = squared_distances(cloud, np.zeros(3)).astype(np.float64) <= 1e-3
        [eligible] = np.nonzero(~(is_near_origin & bool(skip_near_origin)))
        gaps = np.full(len(eligible), 1e10, np.float32)
        for number in range(1, samples if len(eligible) else 0):
            gaps = np.fmin(gaps, squared_distances(cloud[eligible], cloud[row[number - 1]]))
            row[number] = eligible[gaps.argmax()]
    return [picks]


def case(label, make_inputs, **attributes):
    return Case(OP, label, attributes, make_inputs, reference, is_example=label == "example")


def around_origin(rng, shape):
    return rng.uniform(-0.03, 0.03, shape)


def far_apart(rng, shape):
    return rng.uniform(-1e5, 1e5, shape)


# Around a thread's and a warp's registers, the block's, and regions of one leaf and of four.
CLOUD_SIZES = [1, 2, 8, 9, 255, 257, 1000, 4096, 4097, 16384, 16385, 65537]

EDGE_OF_ORIGIN = np.float32([[[1, 0, 0], [0.01, 0.03, 0], [0, 0.031622, 0], [0, 0, 0.031623]]])


CASES = [
    case("example", clouds(2, 300), samples=20),
    *(case(f"{size}-points", clouds(2, size), samples=12) for size in CLOUD_SIZES),
    case("one-sample", clouds(3, 40), samples=1),
    case("no-batch", clouds(0, 5), samples=3),
    case("no-points", clouds(2, 0), samples=3),
    case("ties", clouds(2, 700, draw=lattice), samples=140),
    case("tree-ties", clouds(1, 13000, draw=lattice), samples=140),
    case("rounding", clouds(2, 900, draw=tenths), samples=300),
    case("float16", clouds(2, 300, types=["f2"]), samples=40),
    case("not-finite", clouds(9, 12, draw=spoiled), samples=6),
    case("beyond-the-first-gap", clouds(2, 50, draw=far_apart), samples=20),
    case("skipping", clouds(4, 40, draw=around_origin), samples=40, skip_near_origin=1),
    case("tree-skipping", clouds(1, 9000, draw=around_origin), samples=9, skip_near_origin=1),
    case("not-skipping", clouds(4, 40, draw=around_origin), samples=40),
    case("all-skipped", clouds(2, 300, draw=at_origin), samples=4, skip_near_origin=1),
    case("tree-all-skipped", clouds(1, 4100, draw=at_origin), samples=3, skip_near_origin=1),
    case("tree-rounding", clouds(2, 5000, draw=tenths), samples=300),
    case("tree-float16", clouds(1, 17000, types=["f2"]), samples=200),
    case("tree-not-finite", clouds(2, 4200, draw=spoiled), samples=4),
    case("tree-beyond-the-first-gap", clouds(1, 4200, draw=far_apart), samples=30),
    case("edge-of-origin", lambda _: [EDGE_OF_ORIGIN], samples=5, skip_near_origin=1),
]


REAL_SIZES = [Case(OP, "real", {"samples": 1024}, whole_clouds(POINTS), reference)]


def too_large(length):
    half = length // 2 + 1
    yield {}, [floats(1, length, 3)]
    yield {}, [floats(2, half, 3)]


def workload(points, samples):
    return Workload(
        OP,
        f"{points:,} to {samples:,}",
        {"samples": samples},
        lambda rng: [sweep(rng, points)[None]],
        is_slow=True,
    )


TIMED = [workload(4096, 1024), workload(16_384, 4096), workload(120_000, 16_384)]
TIMED += harder_clouds(TIMED[1])
COUNTED = [workload(4096, 128), workload(8192, 512), workload(20_000, 512)]
