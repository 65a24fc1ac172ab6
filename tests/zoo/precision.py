"""Converts seven networks to float16, with trtmend and with AutoCast, and prints a table.

docs/precision.md has the method.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import torch
from huggingface_hub import hf_hub_download
from torch import nn

from cases import Case
from export import Called, quietly
from harness import Trtmend, run
from network import lively
from rounding import error_of, run_rounding, unseen
from rtx import Rtx


def from_case(name):
    case = Case(name)
    return lambda _: (case.model, case.feed, unseen(case.feed))


def exported(path, module, call, draw):
    import trtmend.torch

    first, second = draw(), draw()
    model, names = Called(module, call), [f"input{it}" for it in range(len(first))]
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            layer.register_forward_pre_hook(take_statistics)
    with torch.no_grad():
        model.eval()(*first)
    trtmend.torch.export(model, first, path, input_names=names, verify=False)
    return path, *(
        {name: it.numpy() for name, it in zip(names, inputs, strict=True)}
        for inputs in (first, second)
    )


def take_statistics(layer, inputs):
    """From the first call, as training would have, so that random weights give lively values."""
    axes = [0, *range(2, inputs[0].ndim)]
    layer.running_mean.copy_(inputs[0].mean(axes))
    layer.running_var.copy_(inputs[0].var(axes) + 1e-3)
    layer._forward_pre_hooks.clear()


def images(count, *sides):
    coarse = torch.rand(count, 3, *(it // 8 for it in sides))
    return nn.functional.interpolate(coarse, sides, mode="bicubic").split(1)


def raft(path):
    from torchvision.models.optical_flow import raft_small

    return exported(
        path, raft_small(), lambda model, *both: model(*both, 12)[-1], lambda: images(2, 128, 160)
    )


def rt_detr(path):
    from transformers import RTDetrConfig, RTDetrForObjectDetection

    def call(model, image):
        found = model(image)
        return found.enc_outputs_class, found.logits, found.pred_boxes

    config = RTDetrConfig(freeze_backbone_batch_norms=False)
    model = RTDetrForObjectDetection(config)
    # With the library's own first weights, the activations fade to less than float16 can hold.
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight)
    # With residual branches at full strength, a random ResNet amplifies any error.
    for stage in model.model.backbone.model.encoder.stages:
        for block in stage.layers:
            nn.init.constant_(block.layer[-1].normalization.weight, 0.2)
    path, *feeds = exported(path, model, call, lambda: images(1, 256, 256))
    return path, *feeds, "output_0"


def sparse_detector(path):
    import spconv.pytorch as spconv

    layers, channels, grid = [], 4, [16, 64, 64]
    for width, stride in [(16, 1), (16, 1), (32, 2), (32, 1), (64, 2), (64, 1)]:
        kind = spconv.SubMConv3d if stride == 1 else spconv.SparseConv3d
        layers += [
            kind(channels, width, 3, stride, 1, bias=False),
            nn.BatchNorm1d(width),
            nn.ReLU(),
        ]
        channels = width
    head = lively(
        nn.Sequential(nn.Conv2d(256, 128, 3, padding=1), nn.ReLU(), nn.Conv2d(128, 10, 1))
    )

    def call(model, features, cells):
        return model[1](
            model[0](spconv.SparseConvTensor(features, cells, grid, 1)).dense().flatten(1, 2)
        )

    def draw():
        cells = torch.unravel_index(torch.randperm(6 * 64 * 64)[:2000], (1, *grid))
        return torch.randn(2000, 4) * 10, torch.stack(cells, 1).int()

    return exported(path, nn.ModuleList([spconv.SparseSequential(*layers), head]), call, draw)


def minilm(_):
    def feed(seed):
        tokens = np.random.default_rng(seed).integers(1000, 20000, (2, 32))
        mask = np.int64(np.arange(32) < [[32], [20 + seed]])
        return {"input_ids": tokens, "attention_mask": mask, "token_type_ids": tokens * 0}

    return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")), feed(0), feed(1)


NETWORKS = {
    "PointNet++": from_case("net_pointnet2_custom_torch28"),
    "PWC-Net": from_case("net_pwc_custom_torch28"),
    "Pillars": from_case("net_pillars_custom_torch28"),
    "RAFT": raft,
    "Sparse detector": sparse_detector,
    "RT-DETR": rt_detr,
    "MiniLM": minilm,
}


def verdict(model, feed, expected):
    got = run_rounding(model, feed)
    lost = np.mean([np.mean(~np.isfinite(got[name])) for name in expected])
    return f"{lost:.0%} NaN or infinite" if lost else f"{error_of(got, expected):.2%}"


def autocast(path, sample, feed, expected):
    from modelopt.onnx.autocast import convert_to_mixed_precision

    try:
        model = convert_to_mixed_precision(
            str(path), keep_io_types=True, calibration_data=str(sample), providers=["cpu"]
        )
    except Exception as error:
        return f"Fails ({type(error).__name__})"
    try:
        return verdict(model, feed, expected)
    except Exception:
        return "ONNX Runtime rejects its file"


def row(name, folder, rtx):
    torch.manual_seed(0)
    source, sample, other, *compared = NETWORKS[name](folder / "exported.onnx")
    trtmend, flags = Trtmend(folder, timeout=None), ["--target=rtx1.7"]
    np.savez(folder / "sample.npz", **sample)
    wide = trtmend.attempt(source, *flags)
    narrow = trtmend.attempt(source, *flags, "--precision=fp16", "--inputs=sample.npz")
    outputs = run(wide.path, other)
    expected = {it: outputs[it] for it in compared or outputs}
    rtx.build(narrow.path, other, outputs)
    share, ours = (
        narrow.report["precision"]["narrow_share"],
        verdict(onnx.load(narrow.path), other, expected),
    )
    theirs = autocast(wide.path, folder / "sample.npz", other, expected)
    return f"| {name} | {share:.1%} | {ours} | {theirs} |"


if __name__ == "__main__":
    print("| Network | Multiply-adds in float16 | Error | AutoCast's error |\n|---|--:|--:|--:|")
    with Rtx() as builder:
        for chosen in sys.argv[1:] or NETWORKS:
            with tempfile.TemporaryDirectory() as scratch, quietly():
                line = row(chosen, Path(scratch), builder)
            print(line, flush=True)
