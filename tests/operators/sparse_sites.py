"""The active sites, as a set of all that the inputs reach."""

import numpy as np

from operators._case import Case
from operators._sizes import ints
from operators._sparse import GRID, LIDAR_GRID, WINDOWS, across, is_inside, sites, spoiled, voxels
from operators._workload import Workload

OP = "SparseSites"


def reference(coordinates, room, grid, output_grid, transposed=0, **window):
    inputs = [it for it in coordinates.tolist() if is_inside(it, grid)]
    reached = {it for site in inputs for it in across(site, transposed, **window)}
    active = sorted(it for it in reached if it and is_inside(it, output_grid))
    rows = [*active, *[(-1,) * 4] * len(room)][: len(room)]
    return [np.array(rows, np.int32).reshape(-1, 4), np.array([len(active)], np.int32)]


def case(label, count, capacity, window="halving", draw=sites, **more):
    def make_inputs(rng):
        return [draw(rng, count), np.zeros(capacity, np.int32)]

    attributes = {"grid": GRID, "output_grid": [2, 4, 7, 16], **WINDOWS[window], **more}
    return Case(OP, label, attributes, make_inputs, reference, 0, label == "example")


CASES = [
    case("example", 12, 96),
    *(case(f"{it} {way}", 45, 600, it, transposed=way) for it in WINDOWS for way in (0, 1)),
    *(case(f"room for {it}", 200, it) for it in (0, 1, 30)),
    case("no rows", 0, 5),
    *(case(f"spoiled {it}", 90, 500, draw=spoiled, transposed=it) for it in (0, 1)),
    case("nearly 2^31 cells", 40, 400, output_grid=[2, 1023, 1024, 1023]),
]


def too_large(length):
    yield {}, [ints(length // 8 + 1, 4), ints(1)]
    yield {}, [ints(1, 4), ints(length)]


def workload(count):
    def make_inputs(rng):
        return [voxels(rng, count), np.zeros(2 * count, np.int32)]

    attributes = {"grid": LIDAR_GRID, "output_grid": [1, 20, 720, 720], **WINDOWS["halving"]}
    return Workload(OP, f"{count:,}", attributes, make_inputs)


TIMED, COUNTED = [workload(100_000)], [workload(10_000)]
