"""Keypoints, matches and motion between two images."""

import copy
from unittest import mock

import torch
from torch import nn
from torch.nn import functional

from network import OURS, TORCHSCRIPT, Input, lively, network, normal, pixels

SIZES = {"H": (48, 64, 96), "W": (64, 80, 96)}


SUPERPOINT = {
    "encoder_hidden_sizes": [8, 8, 8, 16],
    "decoder_hidden_size": 16,
    "descriptor_decoder_dim": 16,
    "nms_radius": 2,
}


@network("transformers", {"image": pixels(1, 1, 48, 64)})
def superpoint():
    """The library freezes the image's size into the export. The number of points is dynamic."""
    from transformers import SuperPointConfig, SuperPointForKeypointDetection

    def call(model, image):
        features = model.encoder(image)[0]
        keypoints, scores = model.keypoint_decoder(features)
        return keypoints, scores, model.descriptor_decoder(features, keypoints[None])

    return lively(SuperPointForKeypointDetection(SuperPointConfig(**SUPERPOINT))), call


KEYPOINTS = {
    "keypoints": pixels(1, 2, "N", 2),
    "descriptors": normal(1, 2, "N", 16),
    "scores": pixels(1, 2, "N"),
}


@network("transformers", KEYPOINTS, N=(4, 12, 40))
def superglue():
    from transformers import SuperGlueConfig, SuperGlueForKeypointMatching, SuperPointConfig

    def call(model, keypoints, descriptors, scores):
        mask = torch.ones_like(scores, dtype=torch.int32)
        return model._match_image_pair(keypoints * 64, descriptors, scores, 64, 64, mask)[:2]

    config = SuperGlueConfig(
        keypoint_detector_config=SuperPointConfig(**SUPERPOINT),
        hidden_size=16,
        keypoint_encoder_sizes=[8, 16],
        gnn_layers_types=["self", "cross"],
        num_attention_heads=2,
        sinkhorn_iterations=3,
        initializer_range=0.2,
        matching_threshold=0.01,
    )
    return SuperGlueForKeypointMatching(config), call


def two_views():
    """The second image is the first, moved by one coarse cell, so that there are matches."""

    def draw(random, shape, _lengths):
        image = torch.tensor(random.random(shape[1:], "float32"))
        return torch.stack([image, image.roll(8, -1)])

    return Input((2, 1, 1, "H", "W"), draw)


def unflatten_by_reshape(tensor, axis, lengths):
    axis %= tensor.dim()
    return tensor.reshape(*tensor.shape[:axis], *lengths, *tensor.shape[axis + 1 :])


@network("kornia", {"images": two_views()}, [TORCHSCRIPT], **SIZES)
def loftr():
    from kornia.feature.loftr.loftr import LoFTR, default_cfg
    from kornia.feature.loftr.utils import fine_matching

    def call(model, images):
        # The TorchScript exporter freezes the lengths that it sees after `unflatten` and in `len`.
        with (
            mock.patch.object(torch.Tensor, "unflatten", unflatten_by_reshape),
            mock.patch.object(fine_matching, "len", lambda it: it.shape[0], create=True),
        ):
            found = model({"image0": images[0], "image1": images[1]})
        return found["keypoints0"], found["keypoints1"], found["confidence"]

    config = copy.deepcopy(default_cfg)
    config["resnetfpn"] = {"initial_dim": 8, "block_dims": [8, 8, 16]}
    config["coarse"].update(d_model=16, nhead=2, layer_names=["self", "cross"])
    config["fine"].update(d_model=8, nhead=2)
    config["match_coarse"].update(thr=0.02, border_rm=1)
    return LoFTR(None, config), call


FRAMES = {"first": pixels(1, 3, "H", "W"), "second": pixels(1, 3, "H", "W")}


def from_edge_to_edge(length):
    """Dynamo would freeze the length of a `linspace`."""
    return torch.arange(length) * 2 / (length - 1) - 1


