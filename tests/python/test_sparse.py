"""Networks of the real spconv, from single layers to a whole detector."""

import runpy
from types import SimpleNamespace

import pytest
import spconv.pytorch as spconv
import torch
from torch import nn

import manual
import trtmend
from exporting import Lambda

GRID = [9, 16, 12]
AXES = {"features": {0: "voxels"}, "cells": {0: "voxels"}}


def frame(count=90, grid=GRID, batch=2):
    cells = torch.randperm(batch * torch.Size(grid).numel())[:count]
    return torch.randn(count, 4), torch.stack(torch.unravel_index(cells, (batch, *grid)), 1).int()


def eager(model, *inputs):
    """spconv's CPU code adds a bias only while training."""
    for layer in model.modules():
        layer.training = isinstance(layer, spconv.conv.SparseConvolution)
    with torch.no_grad():
        outputs = model(*inputs)
    model.eval()
    return outputs


def on_grid(layers, grid=GRID):
    def forward(features, cells):
        return layers(spconv.SparseConvTensor(features, cells, grid, 2)).dense()

    return Lambda(forward, layers=layers).eval()


def varying(export):
    return export.dynamic({0: "voxels"}, {0: "voxels"})


LAYERS = {
    "submanifold": lambda: [spconv.SubMConv3d(4, 5, (3, 1, 5), 2, 0, (2, 1, 1))],
    "one tap": lambda: [spconv.SubMConv3d(4, 6, 1), spconv.SparseConv3d(6, 3, 1, 2)],
    "regular": lambda: [spconv.SparseConv3d(4, 5, (2, 3, 3), (1, 3, 2), (1, 0, 2), (2, 1, 1))],
    "transposed": lambda: [spconv.SparseConvTranspose3d(4, 3, (2, 3, 3), 2, (0, 1, 1))],
    "pooled": lambda: [spconv.SparseMaxPool3d(3, 2, 1)],
    "flat": lambda: [
        spconv.SubMConv2d(4, 6, 3),
        spconv.SparseConv2d(6, 5, 3, 2, 1, indice_key="down"),
        spconv.SparseInverseConv2d(5, 3, 3, indice_key="down"),
        spconv.SparseMaxPool2d(2, 2),
    ],
}


@pytest.mark.parametrize("name", LAYERS)
def test_layers(trace, name):
    grid = GRID[1:] if name == "flat" else GRID
    model = on_grid(spconv.SparseSequential(*LAYERS[name]()), grid)
    exported, other = trace(model, frame(90, grid), **varying(trace)), frame(200, grid)
    exported.gives(other, eager(model, *other))


def block(layer):
    norm = nn.BatchNorm1d(layer.out_channels)
    for values in (norm.weight, norm.bias, norm.running_mean, norm.running_var):
        nn.init.uniform_(values, 0.2, 0.6)
    layer.weight.data *= 5
    return spconv.SparseSequential(layer, norm, nn.ReLU())


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = block(spconv.SubMConv3d(4, 8, 3, indice_key="fine"))
        self.inner = block(spconv.SubMConv3d(8, 8, 3, indice_key="fine"))[0]
        self.bottom = spconv.SparseSequential(
            block(spconv.SparseConv3d(8, 16, 3, 2, 1, indice_key="first")),
            block(spconv.SparseConv3d(16, 16, 2, 2, indice_key="second")),
            block(spconv.SparseInverseConv3d(16, 16, 2, indice_key="second")),
            block(spconv.SparseInverseConv3d(16, 8, 3, indice_key="first")),
        )
        self.head = spconv.SubMConv3d(16, 3, 3, indice_key="fine")

    def forward(self, features, cells):
        fine = self.stem(spconv.SparseConvTensor(features, cells, GRID, 2))
        fine = fine.replace_feature((self.inner(fine).features + fine.features).relu())
        up = self.bottom(fine)
        return self.head(up.replace_feature(torch.cat([up.features, fine.features], 1))).features


