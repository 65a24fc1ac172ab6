"""mmdeploy's rotated NMS, against greedy suppression on shapely's overlaps."""

import numpy as np
import pytest
import shapely

from foreign import fixes_to
from harness import assert_equal, one_node
from operators import _boxes, rotated_iou
from run_model import on_kernels


def iou(box, other):
    first, second = (
        shapely.Polygon([(it.real, it.imag) for it in _boxes.corners(it)]) for it in (box, other)
    )
    shared = first.intersection(second).area
    return shared / (first.area + second.area - shared)


def kept(boxes, scores, least, most=None):
    picks = []
    for number in np.argsort(-scores, stable=True)[:most]:
        if scores[number] > least and all(iou(boxes[it], boxes[number]) <= 0.1 for it in picks):
            picks.append(number)
    return picks


def test_nearly_coincident_edges_agree_with_shapely(trtmend):
    inputs = [
        np.float32(it) for it in rotated_iou.nearly_coincident(np.random.default_rng(0), 3000)
    ]
    expected = np.float32([[[iou(box, other)]] for [box], [other] in zip(*inputs, strict=True)])
    model, feed = one_node("trtmend::RotatedIou", {}, inputs, [expected])
    fixed = trtmend.fix(model, "--target=trt11.0")
    assert_equal(fixed.run(feed), {"y0": expected}, 1e-5)
    assert_equal(on_kernels(fixed.path, feed), {"y0": expected}, 1e-5)


@pytest.mark.parametrize(
    ("count", "kinds", "least", "background"),
    [(30, 1, 0.2, -1), (30, 3, 0.2, 1), (4, 1, 0.5, -1), (9, 1, 1.0, -1), (0, 1, 0.2, -1)],
)
def test_batched(trtmend, rtx, count, kinds, least, background):
    rng = np.random.default_rng(0)
    boxes, scores = np.float32(_boxes.boxes(rng, 2, count, kinds)), rng.random((2, count, 3), "f4")
    found, (labels, indices) = np.zeros((2, 12, 6), "f4"), np.full((2, 2, 12), -1, "i4")
    for item in range(2):
        picks = [
            (scores[item, it, label], label, it)
            for label in {0, 1, 2} - {background}
            for it in kept(boxes[item, :, label % kinds], scores[item, :, label], least, 15)
        ]
        for place, (score, label, number) in enumerate(sorted(picks, reverse=True)[:12]):
            found[item, place] = *boxes[item, number, label % kinds], score
            labels[item, place], indices[item, place] = label, number
    attributes = {
        "num_classes": 3,
        "background_label_id": background,
        "topk": 15,
        "keep_topk": 12,
        "iou_threshold": 0.1,
        "score_threshold": least,
        "clip_boxes": 0,
        "return_index": 1,
    }
    fixes_to(
        trtmend,
        rtx,
        "mmdeploy::TRTBatchedBEVNMS",
        attributes,
        [boxes, scores],
        [found, labels, indices],
    )


@pytest.mark.parametrize("least", [0.3, 1.0])
def test_listed(trtmend, rtx, least):
    rng = np.random.default_rng(0)
    boxes, scores = np.float32(_boxes.boxes(rng, 2, 20)), rng.random((2, 3, 20), "f4")
    rows = [(*at, it) for at in np.ndindex(2, 3) for it in kept(boxes[at[0]], scores[at], least)]
    attributes = {"iou_threshold": 0.1, "score_threshold": least}
    fixes_to(
        trtmend,
        rtx,
        "mmdeploy::NMSRotated",
        attributes,
        [boxes, scores],
        [np.int64(rows).reshape(-1, 3)],
    )
