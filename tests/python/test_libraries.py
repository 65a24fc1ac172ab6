"""Each library's operators, exported with no declaration and held to that library's results."""

import sys

import pytest
import torch

from exporting import STAND_IN_OR_REAL, agrees
from stand_ins import module


def clouds():
    """Points, queries and features. Point 5 is the furthest from point 0, but at the origin."""
    points = torch.rand(2, 24, 3) * 0.6 + 0.3
    points[:, 0], points[:, 5] = 0.9, 0.001
    return points, torch.rand(2, 7, 3), torch.randn(2, 4, 24)


def images():
    return torch.randn(2, 3, 9, 11), torch.randn(2, 3, 9, 11)


POINTNET = "FurthestPointSample BallQuery GroupPoints ThreeNN ThreeInterpolate"


@pytest.mark.parametrize(
    ("name", "sampling", "second_pick_is_at_origin"),
    [
        ("pointnet2_ops.pointnet2_utils", "FurthestPointSampling", False),
        ("pcdet.ops.pointnet2.pointnet2_batch.pointnet2_utils", "FarthestPointSampling", True),
    ],
    ids=["pointnet2_ops", "OpenPCDet"],
)
def test_pointnet2(export, load, name, sampling, second_pick_is_at_origin):
    library = load(name)
    sample = getattr(library, sampling).apply  # An alias that no patch of a module reaches.

    def model(points, queries, features):
        picks = sample(points, 6)
        hits = library.BallQuery.apply(0.3, 4, points, queries)
        distances, nearest = library.ThreeNN.apply(queries, points)
        return (
            picks,
            library.GatherOperation.apply(features, picks),
            library.GroupingOperation.apply(features, hits),
            library.ThreeInterpolate.apply(features, nearest, distances),
        )

    exported = agrees(export, model, clouds, POINTNET)
    picks, *_ = exported.run(clouds()).values()
    assert (picks[0, 1] == 5) == second_pick_is_at_origin
    assert "stood in for" in exported.report.verification
    assert any(sampling in it for it in exported.report.assumptions)


@pytest.mark.parametrize("load", STAND_IN_OR_REAL, indirect=True)
def test_torch_points_kernels(export, load):
    library, knn = load("torch_points_kernels.torchpoints"), load("torch_points_kernels.knn").knn
    three_nn = library.three_nn

    def model(points, queries, features):
        distances, nearest = three_nn(queries, points)
        hits, squares = library.ball_query(0.3, 4, points, queries, sort=True)
        return (
            library.ThreeInterpolate.apply(features, nearest, distances),
            library.grouping_operation(features, hits),
            squares,
            knn(points, pos=queries, k=5),
        )

    agrees(export, model, clouds, "ThreeNN ThreeInterpolate Knn GroupPoints")


def test_torch_points_kernels_where_its_cpu_code_is_random(export, load):
    library = load("torch_points_kernels.torchpoints")

    def model(points, queries):
        return library.furthest_point_sample(points, 6), library.ball_query(0.3, 4, points, queries)

    agrees(export, model, lambda: clouds()[:2], "FurthestPointSample BallQuery GroupPoints")


def test_mmcv_points(export, load):
    def call(file, name, *args):
        return getattr(load(f"mmcv.ops.{file}"), name).apply(*args)

    def model(points, queries, features):
        picks = call("furthest_point_sample", "FurthestPointSampling", points, 6)
        hits = call("ball_query", "BallQuery", 0.2, 0.4, 4, points, queries)
        distances, nearest = call("three_nn", "ThreeNN", queries, points)
        return (
            call("gather_points", "GatherPoints", features, picks),
            call("group_points", "GroupingOperation", features, hits),
            call("three_interpolate", "ThreeInterpolate", features, nearest, distances),
            call("knn", "KNN", 5, points, queries),
            call("knn", "KNN", 2, points.transpose(1, 2), None, True),
        )

    agrees(export, model, clouds, f"{POINTNET} Knn")


def test_mmcv_voxelization(export, load, rtx):
    voxelize = load("mmcv.ops.voxelize")._Voxelization.apply
    grid = [0.25, 0.5, 1.0], [0, 0, 0, 1, 2, 2]

    def model(points):
        return voxelize(points, *grid, 2, 40), voxelize(points, *grid, -1, -1)

    agrees(export, model, lambda: (torch.randn(60, 4),), "Voxelize")
    # For other targets NonZero counts the voxels, and TensorRT-RTX has none.
    export(model, torch.randn(60, 4), target="rtx1.7").builds(rtx, [torch.randn(60, 4)])


@pytest.mark.parametrize("load", STAND_IN_OR_REAL, indirect=True)
def test_pytorch3d(export, load, rtx):
    knn, ball = load("pytorch3d.ops.knn"), load("pytorch3d.ops.ball_query")._ball_query
    sample = load("pytorch3d.ops.sample_farthest_points").sample_farthest_points
    masked_gather = load("pytorch3d.ops.utils").masked_gather

    def model(points, queries, lengths1, lengths2):
        nearest = knn._knn_points.apply(queries, points, lengths1, lengths2, 5, -1, 2, True)
        hits = ball.apply(queries, points, lengths1, lengths2, 4, 0.3, False)
        return (
            nearest,
            knn._knn_points.apply(queries, points, lengths1, lengths2, 5, -1, 1, True),
            knn.knn_gather(points, nearest[1], lengths2),
            hits,
            masked_gather(points, hits[1]),
            sample(points, K=6),
            sample(points, lengths2, K=[6, 5]),
        )

    def make_inputs():
        lengths = torch.tensor([[7, 4], [20, 3]])[:, torch.randperm(2)]
        return *clouds()[:2], *lengths

    exported = agrees(export, model, make_inputs, "Knn BallQuery GroupPoints FurthestPointSample")
    exported.builds(rtx, make_inputs())


