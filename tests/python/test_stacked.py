"""The libraries that stack their clouds or graphs, held to each library's results."""

import sys

import numpy as np
import pytest
import torch

from exporting import STAND_IN_OR_REAL, Lambda, agrees
from stand_ins import autograd, module
from trtmend.torch import ExportError


def stacked():
    """Points with their clouds' lengths, and queries with theirs. One cloud has only two points."""
    order = torch.randperm(3)
    lengths = torch.tensor([[17, 2, 11], [4, 3, 2]], dtype=torch.int32)[:, order]
    return torch.rand(30, 3), lengths[0], torch.rand(9, 3), lengths[1]


def numbered():
    points, lengths, queries, query_lengths = stacked()
    numbers = [torch.repeat_interleave(it.long()) for it in (lengths, query_lengths)]
    return points, numbers[0], queries, numbers[1]


def with_ends():
    points, lengths, queries, query_lengths = stacked()
    return points, lengths.cumsum(0).int(), queries, query_lengths.cumsum(0).int()


def test_openpcdet(export, load, rtx):
    library = load("pcdet.ops.pointnet2.pointnet2_stack.pointnet2_utils")

    def model(points, lengths, queries, query_lengths):
        hits, is_empty = library.BallQuery.apply(0.4, 4, points, lengths, queries, query_lengths)
        distances, nearest = library.ThreeNN.apply(queries, query_lengths, points, lengths)
        return (
            library.StackFarthestPointSampling.apply(points, lengths, [2, 5, 3]),
            is_empty,
            library.GroupingOperation.apply(points * 2, lengths, hits, query_lengths),
            library.ThreeInterpolate.apply(points, nearest, 1 / (1 + distances)),
        )

    plugins = "FurthestPointSample BallQuery GroupPoints Knn ThreeInterpolate"
    agrees(export, model, stacked, plugins).builds_without_plugins(rtx, stacked())


def test_openpcdets_voxel_query(export, load):
    query = load("pcdet.ops.pointnet2.pointnet2_stack.voxel_query_utils").VoxelQuery.apply

    def make_inputs():
        cells = torch.stack([torch.randint(it, (9,)) for it in (2, 3, 4, 5)], 1)
        grid = torch.randint(-30, 30, (2, 3, 4, 5)).clamp(min=-1)
        return torch.rand(30, 3), torch.rand(9, 3), cells.int(), grid.int()

    agrees(export, lambda *it: query([1, 2, 1], 0.4, 3, *it), make_inputs, "")