def warp(image, flow):
    _, _, height, width = flow.shape
    across = from_edge_to_edge(width).view(1, 1, 1, -1).expand(-1, -1, height, -1)
    down = from_edge_to_edge(height).view(1, 1, -1, 1).expand(-1, -1, -1, width)
    moved = [flow[:, :1] / ((width - 1) / 2), flow[:, 1:] / ((height - 1) / 2)]
    grid = (torch.cat([across, down], 1) + torch.cat(moved, 1)).permute(0, 2, 3, 1)
    return functional.grid_sample(image, grid, padding_mode="border", align_corners=True)


def resized(image, factor):
    return functional.interpolate(image, scale_factor=factor, mode="bilinear")


def convolution(channels, width, stride=1):
    return nn.Sequential(nn.Conv2d(channels, width, 3, stride, 1), nn.PReLU(width))


class FlowStage(nn.Module):
    def __init__(self, channels, scale):
        super().__init__()
        self.scale = scale
        self.down = nn.Sequential(convolution(channels, 8, 2), convolution(8, 8, 2))
        self.body = convolution(8, 8)
        self.up = nn.ConvTranspose2d(8, 5, 4, 2, 1)

    def forward(self, images, flow=None):
        x = resized(images, 1 / self.scale)
        if flow is not None:
            x = torch.cat([x, resized(flow, 1 / self.scale) / self.scale], 1)
        x = self.down(x)
        x = resized(self.up(self.body(x) + x), 2.0 * self.scale)
        return x[:, :4] * 2 * self.scale, x[:, 4:]


class Rife(nn.Module):
    """Flow from coarse to fine, a blend of both warped frames, and a refinement of that."""

    def __init__(self):
        super().__init__()
        self.stages = nn.ModuleList([FlowStage(6, 4), FlowStage(17, 2), FlowStage(17, 1)])
        self.context = convolution(3, 4, 2)
        self.down = convolution(17, 8, 2)
        self.up = nn.ConvTranspose2d(16, 3, 4, 2, 1)

    def forward(self, first, second):
        flow, mask = self.stages[0](torch.cat([first, second], 1))
        warped = [warp(first, flow[:, :2]), warp(second, flow[:, 2:])]
        for stage in self.stages[1:]:
            more_flow, more_mask = stage(torch.cat([first, second, *warped, mask], 1), flow)
            flow, mask = flow + more_flow, mask + more_mask
            warped = [warp(first, flow[:, :2]), warp(second, flow[:, 2:])]
        share = mask.sigmoid()
        blended = warped[0] * share + warped[1] * (1 - share)
        half = resized(flow, 0.5) * 0.5
        contexts = [warp(self.context(first), half[:, :2]), warp(self.context(second), half[:, 2:])]
        seen = self.down(torch.cat([first, second, *warped, mask, flow], 1))
        return (blended + self.up(torch.cat([seen, *contexts], 1)).sigmoid() * 2 - 1).clamp(0, 1)


@network(OURS, FRAMES, H=(32, 64, 96), W=(32, 96, 128))
def rife():
    return Rife(), Rife.forward


@network("torchvision", FRAMES, [TORCHSCRIPT], H=(128, 136, 160), W=(128, 144, 160))
def raft():
    from torchvision.models.optical_flow import raft_small

    return raft_small(), lambda model, first, second: model(first, second, 2)[-1]


@network("kornia", {"image": pixels(1, 3, 48, 64)}, [TORCHSCRIPT])
def disk():
    from kornia.feature import DISK

    def call(model, image):
        [found] = model(image, score_threshold=0.0)
        return found.keypoints, found.detection_scores, found.descriptors

    return DISK(desc_dim=8), call


@network("kornia", {"image": pixels("B", 1, "H", "W")}, B=(1, 2, 3), **SIZES)
def keynet():
    from kornia.feature import KeyNet

    return lively(KeyNet(pretrained=False)), lambda model, image: model(image)
