"""The table, by looking each tap up in a dict."""

import math

import numpy as np

from operators import _sparse
from operators._case import Case
from operators._sizes import ints
from operators._sparse import GRID, LIDAR_GRID, WINDOWS, across, is_inside, spoiled, voxels
from operators._workload import Workload

OP = "SparseTable"


def reference(coordinates, sites, grid, transposed=0, **window):
    numbered = reversed(list(enumerate(coordinates.tolist())))
    rows = {tuple(site): row for row, site in numbered if is_inside(site, grid)}
    table = np.full((math.prod(window["kernel"]), len(sites)), -1, np.int32)
    for number, site in enumerate(sites.tolist()):
        if is_inside(site, [2**20] * 4):
            table[:, number] = [rows.get(it, -1) for it in across(site, not transposed, **window)]
    return [table]


def case(label, inputs, outputs, window="halving", draw=_sparse.sites, **more):
    def make_inputs(rng):
        return [draw(rng, inputs), draw(rng, outputs)]

    attributes = {"grid": GRID, **WINDOWS[window], **more}
    return Case(OP, label, attributes, make_inputs, reference, 0, label == "example")


def far_corner(rng, count):
    return np.int32(_sparse.sites(rng, count) + np.array([0, 1018, 1015, 1015]))


CASES = [
    case("example", 200, 40),
    *(case(f"{it} {way}", 300, 257, it, transposed=way) for it in WINDOWS for way in (0, 1)),
    *(case(f"{it} rows", it, 33, "submanifold") for it in (0, 1, 2, 16, 17, 720)),
    case("no sites", 9, 0),
    *(case(f"spoiled {it}", 90, 90, "submanifold", spoiled, transposed=it) for it in (0, 1)),
    case("nearly 2^31 cells", 300, 50, "submanifold", far_corner, grid=[2, 1023, 1024, 1023]),
]


def too_large(length):
    yield {}, [ints(length, 4), ints(1, 4)]
    yield {}, [ints(1, 4), ints(length // 27 + 1, 4)]


def workload(count):
    attributes = {"grid": LIDAR_GRID, **WINDOWS["submanifold"]}
    return Workload(OP, f"{count:,}", attributes, lambda rng: [voxels(rng, count)] * 2)


TIMED, COUNTED = [workload(100_000)], [workload(10_000)]
