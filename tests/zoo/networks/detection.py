"""Object detectors, with their own pre- and post-processing where the library has it."""

from torch import nn

from network import TORCHSCRIPT, lively, network, pixels

IMAGE = {"image": pixels(3, "H", "W")}
SIZES = {"H": (48, 64, 80), "W": (64, 96, 100)}
RESIZING = {"min_size": 64, "max_size": 128}
WIDTH = 8


def pyramid(extra_blocks=None):
    from torchvision.models.detection.backbone_utils import BackboneWithFPN

    stages = nn.Sequential(
        *(
            nn.Sequential(nn.Conv2d(channels, WIDTH, 3, stride, 1), nn.ReLU())
            for channels, stride in [(3, 4), (WIDTH, 2)]
        )
    )
    return BackboneWithFPN(stages, {"0": "0", "1": "1"}, [WIDTH] * 2, WIDTH, extra_blocks)


def anchors(levels, ratios=(0.5, 1.0, 2.0)):
    from torchvision.models.detection.anchor_utils import AnchorGenerator

    return AnchorGenerator([(16 << it,) for it in range(levels)], [ratios] * levels)


def pooler(side):
    from torchvision.ops import MultiScaleRoIAlign

    return MultiScaleRoIAlign(["0", "1"], side, 2, canonical_scale=24, canonical_level=3)


def two_stages(classes):
    from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead

    return {
        **RESIZING,
        "backbone": pyramid(),
        "rpn_anchor_generator": anchors(3),
        "rpn_pre_nms_top_n_test": 50,
        "rpn_post_nms_top_n_test": 20,
        "box_roi_pool": pooler(3),
        "box_head": TwoMLPHead(WIDTH * 9, 16),
        "box_predictor": FastRCNNPredictor(16, classes),
        "box_detections_per_img": 5,
    }


def detector(model):
    """The libraries start all scores nearly equal, and then rounding would decide their order."""
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.normal_(layer.weight, std=layer.weight[0].numel() ** -0.5)
            if layer.bias is not None:
                nn.init.normal_(layer.bias, std=0.1)
    return model, lambda model, image: model([image])[0].values()


@network("torchvision", IMAGE, [TORCHSCRIPT], **SIZES)
def faster_rcnn():
    from torchvision.models.detection import FasterRCNN

    return detector(FasterRCNN(**two_stages(3)))


@network("torchvision", IMAGE, [TORCHSCRIPT], **SIZES)
def mask_rcnn():
    from torchvision.models.detection.mask_rcnn import MaskRCNN, MaskRCNNHeads, MaskRCNNPredictor

    heads = {
        "mask_roi_pool": pooler(4),
        "mask_head": MaskRCNNHeads(WIDTH, [WIDTH], 1),
        "mask_predictor": MaskRCNNPredictor(WIDTH, WIDTH, 3),
    }
    return detector(MaskRCNN(**two_stages(3), **heads))


@network("torchvision", IMAGE, [TORCHSCRIPT], **SIZES)
def keypoint_rcnn():
    from torchvision.models.detection import keypoint_rcnn as parts

    heads = {
        "keypoint_roi_pool": pooler(4),
        "keypoint_head": parts.KeypointRCNNHeads(WIDTH, [WIDTH]),
        "keypoint_predictor": parts.KeypointRCNNPredictor(WIDTH, 3),
    }
    return detector(parts.KeypointRCNN(**two_stages(2), **heads))


ONE_STAGE = {**RESIZING, "num_classes": 3, "topk_candidates": 30, "detections_per_img": 8}


@network("torchvision", IMAGE, [TORCHSCRIPT], **SIZES)
def retinanet():
    from torchvision.models.detection import RetinaNet

    return detector(RetinaNet(pyramid(), anchor_generator=anchors(3), **ONE_STAGE))


