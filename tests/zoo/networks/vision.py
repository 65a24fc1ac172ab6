"""Classifiers, segmenters and image generators."""

from network import DYNAMO, TORCHSCRIPT, indices, network, normal, pixels

IMAGES = {"images": pixels("B", 3, "H", "W")}
SIZES = {"B": (1, 2, 3), "H": (64, 96, 128), "W": (64, 128, 160)}
SQUARES = {"images": pixels("B", 3, 64, 64)}
BATCHES = {"B": (1, 2, 3)}


def classifier(name, **settings):
    import timm

    return timm.create_model(name, num_classes=4, **settings), lambda model, images: model(images)


@network("timm", IMAGES, **SIZES)
def convnext_v2():
    return classifier("convnextv2_atto", depths=(1, 1, 1, 1), dims=(8, 8, 8, 8))


@network("timm", IMAGES, [TORCHSCRIPT], **SIZES)
def mobilenet_with_same_padding():
    return classifier("tf_mobilenetv3_small_minimal_100", exportable=True)


@network("timm", IMAGES, [DYNAMO], **SIZES)
def vit_of_any_size():
    small = {"embed_dim": 16, "depth": 1, "num_heads": 2}
    return classifier("vit_tiny_patch16_224", dynamic_img_size=True, **small)


@network("timm", SQUARES, **BATCHES)
def swin_v2():
    small = {"embed_dim": 8, "depths": (2, 1), "num_heads": (2, 2), "window_size": 4}
    return classifier("swinv2_tiny_window8_256", img_size=64, **small)


@network("timm", SQUARES, **BATCHES)
def eva02():
    return classifier("eva02_tiny_patch14_224", img_size=64, embed_dim=16, depth=1, num_heads=2)


@network("timm", IMAGES, **SIZES)
def xcit():
    return classifier("xcit_nano_12_p16_224", embed_dim=16, depth=1, num_heads=2)


@network("torchvision", IMAGES, **SIZES)
def deeplab():
    from torch import nn
    from torchvision.models._utils import IntermediateLayerGetter
    from torchvision.models.segmentation.deeplabv3 import DeepLabHead, DeepLabV3

    backbone = IntermediateLayerGetter(nn.Sequential(nn.Conv2d(3, 8, 8, 8)), {"0": "out"})
    return DeepLabV3(backbone, DeepLabHead(8, 3, (2,))), lambda model, it: model(it)["out"]


@network("transformers", IMAGES, **SIZES)
def segformer():
    from transformers import SegformerConfig, SegformerForSemanticSegmentation

    config = SegformerConfig(
        num_encoder_blocks=2,
        depths=[1, 1],
        hidden_sizes=[8, 16],
        decoder_hidden_size=8,
        initializer_range=0.2,
    )
    return SegformerForSemanticSegmentation(config), lambda model, it: model(it).logits


@network("transformers", {"images": pixels("B", 3, 42, 56)}, **BATCHES)
def depth_anything():
    """The library freezes the image's size into the export."""
    from transformers import DepthAnythingConfig, DepthAnythingForDepthEstimation, Dinov2Config

    backbone = Dinov2Config(
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        image_size=70,
        out_indices=[1, 2],
        reshape_hidden_states=False,
        initializer_range=0.2,
    )
    config = DepthAnythingConfig(
        backbone_config=backbone,
        reassemble_hidden_size=16,
        reassemble_factors=[2, 0.5],
        neck_hidden_sizes=[8, 8],
        fusion_hidden_size=8,
        head_hidden_size=8,
        initializer_range=0.2,
    )
    return DepthAnythingForDepthEstimation(config), lambda model, it: model(it).predicted_depth


PROMPTED = {
    "images": pixels(1, 3, 64, 64),
    "points": pixels(1, 1, "N", 2),
    "labels": indices(1, 1, "N", below=2),
}


@network("transformers", PROMPTED, N=(1, 3, 6))
def segment_anything():
    from transformers import SamConfig, SamModel

    def call(model, images, points, labels):
        found = model(images, input_points=points * 64, input_labels=labels)
        return found.pred_masks, found.iou_scores

    sizes = {"hidden_size": 32, "num_attention_heads": 2, "mlp_dim": 16}
    vision = {"output_channels": 32, "num_pos_feats": 16, "image_size": 64, "window_size": 3}
    depth = {"num_hidden_layers": 2, "global_attn_indexes": [1], "initializer_range": 0.2}
    config = SamConfig(
        vision_config=sizes | vision | depth,
        prompt_encoder_config={"hidden_size": 32, "image_size": 64},
        mask_decoder_config=sizes | {"num_hidden_layers": 1, "iou_head_hidden_dim": 8},
        initializer_range=0.2,
    )
    return SamModel(config), call


NOISY = {
    "latents": normal("B", 4, "H", "W"),
    "step": indices("B", below=1000),
    "text": normal("B", "L", 8),
}


@network("diffusers", NOISY, B=(1, 2, 3), H=(4, 8, 16), W=(4, 12, 16), L=(2, 5, 9))
def diffusion_unet():
    from diffusers import UNet2DConditionModel

    model = UNet2DConditionModel(
        down_block_types=("CrossAttnDownBlock2D", "DownBlock2D"),
        up_block_types=("UpBlock2D", "UpBlock2D"),
        mid_block_type=None,
        block_out_channels=(8, 8),
        layers_per_block=1,
        norm_num_groups=2,
        cross_attention_dim=8,
        attention_head_dim=2,
    )
    return model, lambda model, *inputs: model(*inputs).sample


@network("timm", SQUARES, [DYNAMO], **BATCHES)
def volo():
    small = {"layers": (1, 1, 1, 1), "embed_dims": (8, 16, 16, 16), "num_heads": (2, 2, 2, 2)}
    from timm.models.volo import VOLO

    return VOLO(img_size=64, num_classes=4, stem_hidden_dim=8, **small), lambda it, images: it(
        images
    )
