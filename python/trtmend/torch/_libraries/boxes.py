"""Rotated boxes in OpenPCDet, mmcv and mmdetection3d."""

import math
from typing import Any

import torch
from torch import Tensor

from .. import ops
from .._decisions import as_in_file
from .._redirect import as_the_model
from .._tracer import unseen
from ..ops._folders.points_in_boxes.reference import is_inside
from .entry import Entry, UnsupportedError

MOST_BOXES = 1 << 16
PCDET_MARGIN = 1e-5


def _footprints(boxes: Tensor) -> Tensor:
    return torch.cat([boxes[:, 0:2], boxes[:, 3:5], boxes[:, 6:7]], 1)


def _upright(boxes: Tensor) -> Tensor:
    return torch.cat([boxes[:, 0:2], boxes[:, 3:5], torch.zeros_like(boxes[:, :1])], 1)


def _turned(boxes: Tensor, clockwise: bool) -> Tensor:
    return boxes[:, :5] if clockwise else torch.cat([boxes[:, :4], -boxes[:, 4:5]], 1)


def _kept(
    boxes: Tensor,
    scores: Tensor,
    threshold: float,
    limits: tuple[Any, Any] = (None, None),
    circle: bool = False,
) -> Tensor:
    """`limits` has how many of the best boxes take part, and how many may be kept."""
    before, after = limits
    order = (
        None if before is None else ops.sort(scores[None], descending=True)[1][0, :before].long()
    )
    if order is not None:
        boxes, scores = boxes[order], scores[order]
    most = min(it for it in (before, after, MOST_BOXES) if it is not None)
    picks = ops.rotated_nms(boxes[None], scores[None], threshold, most, circle=circle)[0][0].long()
    picks = picks[picks >= 0]
    return picks if order is None else order[picks]


def _nms_gpu(
    boxes: Tensor, scores: Tensor, thresh: float, pre_maxsize: int | None = None, **_: Any
) -> tuple[Tensor, None]:
    return _kept(_footprints(boxes), scores, thresh, (pre_maxsize, None)), None


def _nms_normal_gpu(boxes: Tensor, scores: Tensor, thresh: float, **_: Any) -> tuple[Tensor, None]:
    return _kept(_upright(boxes), scores, thresh), None


def _class_agnostic_nms(
    box_scores: Tensor, box_preds: Tensor, nms_config: Any, score_thresh: float | None = None
) -> tuple[Tensor, Tensor]:
    if nms_config.NMS_TYPE not in ("nms_gpu", "nms_normal_gpu"):
        raise UnsupportedError(f"the NMS_TYPE {nms_config.NMS_TYPE}")
    boxes = (_footprints if nms_config.NMS_TYPE == "nms_gpu" else _upright)(box_preds)
    scores = box_scores
    if score_thresh is not None:
        scores = torch.where(scores >= score_thresh, scores, -math.inf)
    limits = nms_config.NMS_PRE_MAXSIZE, nms_config.NMS_POST_MAXSIZE
    picks = _kept(boxes, scores, nms_config.NMS_THRESH, limits)
    return picks, box_scores[picks]