def test_openpcdets_pillars_of_a_fixed_batch(export, load):
    scatter = load("pcdet.models.backbones_2d.map_to_bev.pointpillar_scatter").PointPillarScatter()

    def model(features, cells):
        return scatter({"pillar_features": features, "voxel_coords": cells})["spatial_features"]

    def pillars(count, items):
        places = torch.randperm(20)[:count]
        cells = [torch.arange(count) % items, places * 0, places // 5, places % 5]
        return torch.rand(count, 3), torch.stack(cells, 1).float()

    exported = export(model, pillars(9, 1), **export.dynamic({0: "n"}, {0: "n"}))
    assert exported.plugins == ["CreateVoxelGrid"]
    exported.gives(other := pillars(14, 1), model(*other))
    assert np.isnan(exported.run(pillars(14, 2))["output"]).all()
    assert "more clouds than the example's 1" in str(exported.report)


def test_point_transformer(export, load):
    library = load("openpoints.cpp.pointops.functions.pointops")

    def model(points, ends, queries, query_ends):
        clouds = points, queries, ends, query_ends
        nearest, distances = library.KNNQuery.apply(4, *clouds)
        offsets = library.Subtraction.apply(queries, points, nearest)
        features, positions = points.repeat(1, 2), torch.cat([offsets, offsets.sin()], 2)
        return (
            library.FurthestSampling.apply(points, ends, query_ends),
            library.BallQuery.apply(0.4, 3, *clouds),
            distances,
            library.Aggregation.apply(features, positions, offsets.cos(), nearest),
            library.Interpolation.apply(points, queries, features, ends, query_ends),
        )

    agrees(export, model, with_ends, "FurthestPointSample BallQuery Knn")


def test_pointcept_at_other_sizes(trace, load):
    query = load("pointops.query")
    interpolate = load("pointops.interpolation").Interpolation.apply

    def model(points, ends, queries, query_ends):
        nearest = query.KNNQuery.apply(4, points, ends, queries, query_ends)
        return nearest, interpolate(points, queries, points.sin(), ends, query_ends)

    exported = trace(model, with_ends(), dynamic_axes={"args_0": [0], "args_2": [0]})
    assert "the largest sizes" in exported.report.verification.partition("PyTorch does not")[0]
    other = torch.rand(50, 3), torch.tensor([1, 20, 50]), torch.rand(6, 3), torch.tensor([2, 2, 6])
    other = [it if it.is_floating_point() else it.int() for it in other]
    exported.gives(other, model(*other))
    message = trace.error(lambda *it: query.BallQuery.apply(4, 0.3, 0, *it), with_ends())
    assert "its own choice among the hits" in message and "test_stacked.py" in message


def test_a_library_of_the_same_names_is_left_alone(trace, monkeypatch):
    grouping = autograd(lambda features, idx: features[0][:, idx[0]])
    monkeypatch.setitem(sys.modules, "lib.pointops.functions.pointops", module(Grouping=grouping))
    example = torch.rand(1, 4, 4), torch.randint(4, (1, 4, 4))
    assert "opaque" in trace.error(lambda *it: grouping.apply(*it), example, ExportError)


def test_partial_dense(export, load):
    ball_query = load("kpconv.torch_points_kernels.torchpoints").ball_query

    def model(points, numbers, queries, query_numbers):
        return ball_query(0.4, 4, points, queries, "partial_dense", numbers, query_numbers)

    agrees(export, model, numbered, "BallQuery GroupPoints")


@pytest.mark.parametrize("load", STAND_IN_OR_REAL, indirect=True)
def test_torch_cluster(export, load, rtx):
    fps, knn, radius = (getattr(load(f"torch_cluster.{it}"), it) for it in ("fps", "knn", "radius"))
    grid_cluster = load("torch_cluster.grid").grid_cluster

    def model(points, numbers, queries, query_numbers):
        near = radius(points, queries, 0.4, numbers, query_numbers)
        wide, wide_queries = (torch.cat([it, it.square()], 1) for it in (points, queries))
        return (
            fps(points, numbers, 0.3, random_start=False),
            fps(points, ratio=0.25, random_start=False),
            knn(wide, wide_queries, 3, numbers, query_numbers),
            # On the CPU, the library gives these edges in another order.
            torch.zeros(9, 30).index_put((near[0], near[1]), torch.ones(())),
            grid_cluster(points, torch.tensor([0.3, 0.5, 0.2])),
        )

    agrees(export, model, numbered, "FurthestPointSample Knn BallQuery").builds_without_plugins(
        rtx, numbered()
    )


@pytest.mark.parametrize("load", STAND_IN_OR_REAL, indirect=True)
def test_a_share_of_a_dynamic_cloud_starts_at_its_first_point(export, load):
    fps = load("torch_cluster.fps").fps
    bounds = {"min_shapes": {"args_0": (8, 3)}, "max_shapes": {"args_0": (60, 3)}}
    model = Lambda(lambda points: fps(points, ratio=0.25))
    exported = export(model, torch.rand(30, 3), **export.dynamic({0: "n"}), **bounds)
    exported.gives(other := torch.rand(41, 3), fps(other, ratio=0.25, random_start=False))
    assert "never at random" in str(exported.report)


def test_pyg_lib(trace, load):
    knn = load("torch_cluster.knn").knn

    def numbers(pointers):
        return torch.repeat_interleave(pointers.diff())

    def model(points, ends, queries, query_ends):
        pointers = (torch.cat([it.new_zeros(1), it]).long() for it in (ends, query_ends))
        return torch.ops.pyg.knn(points, queries, *pointers, 3)

    with torch.library._scoped_library("pyg", "FRAGMENT") as library:
        library.define("knn(Tensor x, Tensor y, Tensor ptr_x, Tensor ptr_y, int k) -> Tensor")
        library.impl("knn", lambda x, y, a, b, k: knn(x, y, k, numbers(a), numbers(b)), "CPU")
        agrees(trace, model, with_ends, "Knn")


@pytest.mark.parametrize("load", STAND_IN_OR_REAL, indirect=True)
def test_torch_scatter(export, load, rtx):
    scatter, segment = load("torch_scatter.scatter"), load("torch_scatter.segment_csr")

    def model(rows, index, pointers):
        return (
            scatter.scatter_sum(rows, index, 0),
            scatter.scatter_mean(rows, index, 0, dim_size=9),
            scatter.scatter_mul(rows, index, 0, dim_size=9),
            scatter.scatter_max(rows, index, 0, dim_size=9),
            segment.segment_mean_csr(rows, pointers),
            segment.segment_min_csr(rows, pointers),
        )

    def make_inputs():
        return -torch.rand(12, 2), torch.randint(7, (12,)), torch.randint(13, (7,)).sort().values

    exported = agrees(export, model, make_inputs, "SegmentReduce")
    exported.builds_without_plugins(rtx, make_inputs())


@pytest.mark.upstream
def test_torch_scatter_beyond_its_stand_in(export):
    import torch_scatter as library

    def model(rows, index, pointers):
        ordered, spoiled = index.sort().values, (rows + 0.3).sqrt()
        return (
            library.scatter_softmax(rows, index, 0),
            library.scatter_std(rows, index, 0, dim_size=8),
            library.scatter_min(spoiled.t(), index, dim_size=8),
            library.scatter_max(rows, index, 0, out=torch.zeros(7, 2)),
            library.scatter((rows * 9).long(), index, 0, dim_size=8, reduce="mean"),
            library.scatter_mean(rows.t()[None], index.expand(1, 2, 12), 2, dim_size=8),
            library.segment_coo(rows, ordered, dim_size=8, reduce="max"),
            library.gather_coo(rows, ordered),
            library.segment_csr(index, pointers),
            library.gather_csr(rows[:6], pointers - pointers[0]),
        )

    def make_inputs():
        return torch.randn(12, 2), torch.randint(7, (12,)), torch.randint(13, (7,)).sort().values

    agrees(export, model, make_inputs, "")
