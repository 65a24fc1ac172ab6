"""The libraries' functions on rotated boxes and dynamic voxels, held to each library's results."""

from types import SimpleNamespace

import torch

from box_stand_ins import FOOTPRINT
from exporting import Lambda, agrees


def detections():
    sizes, least = torch.tensor([6, 6, 1, 3, 2, 1, 6]), torch.tensor([0, 0, 0, 1, 1, 1, -3])
    return torch.rand(24, 7) * sizes + least, torch.rand(24, 2), torch.rand(1, 40, 3) * sizes[:3]


def test_openpcdet(export, load, rtx):
    boxes_of = load("pcdet.ops.iou3d_nms.iou3d_nms_utils")
    points_of = load("pcdet.ops.roiaware_pool3d.roiaware_pool3d_utils")

    def model(boxes, scores, points):
        return (
            boxes_of.nms_gpu(boxes, scores[:, 0], 0.1, pre_maxsize=15)[0],
            boxes_of.nms_normal_gpu(boxes, scores[:, 1], 0.3)[0],
            boxes_of.boxes_iou_bev(boxes, boxes[:5]),
            boxes_of.boxes_iou3d_gpu(boxes, boxes[:5]),
            points_of.points_in_boxes_gpu(points, boxes[None]),
        )

    exported = agrees(export, model, detections, "Sort RotatedNms RotatedIou PointsInBoxes")
    exported.builds_without_plugins(rtx, detections())


def test_openpcdets_post_processing(export, load):
    library = load("pcdet.models.model_utils.model_nms_utils")
    shared = SimpleNamespace(
        NMS_TYPE="nms_gpu", NMS_THRESH=0.2, NMS_PRE_MAXSIZE=4096, NMS_POST_MAXSIZE=6
    )
    each = SimpleNamespace(NMS_THRESH=[0.1, 0.3], NMS_PRE_MAXSIZE=[5, 99])

    def model(boxes, scores):
        return (
            library.multi_classes_nms(scores, boxes, shared, 0.4),
            library.class_specific_nms(scores[:, 0], boxes, scores.argmax(1), each, [0.3, 0.1]),
        )

    exported = agrees(export, model, lambda: detections()[:2], "Sort RotatedNms")
    none = detections()[0], torch.zeros(24, 2)
    exported.gives(none, model(*none))


def test_mmcv(export, load):
    iou, nms, solid, points_of = (
        load(f"mmcv.ops.{it}") for it in ("box_iou_rotated", "nms", "iou3d", "points_in_boxes")
    )

    def model(boxes, scores, points):
        flat = boxes[:, FOOTPRINT]
        return (
            iou.box_iou_rotated(flat, flat[:5], "iof", clockwise=False),
            iou.box_iou_rotated(flat[:12], flat[12:], aligned=True),
            nms.nms_rotated(flat, scores[:, 0], 0.1, clockwise=False),
            solid.nms3d(boxes, scores[:, 1], 0.2),
            solid.boxes_iou3d(boxes, boxes[:5]),
            solid.boxes_overlap_bev(boxes, boxes[:5]),
            points_of.points_in_boxes_part(points, boxes[None]),
            points_of.points_in_boxes_all(points, boxes[None]),
        )

    agrees(export, model, detections, "RotatedNms RotatedIou PointsInBoxes")


def test_mmdetection3ds_circle_nms_as_its_head_calls_it(export, load):
    library = load("mmdet3d.models.layers.box3d_nms")
    rows = torch.rand(30, 3) * 5
    exported = export(lambda dets: library.circle_nms(dets, 1.5, post_max_size=7), (rows,))
    exported.gives([rows.flip(1)], [library.circle_nms(rows.flip(1).numpy(), 1.5, 7)])


def test_mmcvs_dynamic_scatter(export, load, rtx):
    library = load("mmcv.ops.scatter_points")
    layer = library.DynamicScatter()

    def model(rows, cells):
        pooled = [library._DynamicScatter.apply(rows, cells, it) for it in ("max", "sum")]
        return pooled, layer(rows, cells)

    def inputs():
        return torch.randn(50, 4), torch.randint(-1, 3, (50, 3), dtype=torch.int32)

    exported = agrees(
        export, Lambda(model, layer=layer), inputs, "FixedShapeUniqueAll ScatterReduce"
    )
    dropped = inputs()[0], torch.full((50, 3), -1, dtype=torch.int32)
    exported.gives(dropped, model(*dropped))
    exported.builds_without_plugins(rtx, inputs())
