"""Runs the recipes of docs/pytorch.md as they are printed, through to a TensorRT-RTX engine."""

import re
import runpy
import sys

import pytest
import torch

import trtmend.torch
from exporting import Exported
from operators import correlation
from plugin_build import ROOT
from stand_ins import MODULES, module, opaque

PAGE = (ROOT / "docs/pytorch.md").read_text()


@pytest.fixture
def recipe(export, monkeypatch):
    """Runs the code under the heading with these words, under each exporter."""
    real, exports = trtmend.torch.export, []

    def spy(model, args, path, **options):
        report = real(model, args, path, dynamo=export.dynamo, **options)
        exports.append(Exported(export.folder / path, report))
        return report

    def run(words):
        [section] = [it for it in PAGE.split("\n### ") if words in it.partition("\n")[0]]
        names = {"torch": torch, "nn": torch.nn, "F": torch.nn.functional, "trtmend": trtmend}
        script = export.folder / "recipe.py"  # TorchScript reads the source.
        script.write_text(re.search(r"```python\n(.*?)```", section, re.S)[1])
        model = runpy.run_path(str(script), names)["model"]
        [exported] = exports
        assert exported.report.verified and exported.report.builds
        return model.eval(), exported

    monkeypatch.chdir(export.folder)
    monkeypatch.setattr(trtmend.torch, "export", spy)
    return run


def test_pointnet(recipe, rtx, monkeypatch):
    library = MODULES["torch_points_kernels.torchpoints"]
    package = module(**{name: it for name, it in vars(library).items() if name[0] != "_"})
    package.three_interpolate = library.ThreeInterpolate.apply
    monkeypatch.setitem(sys.modules, "torch_points_kernels", package)
    monkeypatch.setitem(sys.modules, "torch_points_kernels.torchpoints", library)
    model, exported = recipe("ThreeInterpolate")
    assert {"FurthestPointSample", "BallQuery", "NearestInterpolate"} <= set(exported.plugins)
    points = torch.rand(1, 256, 3)
    exported.gives(points, model(points))
    exported.builds(rtx, points)


def test_flow(recipe, rtx, monkeypatch):
    extension = module(
        forward=opaque(lambda a, b, size: correlation.reference(a, b, patch_size=size)[0])
    )
    monkeypatch.setitem(sys.modules, "my_correlation", extension)
    model, exported = recipe("grid_sampler")
    assert exported.plugins == ["Correlation"]
    images = torch.rand(1, 3, 24, 32), torch.rand(1, 3, 24, 32)
    exported.gives(images, model(*images))
    exported.builds(rtx, images)


def test_voxels(recipe, rtx):
    model, exported = recipe("Unique")
    assert exported.plugins == ["FixedShapeUnique", "CreateVoxelGrid"]
    assert exported.inputs == ["features", "cells", "mask"]
    features, cells, mask = torch.randn(50, 8), torch.randint(4, (50, 3)), torch.rand(50) < 0.5
    exported.gives((features, cells, mask), model(features, cells, mask=mask))
    exported.builds(rtx, (features, cells, mask))


def test_scripted_loop(recipe, rtx):
    model, exported = recipe("IIfConditional")
    assert "Loop" in [node.op_type for node in exported.graph.node]
    steps = torch.randn(9, 2, 8)
    exported.gives(steps, model(steps))
    exported.builds(rtx, steps)


def test_repeat(recipe, rtx):
    model, exported = recipe("Output size must be")
    assert not {"Tile", "ConstantOfShape"} & {node.op_type for node in exported.graph.node}
    points = torch.randn(3, 4, 11)
    exported.gives(points, model(points))
    exported.builds(rtx, points)