def test_a_u_net(export, rtx):
    model, other = UNet().eval(), frame(150)
    exported = export(model, frame(), dynamic_axes=AXES)
    counts = [exported.plugins.count(f"Sparse{it}") for it in ("Conv", "Sites", "Table")]
    assert counts == [7, 2, 5]
    assert not {"Relu", "BatchNormalization", "NonZero"} & {
        it.op_type for it in exported.graph.node
    }
    for inputs, expected in [(other, eager(model, *other)), (frame(0), torch.zeros(0, 3))]:
        exported.gives(inputs, expected, 1e-4)
        exported.gives_on_kernels(inputs, expected, 1e-4)
    exported.builds_without_plugins(rtx, other)


@pytest.mark.parametrize("capacities", [[300, 90], "measured"])
def test_smaller_capacities_add_an_output_that_shows_an_overflow(trace, capacities):
    model, few, many = UNet().eval(), frame(30), frame(900)
    exported = trace(
        model, frame(40), dynamic_axes=AXES, capacities=capacities, verify_inputs=[few]
    )
    exported.gives(few, (eager(model, *few), False), 1e-4)
    assert exported.run(many)["overflow"]
    assert "overflow" in str(exported.report)


@pytest.mark.parametrize(
    ("capacities", "words"),
    [([500], "2 sparse layers"), ([0, 5], "positive"), ([9, 9], "capacity is 9")],
)
def test_capacities_that_do_not_fit_are_refused(trace, capacities, words):
    assert words in trace.error(UNet().eval(), frame(), trtmend.Error, capacities=capacities)


class Detector(nn.Module):
    """Of SECOND's kind: sparse layers, a view from above, a box for each cell, and NMS."""

    def __init__(self, suppress):
        super().__init__()
        self.suppress = suppress
        self.backbone = spconv.SparseSequential(
            block(spconv.SubMConv3d(4, 8, 3, bias=False)),
            block(spconv.SparseConv3d(8, 8, 3, 2, 1, bias=False)),
            block(spconv.SparseConv3d(8, 4, (3, 1, 1), (2, 1, 1), bias=False)),
        )
        self.head = nn.Conv2d(8, 8, 3, padding=1, bias=False)
        places = torch.cartesian_prod(torch.arange(8.0), torch.arange(6.0))
        self.register_buffer("anchors", torch.cat([places, torch.ones(48, 5) * 1.5], 1))

    def forward(self, features, cells):
        return self.from_above(
            self.backbone(spconv.SparseConvTensor(features, cells, GRID, 1)).dense()
        )

    def from_above(self, volume):
        cells = self.head(volume.flatten(1, 2))[0].flatten(1).T
        boxes, scores = self.anchors + cells[:, :7].tanh(), cells[:, 7].abs()
        limits = SimpleNamespace(
            NMS_TYPE="nms_gpu", NMS_THRESH=0.1, NMS_PRE_MAXSIZE=4096, NMS_POST_MAXSIZE=20
        )
        kept, scores = self.suppress(scores, boxes, limits, 0.05)
        return boxes[kept], scores


def test_a_detector_from_voxels_to_boxes(export, load, rtx):
    model = Detector(load("pcdet.models.model_utils.model_nms_utils").class_agnostic_nms).eval()
    exported = export(model, frame(batch=1), dynamic_axes=AXES, external_data=False)
    other, nothing = frame(60, batch=1), model.from_above(torch.zeros(1, 4, 2, 8, 6))
    assert len(eager(model, *other)[0]) > 5
    for inputs, expected in [(other, eager(model, *other)), (frame(0), nothing)]:
        exported.gives(inputs, expected, 1e-4)
        exported.gives_on_kernels(inputs, expected, 1e-4)
    exported.builds_without_plugins(rtx, other)


def test_the_manuals_walk_through(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = tmp_path / "walk.py"
    blocks = [manual.block("docs/lidar.md", it) for it in ("class Backbone", "samples =")]
    script.write_text("\nfirst = report\n".join(blocks))
    names = runpy.run_path(str(script))
    assert names["first"].verified and names["first"].engine.built
    assert names["report"].verified and "overflow" in str(names["report"])


def test_a_model_that_would_see_the_spare_rows_is_not_written(trace):
    layer = spconv.SparseConv3d(4, 5, 3, 2)
    model = Lambda(
        lambda *it: layer(spconv.SparseConvTensor(*it, GRID, 2)).features.mean(0), layer=layer
    )
    assert "spare rows" in trace.error(model, frame(), trtmend.Error)