@network("torchvision", IMAGE, [TORCHSCRIPT], **SIZES)
def fcos():
    from torchvision.models.detection.fcos import FCOS, FCOSHead

    backbone = nn.Sequential(nn.Conv2d(3, 32, 8, 8), nn.ReLU())
    backbone.out_channels = 32
    head = FCOSHead(32, 1, 3, num_convs=1)
    return detector(FCOS(backbone, anchor_generator=anchors(1, (1.0,)), head=head, **ONE_STAGE))


@network("torchvision", IMAGE, [TORCHSCRIPT], **SIZES)
def ssd():
    from torchvision.models.detection.anchor_utils import DefaultBoxGenerator
    from torchvision.models.detection.ssd import SSD

    boxes = DefaultBoxGenerator([[2]] * 3)
    backbone = pyramid()
    backbone.out_channels = [WIDTH] * 3
    return detector(SSD(backbone, boxes, (64, 64), 3, topk_candidates=20, detections_per_img=8))


BATCH = {"image": pixels("B", 3, "H", "W")}
SQUARES = {"image": pixels("B", 3, 64, 64)}
BATCH_SIZES = {"B": (1, 2, 3), "H": (64, 96, 128), "W": (64, 128, 160)}
DETR = {
    "d_model": 32,
    "encoder_layers": 1,
    "decoder_layers": 1,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 16,
    "decoder_ffn_dim": 16,
    "num_queries": 6,
    "init_std": 0.2,
}


def resnet(stages):
    from transformers import ResNetConfig

    return ResNetConfig(
        embedding_size=8,
        hidden_sizes=[8] * 4,
        depths=[1] * 4,
        layer_type="basic",
        out_indices=stages,
    )


def boxes_and_logits(model, image):
    found = model(image)
    return found.logits, found.pred_boxes


@network("transformers", BATCH, **BATCH_SIZES)
def detr():
    from transformers import DetrConfig, DetrForObjectDetection

    return DetrForObjectDetection(DetrConfig(backbone_config=resnet([4]), **DETR)), boxes_and_logits


@network("transformers", SQUARES, B=(1, 2, 3))
def deformable_detr():
    from transformers import DeformableDetrConfig, DeformableDetrForObjectDetection

    config = DeformableDetrConfig(
        backbone_config=resnet([3, 4]), num_feature_levels=2, **DETR | {"decoder_layers": 2}
    )
    return DeformableDetrForObjectDetection(config), boxes_and_logits


@network("transformers", SQUARES, B=(1, 2, 3))
def rt_detr():
    from transformers import RTDetrConfig, RTDetrForObjectDetection

    config = RTDetrConfig(
        backbone_config=resnet([2, 3, 4]),
        encoder_in_channels=[8] * 3,
        encoder_hidden_dim=32,
        decoder_in_channels=[32] * 3,
        hidden_expansion=0.25,
        initializer_range=0.2,
        **DETR,
    )
    return lively(RTDetrForObjectDetection(config)), boxes_and_logits


@network("transformers", SQUARES, B=(1, 2, 3))
def mask2former():
    from transformers import Mask2FormerConfig, Mask2FormerModel, SwinConfig

    def call(model, image):
        found = model(image)
        return found.transformer_decoder_last_hidden_state, found.masks_queries_logits[-1]

    backbone = SwinConfig(
        embed_dim=8, depths=[1] * 4, num_heads=[1] * 4, window_size=2, out_indices=[1, 2, 3, 4]
    )
    sizes = dict.fromkeys(["feature_size", "mask_feature_size", "hidden_dim"], 32)
    config = Mask2FormerConfig(
        backbone_config=backbone,
        encoder_layers=1,
        decoder_layers=2,
        encoder_feedforward_dim=16,
        dim_feedforward=16,
        num_attention_heads=2,
        num_queries=6,
        **sizes,
    )
    return Mask2FormerModel(config), call


@network("transformers", {"image": pixels("B", 3, 32, 48)}, B=(1, 2, 3))
def yolos():
    from transformers import YolosConfig, YolosForObjectDetection

    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_detection_tokens": 4}
    config = YolosConfig(num_hidden_layers=2, num_attention_heads=2, image_size=[64, 64], **sizes)
    return YolosForObjectDetection(config), boxes_and_logits
