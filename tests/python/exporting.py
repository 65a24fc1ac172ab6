"""Exports as a user does, and judges the file apart from the package's own verification."""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from torch.utils import _pytree as pytree

import trtmend.torch
from harness import assert_equal, run, walk
from run_model import on_kernels

STAND_IN_OR_REAL = ["stand-in", pytest.param("real", marks=pytest.mark.upstream)]


class Lambda(torch.nn.Module):
    def __init__(self, function, **layers):
        super().__init__()
        self.function = function
        for name, layer in layers.items():
            self.add_module(name, layer)

    def forward(self, *args):
        return self.function(*args)


def arrays(tree):
    leaves = [it for it in pytree.tree_leaves(tree) if it is not None]
    return [
        it.detach().numpy() if isinstance(it, torch.Tensor) else np.asarray(it) for it in leaves
    ]


def nodes_of(path, domain):
    return [node for node in walk(onnx.load(path).graph.node) if node.domain == domain]


@dataclass
class Exported:
    path: Path
    report: trtmend.torch.ExportReport

    @functools.cached_property
    def graph(self):
        return onnx.load(self.path).graph

    @property
    def inputs(self):
        return [it.name for it in self.graph.input]

    @property
    def plugins(self):
        return [node.op_type for node in nodes_of(self.path, "trtmend")]

    def run(self, inputs):
        return run(self.path, dict(zip(self.inputs, arrays(inputs), strict=True)))

    def gives(self, inputs, expected, tolerance=1e-5):
        got = self.run(inputs)
        assert_equal(got, dict(zip(got, arrays(expected), strict=True)), tolerance)

    def gives_on_kernels(self, inputs, expected, tolerance=1e-5):
        got = on_kernels(self.path, dict(zip(self.inputs, arrays(inputs), strict=True)))
        assert_equal(got, dict(zip(got, arrays(expected), strict=True)), tolerance)

    def builds_without_plugins(self, rtx, inputs):
        assert trtmend.fix(self.path, self.path, target="rtx1.7").builds
        self.builds(rtx, inputs)

    def builds(self, rtx, inputs):
        rtx.build(self.path, dict(zip(self.inputs, arrays(inputs), strict=True)), self.run(inputs))


@dataclass
class Exporter:
    folder: Path
    dynamo: bool | None

    def __call__(self, model, args, **options):
        """Exports in full: verified, with no blockers and no stray files."""
        exported = self.attempt(model, args, **options)
        assert exported.report.verified, exported.report.verification
        assert exported.report.blockers == []
        assert list(self.folder.iterdir()) == [exported.path]
        return exported

    def attempt(self, model, args, **options):
        path = self.folder / "model.onnx"
        model = model if hasattr(model, "forward") else Lambda(model)
        return Exported(
            path, trtmend.torch.export(model, args, path, dynamo=self.dynamo, **options)
        )

    def error(self, model, args, kind=trtmend.torch.ExportError, **options):
        """The message of a refusal, for which nothing may be written."""
        before = set(self.folder.iterdir())
        with pytest.raises(kind) as caught:
            self.attempt(model, args, **options)
        assert set(self.folder.iterdir()) == before
        return str(caught.value)

    def dynamic(self, *axes):
        """The options that free these axes of a `Lambda`'s arguments, given as {axis: name}."""
        if not self.dynamo:
            return {"dynamic_axes": {f"args_{number}": it for number, it in enumerate(axes)}}
        free = torch.export.Dim.DYNAMIC
        return {"dynamic_shapes": (tuple(dict.fromkeys(it, free) for it in axes),)}


def agrees(export, model, make_inputs, plugins):
    exported = export(model, make_inputs())
    assert set(exported.plugins) == set(plugins.split()), exported.plugins
    other = make_inputs()
    exported.gives(other, model(*other))
    return exported
