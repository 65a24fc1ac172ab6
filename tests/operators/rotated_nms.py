"""Greedy suppression, one box at a time."""

import numpy as np

from operators._boxes import boxes, iou, spoiled
from operators._case import Case
from operators._sizes import floats
from operators._workload import Workload

OP = "RotatedNms"


def reference(rows, scores, threshold, max_boxes, circle=0):
    indices = np.full((len(rows), max_boxes), -1, np.int32)
    for item, (own, marks) in enumerate(zip(rows.astype(np.float32), scores, strict=True)):
        kept = []
        for number in sorted(np.flatnonzero(marks > -np.inf), key=lambda it: -marks[it]):
            with np.errstate(invalid="ignore"):
                squares = np.square(own[kept, :2] - own[number, :2]).sum(1)
                near = own[kept][squares < (own[kept, 2:4].sum(1) + own[number, 2:4].sum()) ** 2]
            drops = (
                squares <= threshold
                if circle
                else (iou(it, own[number]) > threshold for it in near)
            )
            kept += [] if any(drops) else [number]
            if len(kept) == max_boxes:
                break
        indices[item, : len(kept)] = kept
    return [indices, (indices >= 0).sum(1).astype(np.int32)]


def case(label, batch, count, reach=8, change=None, dtype="f4", **attributes):
    def make_inputs(rng):
        inputs = boxes(rng, batch, count, reach=reach), rng.integers(-9, 40, (batch, count)) / 8
        return [(change(rng, it) if change else it).astype(dtype) for it in inputs]

    attributes = {"threshold": 0.1, "max_boxes": 50} | attributes
    return Case(OP, label, attributes, make_inputs, reference, 0, label == "example")


CASES = [
    case("example", 2, 40, max_boxes=30),
    *(case(f"{it} boxes", 2, it) for it in (0, 1, 31, 32, 33, 200)),
    case("cut short", 1, 300, reach=40, max_boxes=37),
    case("any overlap", 1, 100, threshold=0.0),
    case("crowded", 1, 150, reach=1, threshold=0.6, max_boxes=200),
    case("more words than a block has threads", 1, 8300, reach=3, threshold=2.0, circle=1),
    case("circles", 2, 90, change=lambda _, it: it.round(), threshold=5.0, circle=1),
    case("halves", 1, 70, dtype="f2"),
    case("spoiled", 2, 70, change=spoiled, max_boxes=70),
    case("spoiled circles", 2, 70, change=spoiled, threshold=4.0, circle=1),
    case("no batch", 0, 5),
]


def too_large(length):
    yield {}, [floats(1, 2**16 + 1, 5), floats(1, 2**16 + 1)]
    yield {}, [floats(length, 1, 5), floats(length, 1)]


def detections(rng, count):
    """About eight boxes around each object."""
    objects = boxes(rng, count // 8, reach=count**0.5 * 1.5)
    found = objects[rng.integers(0, len(objects), count)] + rng.normal(0, 0.08, (count, 5))
    return [np.float32(found[None]), rng.random((1, count), np.float32)]


def workload(count: int, most: int) -> Workload:
    attributes = {"threshold": 0.01, "max_boxes": most}
    return Workload(OP, f"{count:,} to {most}", attributes, lambda rng: detections(rng, count))


TIMED = COUNTED = [workload(4096, 500)]