def _multi_classes_nms(
    cls_scores: Tensor, box_preds: Tensor, nms_config: Any, score_thresh: float | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    found = [
        _class_agnostic_nms(it, box_preds, nms_config, score_thresh) for it in cls_scores.unbind(1)
    ]
    picks, scores = (torch.cat(it) for it in zip(*found, strict=True))
    labels = torch.cat([it * 0 + label for label, (it, _) in enumerate(found)])
    return scores, labels, box_preds[picks]


def _class_specific_nms(
    box_scores: Tensor,
    box_preds: Tensor,
    box_labels: Tensor,
    nms_config: Any,
    score_thresh: Any = None,
) -> tuple[Tensor, Tensor]:
    boxes, found = _footprints(box_preds), []
    for label, threshold in enumerate(nms_config.NMS_THRESH):
        is_candidate = box_labels == label
        least = score_thresh[label] if isinstance(score_thresh, list) else score_thresh
        if isinstance(least, float):
            is_candidate = is_candidate & (box_scores > least)
        scores = torch.where(is_candidate, box_scores, -math.inf)
        # Its `post_max_size` goes to nms_gpu, which has no use for it.
        found.append(_kept(boxes, scores, threshold, (nms_config.NMS_PRE_MAXSIZE[label], None)))
    picks = torch.cat(found)
    return picks, box_scores[picks]


def _on_the_files_scores(original: Any, *args: Any, **kwargs: Any) -> Any:
    given, named = as_in_file((args, kwargs))
    return as_the_model(original, *given, **named)


def _overlaps(boxes_a: Tensor, boxes_b: Tensor, mode: Any = "iou") -> Tensor:
    return ops.rotated_iou(_footprints(boxes_a)[None], _footprints(boxes_b)[None], mode=mode)[0]


def _iou_3d(boxes_a: Tensor, boxes_b: Tensor) -> Tensor:
    both = boxes_a[:, None], boxes_b[None]
    top = torch.minimum(*(it[..., 2] + it[..., 5] / 2 for it in both))
    bottom = torch.maximum(*(it[..., 2] - it[..., 5] / 2 for it in both))
    shared = _overlaps(boxes_a, boxes_b, "area") * (top - bottom).clamp(min=0)
    first, second = (it[..., 3] * it[..., 4] * it[..., 5] for it in both)
    return shared / (first + second - shared).clamp(min=1e-6)


def _box_iou_rotated(
    bboxes1: Tensor,
    bboxes2: Tensor,
    mode: Any = "iou",
    aligned: bool = False,
    clockwise: bool = True,
) -> Tensor:
    first, second = _turned(bboxes1, clockwise), _turned(bboxes2, clockwise)
    if aligned:
        return ops.rotated_iou(first[:, None], second[:, None], mode=mode)[:, 0, 0]
    return ops.rotated_iou(first[None], second[None], mode=mode)[0]


def _nms_rotated(
    dets: Tensor,
    scores: Tensor,
    iou_threshold: float,
    labels: Tensor | None = None,
    clockwise: bool = True,
) -> tuple[Tensor, Tensor]:
    """mmcv's `labels` have no effect."""
    picks = _kept(_turned(dets, clockwise), scores, iou_threshold)
    return torch.cat([dets[picks], scores[picks][:, None]], 1), picks


def _nms3d(boxes: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    return _kept(_footprints(boxes), scores, iou_threshold)


def _circle_nms(dets: Tensor, thresh: float, post_max_size: int = 83) -> Tensor:
    if not isinstance(dets, Tensor):
        raise UnsupportedError("a NumPy array in place of the tensor")
    boxes = torch.cat([dets[:, :2], torch.zeros_like(dets)], 1)
    return _kept(boxes, dets[:, 2], thresh, (None, post_max_size), circle=True)


def _circle_nms_in_numpy(original: Any, dets: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    with unseen():
        kept = original(dets.numpy(force=True), *args, **kwargs)
        return torch.tensor(kept, dtype=torch.int64, device=dets.device)


def _centred(boxes: Tensor) -> Tensor:
    """mmcv's z is that of the bottom."""
    return torch.cat([boxes[..., :2], boxes[..., 2:3] + boxes[..., 5:6] / 2, boxes[..., 3:]], -1)


def _in_each_box(points: Tensor, boxes: Tensor) -> Tensor:
    return is_inside(points[:, :, None], _centred(boxes)[:, None], 0).int()


PCDET, PCDET_NMS = "iou3d_nms.iou3d_nms_utils", "model_utils.model_nms_utils"
LIBRARIES = {
    "openpcdet_boxes": [
        Entry(PCDET, "nms_gpu", _nms_gpu),
        Entry(PCDET, "nms_normal_gpu", _nms_normal_gpu),
        Entry(PCDET, "boxes_iou_bev", _overlaps),
        Entry(PCDET, "boxes_iou3d_gpu", _iou_3d),
        # These are plain PyTorch, but branch on whether any box is left.
        Entry(PCDET_NMS, "class_agnostic_nms", _class_agnostic_nms, reference=_on_the_files_scores),
        Entry(PCDET_NMS, "multi_classes_nms", _multi_classes_nms, reference=_on_the_files_scores),
        Entry(PCDET_NMS, "class_specific_nms", _class_specific_nms, reference=_on_the_files_scores),
        Entry(
            "roiaware_pool3d.roiaware_pool3d_utils",
            "points_in_boxes_gpu",
            lambda points, boxes: ops.points_in_boxes(points, boxes, margin=PCDET_MARGIN),
        ),
    ],
    "mmcv_boxes": [
        Entry("mmcv.ops.box_iou_rotated", "box_iou_rotated", _box_iou_rotated),
        Entry("mmcv.ops.nms", "nms_rotated", _nms_rotated),
        Entry("mmcv.ops.iou3d", "nms3d", _nms3d),
        Entry("mmcv.ops.iou3d", "boxes_iou3d", _iou_3d),
        Entry(
            "mmcv.ops.iou3d",
            "boxes_overlap_bev",
            lambda boxes_a, boxes_b: _overlaps(boxes_a, boxes_b, "area"),
        ),
        Entry(
            "mmcv.ops.points_in_boxes",
            "points_in_boxes_part",
            lambda points, boxes: ops.points_in_boxes(points, _centred(boxes)),
        ),
        Entry("mmcv.ops.points_in_boxes", "points_in_boxes_all", _in_each_box),
        Entry(
            "mmdet3d.models.layers.box3d_nms",
            "circle_nms",
            _circle_nms,
            reference=_circle_nms_in_numpy,
        ),
    ],
}
