"""Stand-ins for the libraries' functions on boxes and dynamic voxels, with shapely's overlaps."""

import numpy as np
import shapely
import torch

from operators import _boxes
from stand_ins import autograd, module, opaque

FOOTPRINT = [0, 1, 3, 4, 6]


def polygons(boxes):
    corners = np.array([_boxes.corners(it) for it in boxes]).reshape(-1, 4)
    return shapely.polygons(np.stack([corners.real, corners.imag], -1))


def areas(first, second):
    """What each pair shares, and what each of the two has."""
    first, second = polygons(first)[:, None], polygons(second)[None]
    return [
        np.float32(shapely.area(it)) for it in (shapely.intersection(first, second), first, second)
    ]


def box_iou_rotated(first, second, mode="iou", aligned=False, clockwise=True):
    sign = [1, 1, 1, 1, 1 if clockwise else -1]
    shared, own, other = areas(first * sign, second * sign)
    ratios = shared / (own + other - shared if mode == "iou" else own)
    return ratios.diagonal() if aligned else ratios


def iou_3d(first, second):
    shared, own, other = areas(first[:, FOOTPRINT], second[:, FOOTPRINT])
    (z, height), (other_z, other_height) = first.T[[2, 5], :, None], second.T[[2, 5]]
    common = ((height + other_height) / 2 - abs(z - other_z)).clip(
        0, np.minimum(height, other_height)
    )
    return shared * common / (own * height + other * other_height - shared * common)


def greedy(scores, drops, before=None):
    kept = []
    for number in np.argsort(-scores, stable=True)[:before]:
        kept += [] if drops[kept, number].any() else [number]
    return np.int64(kept)


def nms(boxes, scores, threshold, before=None, clockwise=True):
    return greedy(scores, box_iou_rotated(boxes, boxes, clockwise=clockwise) > threshold, before)


def nms_rotated(dets, scores, iou_threshold, labels=None, clockwise=True):
    kept = nms(dets, scores, iou_threshold, clockwise=clockwise)
    return np.column_stack([dets, scores])[kept], kept


def circle_nms(dets, thresh, post_max_size=83):
    squares = np.square(dets[:, None, :2] - dets[:, :2]).sum(-1)
    return greedy(dets[:, 2], squares <= thresh)[:post_max_size]


def nms_gpu(boxes, scores, thresh, pre_maxsize=None, **_):
    return opaque(nms)(boxes[:, FOOTPRINT], scores, thresh, pre_maxsize), None


def class_agnostic_nms(box_scores, box_preds, nms_config, score_thresh=None):
    [numbers] = torch.where(box_scores >= (score_thresh or -np.inf))
    if len(numbers):
        limits = nms_config.NMS_THRESH, nms_config.NMS_PRE_MAXSIZE
        kept, _ = nms_gpu(box_preds[numbers], box_scores[numbers], *limits)
        numbers = numbers[kept[: nms_config.NMS_POST_MAXSIZE]]
    return numbers, box_scores[numbers]


def multi_classes_nms(cls_scores, box_preds, nms_config, score_thresh=None):
    found = [class_agnostic_nms(it, box_preds, nms_config, score_thresh) for it in cls_scores.T]
    labels = torch.arange(len(found)).repeat_interleave(torch.tensor([len(it) for it, _ in found]))
    numbers, scores = map(torch.cat, zip(*found, strict=True))
    return scores, labels, box_preds[numbers]


def class_specific_nms(box_scores, box_preds, box_labels, nms_config, score_thresh):
    found = []
    for label, limits in enumerate(
        zip(nms_config.NMS_THRESH, nms_config.NMS_PRE_MAXSIZE, strict=True)
    ):
        [numbers] = torch.where((box_labels == label) & (box_scores > score_thresh[label]))
        found += [numbers[nms_gpu(box_preds[numbers], box_scores[numbers], *limits)[0]]]
    return torch.cat(found), box_scores[torch.cat(found)]


def inside(points, boxes, lowest):
    """`lowest` is where a box begins, in heights from its z."""
    levels = (points[:, :, None, 2] - boxes[:, None, :, 2]) / boxes[:, None, :, 5] - lowest
    flat = [
        shapely.contains_xy(polygons(own[:, FOOTPRINT]), cloud[:, :1], cloud[:, 1:2])
        for cloud, own in zip(points, boxes, strict=True)
    ]
    return np.int32(np.array(flat) & (levels >= 0) & (levels <= 1))


def first(marks):
    return np.int32(np.where(marks.any(-1), marks.argmax(-1), -1))


def dynamic_scatter(feats, coors, reduce_type="max"):
    cells = np.unique(coors[(coors >= 0).all(1)], axis=0)
    rows = [getattr(np, reduce_type)(feats[(coors == it).all(1)], 0) for it in cells]
    return np.float32(rows).reshape(-1, feats.shape[1]), cells


class DynamicScatter(torch.nn.Module):
    average_points = True

    def forward(self, points, coors):
        return opaque(dynamic_scatter)(points, coors, "mean")


MODULES = {
    "pcdet.ops.iou3d_nms.iou3d_nms_utils": module(
        nms_gpu=nms_gpu,
        nms_normal_gpu=lambda boxes, *args: nms_gpu(boxes * (torch.arange(7) < 6), *args),
        boxes_iou_bev=opaque(lambda *both: box_iou_rotated(*(it[:, FOOTPRINT] for it in both))),
        boxes_iou3d_gpu=opaque(iou_3d),
    ),
    "pcdet.models.model_utils.model_nms_utils": module(
        class_agnostic_nms=class_agnostic_nms,
        multi_classes_nms=multi_classes_nms,
        class_specific_nms=class_specific_nms,
    ),
    "pcdet.ops.roiaware_pool3d.roiaware_pool3d_utils": module(
        points_in_boxes_gpu=opaque(lambda *both: first(inside(*both, -0.5)))
    ),
    "mmcv.ops.box_iou_rotated": module(box_iou_rotated=opaque(box_iou_rotated)),
    "mmcv.ops.nms": module(nms_rotated=opaque(nms_rotated)),
    "mmcv.ops.iou3d": module(
        nms3d=opaque(lambda boxes, *args: nms(boxes[:, FOOTPRINT], *args)),
        boxes_iou3d=opaque(iou_3d),
        boxes_overlap_bev=opaque(lambda *both: areas(*(it[:, FOOTPRINT] for it in both))[0]),
    ),
    "mmcv.ops.points_in_boxes": module(
        points_in_boxes_part=opaque(lambda *both: first(inside(*both, 0))),
        points_in_boxes_all=opaque(lambda *both: inside(*both, 0)),
    ),
    "mmcv.ops.scatter_points": module(
        _DynamicScatter=autograd(dynamic_scatter), DynamicScatter=DynamicScatter
    ),
    "mmdet3d.models.layers.box3d_nms": module(circle_nms=circle_nms),
}