@pytest.mark.parametrize("load", STAND_IN_OR_REAL, indirect=True)
def test_spatial_correlation_sampler(export, load):
    library = load("spatial_correlation_sampler.spatial_correlation_sampler")
    sampler = library.SpatialCorrelationSamplerFunction.apply

    def model(a, b):
        return sampler(a, b, 1, 5), sampler(a, b, (3, 2), (3, 5), (2, 1), (1, 2), (1, 2), (2, 1))

    agrees(export, model, images, "Correlation")


def test_mmcv_correlation(export, load):
    correlate = load("mmcv.ops.correlation").CorrelationFunction.apply

    def model(a, b):
        return correlate(a, b), correlate(a, b, 3, 2, 2, 0, 1, 2)

    agrees(export, model, images, "Correlation")


def test_flownet2(export, load):
    correlate = load("networks.correlation_package.correlation").CorrelationFunction.apply
    resample = load("networks.resample2d_package.resample2d").Resample2dFunction.apply
    norm = load("networks.channelnorm_package.channelnorm").ChannelNormFunction.apply

    def model(a, b):
        flow = b[:, :2] * 3
        costs = correlate(a, b, 4, 1, 4, 1, 2, 1), correlate(a, b, 2, 3, 3, 2, 2, 1)
        return costs, resample(a, flow), resample(a, flow, 1, False), norm(a, 2)

    agrees(export, model, images, "Correlation")


def test_arguments_with_no_equivalent_are_named(export, load):
    resample = load("networks.resample2d_package.resample2d").Resample2dFunction.apply
    message = export.error(lambda a, b: resample(a, b[:, :2], 3), images())
    assert "Resample2dFunction cannot be exported with a kernel_size other than 1" in message


def test_everything_is_restored_after_an_error(export, load):
    library = load("torch_points_kernels.torchpoints")
    library.alias = library.ThreeInterpolate.apply

    def state():
        codes = library.three_nn.__code__, torch.nn.functional.grid_sample.__code__
        return dict(vars(library)), dict(vars(library.ThreeInterpolate)), codes, sys.getprofile()

    def model(points):
        library.three_nn(points, points)
        raise ZeroDivisionError

    before = state()
    export.error(model, torch.rand(1, 5, 3), ZeroDivisionError)
    assert state() == before


@pytest.mark.parametrize(
    ("name", "members", "options", "second_pick_is_at_origin"),
    [
        ("flow.pointnet2.pointnet2_utils", {}, {}, True),
        ("votenet.pointnet2.pointnet2_utils", {"_ext": None}, {}, False),
        ("openpoints.models.layers.subsample", {"pointnet2_cuda": None}, {}, True),
        ("my_ops", {}, {"libraries": {"my_ops": "pointnet2_ops"}}, False),
    ],
)
def test_a_copy_under_another_name(
    trace, monkeypatch, name, members, options, second_pick_is_at_origin
):
    class FurthestPointSampling(torch.autograd.Function):
        __module__ = name

        @staticmethod
        def forward(ctx, xyz, npoint):
            raise RuntimeError("CPU not supported")

    def model(points):
        return FurthestPointSampling.apply(points, 3)

    assert f'libraries={{"{name}": ' in trace.error(model, clouds()[0])
    copy = module(FurthestPointSampling=FurthestPointSampling, **members)
    monkeypatch.setitem(sys.modules, name, copy)
    [picks] = trace(model, clouds()[0], **options).run(clouds()[0]).values()
    assert (picks[0, 1] == 5) == second_pick_is_at_origin


def test_pyg_takes_its_usual_path(export, monkeypatch):
    def asks():
        return torch.onnx.is_in_onnx_export()

    def model(messages, targets):
        return torch.zeros(4).scatter_reduce_(0, targets, messages, "amax", include_self=asks())

    monkeypatch.setitem(sys.modules, "torch_geometric._onnx", module(is_in_onnx_export=asks))
    agrees(export, model, lambda: (-torch.rand(9), torch.randint(4, (9,))), "")


def test_the_error_suggests_the_library(trace, load, monkeypatch):
    known = load("pcdet.ops.pointnet2.pointnet2_stack.pointnet2_utils")

    class ThreeNN(torch.autograd.Function):
        __module__ = "my_ops"

        @staticmethod
        def forward(ctx, points):
            raise RuntimeError("CPU not supported")

    monkeypatch.setitem(sys.modules, "my_ops", module(**vars(known) | {"ThreeNN": ThreeNN}))
    message = trace.error(lambda it: ThreeNN.apply(it), clouds()[0])
    assert 'libraries={"my_ops": "openpcdet_stack"}' in message
