"""mmcv's point, voxel, region and correlation operators."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import ops
from .._node import is_capturing
from ..ops._folders.voxelize.reference import cells_of
from . import openpcdet
from .entry import Entry, Sizes, UnsupportedError


def _ball_query(
    min_radius: float,
    max_radius: float,
    sample_num: int,
    xyz: Tensor,
    center_xyz: Tensor,
    xyz_batch_cnt: Tensor | None = None,
    center_xyz_batch_cnt: Tensor | None = None,
) -> Tensor:
    if xyz_batch_cnt is not None and center_xyz_batch_cnt is not None:
        hits, is_empty = openpcdet.ball_query(
            max_radius, sample_num, xyz, xyz_batch_cnt, center_xyz, center_xyz_batch_cnt
        )
        return torch.cat([hits[:, :1].masked_fill(is_empty[:, None], -1), hits[:, 1:]], 1)
    return ops.ball_query(xyz, center_xyz, sample_num, max_radius, min_radius=min_radius)


def _group(
    features: Tensor,
    indices: Tensor,
    features_batch_cnt: Tensor | None = None,
    indices_batch_cnt: Tensor | None = None,
) -> Tensor:
    if features_batch_cnt is not None and indices_batch_cnt is not None:
        return openpcdet.group(features, features_batch_cnt, indices, indices_batch_cnt)
    return ops.group_points(features, indices)


def _knn(k: int, xyz: Tensor, center_xyz: Tensor | None = None, transposed: bool = False) -> Tensor:
    queries = xyz if center_xyz is None else center_xyz
    if transposed:
        xyz, queries = xyz.transpose(1, 2), queries.transpose(1, 2)
    return ops.knn(xyz, queries, k, squared=True)[1].transpose(1, 2).contiguous()


def _voxelize(
    points: Tensor,
    voxel_size: Sequence[float],
    coors_range: Sequence[float],
    max_points: int = 35,
    max_voxels: int = 20000,
    deterministic: bool = True,
) -> Tensor | tuple[Tensor, ...]:
    if -1 in (max_points, max_voxels):
        return cells_of(points, voxel_size, coors_range)
    *each_voxel, in_use = ops.voxelize(
        points,
        voxel_size=voxel_size,
        point_cloud_range=coors_range,
        max_num_points=max_points,
        max_voxels=max_voxels,
    )
    if not is_capturing():
        return tuple(it[: in_use[0].long()] for it in each_voxel)
    count = in_use.item()
    torch._check(count >= 0)
    torch._check(count <= max_voxels)
    return tuple(it[:count] for it in each_voxel)


def _dynamic_scatter(
    feats: Tensor, coors: Tensor, reduce_type: str = "max"
) -> tuple[Tensor, Tensor]:
    """A row with a negative coordinate is dropped."""
    cells, is_used, groups, counts = ops.fixed_shape_unique_all(
        coors, (coors < 0).float().sum(1) == 0
    )
    start = torch.full_like(feats, -torch.inf if reduce_type == "max" else 0)
    reduction: Any = "max" if reduce_type == "max" else "add"
    rows = ops.scatter_reduce(
        start, torch.where(groups < 0, feats.shape[0], groups), feats, reduction=reduction
    )
    rows = rows / counts.clamp(min=1)[:, None] if reduce_type == "mean" else rows
    used = is_used.nonzero()[:, 0]
    return rows[used], cells[used]


def _scatter_points(self: Any, points: Tensor, coors: Tensor) -> tuple[Tensor, Tensor]:
    """mmcv loops over the batch, which gives the order of sorting by its number first."""
    return _dynamic_scatter(points, coors, "mean" if self.average_points else "max")


def _rotated_regions(
    input: Tensor,
    rois: Tensor,
    output_size: Sizes,
    spatial_scale: float,
    sampling_ratio: int = 0,
    aligned: bool = True,
    clockwise: bool = False,
) -> Tensor:
    if sampling_ratio < 1:
        raise UnsupportedError("a sampling_ratio of 0")
    rows, columns = (output_size, output_size) if isinstance(output_size, int) else output_size
    item, x, y, width, height, angle = rois.float()[:, :, None, None].unbind(1)
    down, right = (
        (torch.arange(count, device=rois.device).view(shape) + 0.5 - count / 2) / count * size
        for count, shape, size in [
            (
                rows * sampling_ratio,
                (-1, 1),
                height * spatial_scale if aligned else (height * spatial_scale).clamp(min=1),
            ),
            (
                columns * sampling_ratio,
                (-1,),
                width * spatial_scale if aligned else (width * spatial_scale).clamp(min=1),
            ),
        ]
    )
    sin, cos = -angle.sin() if clockwise else angle.sin(), angle.cos()
    x = x * spatial_scale - aligned / 2 + down * sin + right * cos
    y = y * spatial_scale - aligned / 2 + down * cos - right * sin
    pixels, sides = input.permute(0, 2, 3, 1).flatten(0, 2), input.shape[2:]
    samples: Any = sum(
        pixels[(item.long() * sides[0] + row) * sides[1] + column] * (first * second)[..., None]
        for row, first in _neighbours(y, sides[0])
        for column, second in _neighbours(x, sides[1])
    )
    return torch.nn.functional.avg_pool2d(samples.permute(0, 3, 1, 2), sampling_ratio).to(
        input.dtype
    )


def _neighbours(place: Tensor, length: Any) -> list[tuple[Tensor, Tensor]]:
    """A place up to one pixel outside is moved to the edge."""
    is_inside, last = (place >= -1) & (place <= length), place.new_ones(()) * (length - 1)
    place = torch.where(is_inside, place, 0).clamp(min=0).minimum(last)
    before = place.floor()
    after = (before + 1).minimum(last)
    return [
        (before.long(), (1 + before - place) * is_inside),
        (after.long(), (place - before) * is_inside),
    ]


def _correlation(
    input1: Tensor,
    input2: Tensor,
    kernel_size: Sizes = 1,
    max_displacement: int = 1,
    stride: Sizes = 1,
    padding: Sizes = 1,
    dilation: Sizes = 1,
    dilation_patch: Sizes = 1,
) -> Tensor:
    return ops.correlation(
        input1,
        input2,
        kernel_size=kernel_size,
        patch_size=2 * max_displacement + 1,
        stride=stride,
        padding=padding,
        dilation=dilation,
        dilation_patch=dilation_patch,
    )


ENTRIES = [
    Entry("mmcv.ops.furthest_point_sample", "FurthestPointSampling", ops.furthest_point_sample),
    Entry("mmcv.ops.ball_query", "BallQuery", _ball_query, needs_order=True),
    Entry("mmcv.ops.gather_points", "GatherPoints", ops.group_points),
    Entry("mmcv.ops.group_points", "GroupingOperation", _group, needs_order=True),
    Entry("mmcv.ops.knn", "KNN", _knn),
    Entry("mmcv.ops.three_nn", "ThreeNN", ops.three_nn),
    Entry("mmcv.ops.three_interpolate", "ThreeInterpolate", ops.three_interpolate),
    Entry("mmcv.ops.voxelize", "_Voxelization", _voxelize, runs_on_cpu=True),
    Entry("mmcv.ops.scatter_points", "_DynamicScatter", _dynamic_scatter),
    Entry("mmcv.ops.scatter_points", "DynamicScatter", _scatter_points),
    Entry("mmcv.ops.roi_align_rotated", "RoIAlignRotatedFunction", _rotated_regions),
    Entry("mmcv.ops.correlation", "CorrelationFunction", _correlation),
]
