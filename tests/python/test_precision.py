"""`precision=`, and models that are narrow already."""

import onnx
import torch
from torch import nn

from exporting import arrays
from rounding import error_of, run_rounding
from trtmend.torch import ops


class PointNet(nn.Module):
    def __init__(self, autocast=False):
        super().__init__()
        self.encode, self.decode, self.autocast = nn.Conv2d(3, 16, 1), nn.Conv1d(16, 4, 1), autocast

    def forward(self, points):
        with torch.autocast("cpu", torch.float16, self.autocast):
            cloud = points.transpose(1, 2)
            centres = ops.group_points(cloud, ops.furthest_point_sample(points, 16)).transpose(1, 2)
            features = self.encode(ops.group_points(cloud, ops.ball_query(points, centres, 8, 0.4)))
            distances, nearest = ops.three_nn(points, centres)
            weights = 1 / (distances + 1e-8)
            weights = weights / weights.sum(2, keepdim=True)
            return self.decode(ops.three_interpolate(features.amax(3), nearest, weights)).float()


def test_the_error_is_measured_on_the_example(trace):
    model, other = PointNet(), torch.rand(1, 128, 3)
    exported = trace(model, torch.rand(1, 128, 3), precision="fp16", target="rtx1.7")
    assert (
        exported.report.precision.narrow_share == 1 and "In float16" in exported.report.verification
    )
    got = run_rounding(onnx.load(exported.path), {"points": other.numpy()})
    assert 0 < error_of(got, dict(zip(got, arrays(model(other)), strict=True))) < 0.005


def test_straight_to_a_narrow_engine(trace):
    report = trace.attempt(
        PointNet(), torch.rand(1, 128, 3), precision="fp16", engine=trace.folder / "engine"
    ).report
    assert report.engine.built and report.precision.error > 0


def test_a_model_under_autocast(export, rtx):
    model, other = PointNet(autocast=True), torch.rand(1, 128, 3)
    exported = export(model, torch.rand(1, 128, 3))
    assert exported.report.warnings == []
    exported.gives_on_kernels([other], model(other), 5e-3)
    exported.builds_without_plugins(rtx, [other])
