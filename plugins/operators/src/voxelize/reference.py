from collections.abc import Sequence

import torch
from torch import Tensor

from ..common.reference import kept_rows


def reference(
    points: Tensor,
    mask: Tensor | None,
    voxel_size: list[float],
    point_cloud_range: list[float],
    max_num_points: int,
    max_voxels: int,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """points (N, F) or (B, N, F) -> voxels, coords, num_points and num_voxels, of fixed shapes."""
    clouds = kept_rows(points, mask)
    voxels = points.new_zeros(len(clouds), max_voxels, max_num_points, points.shape[-1])
    coords = points.new_zeros(len(clouds), max_voxels, 3, dtype=torch.int32)
    counts = torch.zeros_like(coords[..., 0])
    for item, cloud in enumerate(clouds):
        cells = cells_of(cloud, voxel_size, point_cloud_range)
        cloud, cells = cloud[cells[:, 0] >= 0], cells[cells[:, 0] >= 0]
        voxel, slot = _number_by_appearance(cells)
        fits = (voxel < max_voxels) & (slot < max_num_points)
        voxels[item, voxel[fits], slot[fits]] = cloud[fits]
        coords[item, voxel[fits]] = cells[fits]
        counts[item] = voxel[fits].bincount(minlength=max_voxels)
    in_use = (counts > 0).sum(1, dtype=torch.int32)
    if points.ndim == 2:
        return voxels[0], coords[0], counts[0], in_use
    return voxels, coords, counts, in_use


def cells_of(points: Tensor, voxel_size: Sequence[float], bounds: Sequence[float]) -> Tensor:
    """The z, y and x of each point's cell, or three of -1 outside the grid."""
    size, least, greatest = (
        torch.tensor(it, dtype=torch.float32, device=points.device)
        for it in (voxel_size, bounds[:3], bounds[3:])
    )
    lengths = ((greatest - least) / size + 0.5).floor()
    cells = ((points[:, :3].float() - least) / size).floor()
    is_inside = ((cells >= 0) & (cells < lengths)).all(1, keepdim=True)
    return torch.where(is_inside, cells, -1.0).int()[:, [2, 1, 0]]


def _number_by_appearance(cells: Tensor) -> tuple[Tensor, Tensor]:
    """For each row: how many other cells appear before its own, and how many rows of its own."""
    _, group, sizes = cells.unique(dim=0, return_inverse=True, return_counts=True)
    order, starts = group.argsort(stable=True), sizes.cumsum(0) - sizes
    return order[starts].argsort().argsort()[group], order.argsort() - starts[group]
