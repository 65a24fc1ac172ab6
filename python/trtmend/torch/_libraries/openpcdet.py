"""OpenPCDet's stacked point operators and its pillar scatter."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import ops
from .._cloud_counts import cloud_count
from ..ops._folders.common.reference import squared_length
from .entry import Entry
from .stacked import Clouds, nearest, padded_with_first, sampled, within


def ball_query(
    radius: float,
    nsample: int,
    xyz: Tensor,
    xyz_batch_cnt: Tensor,
    new_xyz: Tensor,
    new_xyz_batch_cnt: Tensor,
) -> tuple[Tensor, Tensor]:
    """Indices within each cloud, and which balls are empty."""
    points = Clouds.of_lengths(xyz, xyz_batch_cnt)
    queries = Clouds.of_lengths(new_xyz, new_xyz_batch_cnt)
    hits = padded_with_first(within(points, queries, nsample, radius))
    return torch.where(hits < 0, 0, hits - queries.starts_in(points)).int(), hits[:, 0] < 0


def group(
    features: Tensor, features_batch_cnt: Tensor, idx: Tensor, idx_batch_cnt: Tensor
) -> Tensor:
    points = Clouds.of_lengths(features, features_batch_cnt)
    places = idx + Clouds.of_lengths(idx, idx_batch_cnt).starts_in(points)
    return ops.group_points(features.t()[None], places[None])[0].transpose(0, 1).contiguous()


def _sample(xyz: Tensor, xyz_batch_cnt: Tensor, npoint: int | list[int] | Tensor) -> Tensor:
    points = Clouds.of_lengths(xyz, xyz_batch_cnt)
    if isinstance(npoint, Tensor):
        return sampled(points, npoint.long()).int()
    counts = npoint if isinstance(npoint, list) else [npoint] * len(xyz_batch_cnt)
    return sampled(points, counts).int()


def _three_nn(
    unknown: Tensor, unknown_batch_cnt: Tensor, known: Tensor, known_batch_cnt: Tensor
) -> tuple[Tensor, Tensor]:
    points = Clouds.of_lengths(known, known_batch_cnt)
    queries = Clouds.of_lengths(unknown, unknown_batch_cnt)
    squares, indices = nearest(points, queries, 3)
    return squares.sqrt(), torch.where(
        squares < torch.inf, indices, queries.starts_in(points)
    ).int()


def _three_interpolate(features: Tensor, idx: Tensor, weight: Tensor) -> Tensor:
    return ops.three_interpolate(features.t()[None], idx[None], weight[None])[0].t().contiguous()


def _voxel_query(
    max_range: Sequence[int],
    radius: float,
    nsample: int,
    xyz: Tensor,
    new_xyz: Tensor,
    new_coords: Tensor,
    point_indices: Tensor,
) -> tuple[Tensor, Tensor]:
    """The first points within the radius, in a window of a grid that holds their indices."""
    cells, is_inside = new_coords[:, :1].long(), new_coords[:, :1] >= 0
    for axis, reach in enumerate(max_range, 1):
        length = point_indices.shape[axis]
        along = new_coords[:, axis, None] + torch.arange(-reach, reach + 1, device=xyz.device)
        cells = (cells[..., None] * length + along[:, None]).flatten(1)
        is_inside = (is_inside[..., None] & ((along >= 0) & (along < length))[:, None]).flatten(1)
    found = point_indices.flatten()[torch.where(is_inside, cells, 0)].long()
    squares = squared_length(xyz[found.clamp(min=0)] - new_xyz[:, None])
    is_hit = is_inside & (found >= 0) & ~(squares > radius * radius)
    slots = torch.where(is_hit, is_hit.long().cumsum(1) - 1, nsample).clamp(max=nsample)
    hits = found.new_full((found.shape[0], nsample + 1), -1).scatter(1, slots, found)
    hits = padded_with_first(hits[:, :nsample])
    return hits.clamp(min=0).int(), hits[:, 0] < 0


def _scatter_pillars(self: Any, batch_dict: dict[str, Any], **_: Any) -> dict[str, Any]:
    numbers, z, y, x = batch_dict["voxel_coords"].long().unbind(1)
    count, (depth, height, width) = cloud_count(numbers), map(int, (self.nz, self.ny, self.nx))
    is_kept, cells = numbers >= 0, torch.stack([numbers, (z * height + y) * width + x], 1)
    grid = ops.create_voxel_grid(
        batch_dict["pillar_features"],
        cells,
        is_kept,
        is_kept,
        grid_shape=[count, depth * height * width],
        channels_first=True,
    )
    grid = grid if count == 1 else grid.transpose(0, 1)
    batch_dict["spatial_features"] = grid.reshape(count, -1, height, width)
    return batch_dict


STACK = "pointnet2_stack.pointnet2_utils"
PILLARS = "map_to_bev.pointpillar_scatter"
LIBRARIES = {
    "openpcdet_stack": [
        Entry(STACK, "BallQuery", ball_query, needs_order=True),
        Entry(STACK, "GroupingOperation", group, needs_order=True),
        Entry(STACK, "FarthestPointSampling", ops.furthest_point_sample),
        Entry(STACK, "FurthestPointSampling", ops.furthest_point_sample),
        Entry(STACK, "StackFarthestPointSampling", _sample, needs_order=True),
        Entry(STACK, "ThreeNN", _three_nn, needs_order=True),
        Entry(STACK, "ThreeInterpolate", _three_interpolate),
        Entry("pointnet2_stack.voxel_query_utils", "VoxelQuery", _voxel_query),
    ],
    "openpcdet_pillars": [
        Entry(PILLARS, name, _scatter_pillars, runs_on_cpu=True)
        for name in ("PointPillarScatter", "PointPillarScatter3d")
    ],
}
