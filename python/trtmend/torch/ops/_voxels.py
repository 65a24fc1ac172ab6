"""The operators of voxel and bird's-eye-view models."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import torch
from torch import Tensor

from .._node import Shape
from ._operator import operator


def _grid_shape(it: Any) -> list[Shape]:
    *batch, _, channels = it.features
    axes = (channels, *it.grid_shape) if it.channels_first else (*it.grid_shape, channels)
    return [(*batch, *axes)]


@operator("CreateVoxelGrid", _grid_shape, "features")
def create_voxel_grid(
    features: Tensor,
    indices: Tensor,
    features_mask: Tensor | None = None,
    indices_mask: Tensor | None = None,
    *,
    grid_shape: Sequence[int],
    wrap_negative: bool = True,
    channels_first: bool = False,
) -> Tensor:
    """features (N, C), indices (M, K) -> a grid (*grid_shape, C) of zeros and those features.

    All tensors may have a batch axis first.
    """
    lengths, channels = indices.new_tensor(grid_shape, dtype=torch.int64), features.shape[-1]
    cell_count = math.prod(grid_shape)
    grid = features.new_zeros(math.prod(features.shape[:-2]), cell_count, channels)
    items = zip(_kept(features, features_mask), _kept(indices, indices_mask), strict=True)
    for item, (rows, cells) in enumerate(items):
        cells = cells[: len(rows), : len(grid_shape)].long()
        if wrap_negative:
            cells = torch.where(cells < 0, cells + lengths, cells)
        [inside] = torch.where(((cells >= 0) & (cells < lengths)).all(1))
        last = inside.new_full([cell_count], -1)
        last.scatter_reduce_(0, _flat(cells[inside], grid_shape), inside, "amax")
        grid[item, last >= 0] = rows[last[last >= 0]]
    grid = grid.view(*features.shape[:-2], *grid_shape, channels)
    return grid.movedim(-1, features.ndim - 2).contiguous() if channels_first else grid


@operator("FixedShapeUnique", lambda it: [it.rows, it.rows[:1]], "rows", "mask")
def fixed_shape_unique(rows: Tensor, mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """rows (N, K) -> the distinct ones in order, then zeros (N, K); and which are valid (N)."""
    [kept] = _kept(rows, mask)
    # torch.unique has no order for NaN.
    for column in reversed(range(rows.shape[1])):
        kept = kept[kept[:, column].argsort(stable=True)]
    is_first = torch.ones_like(kept[:, 0], dtype=torch.bool)
    is_first[1:] = (kept[1:] != kept[:-1]).any(1)
    distinct = kept[is_first]
    valid = torch.arange(len(rows), device=rows.device) < len(distinct)
    unique = torch.cat([distinct, torch.zeros_like(rows[len(distinct) :])])
    return unique, valid if mask is None else valid.to(mask.dtype)


def _voxel_shapes(it: Any) -> list[Shape]:
    *batch, _, features = it.points
    voxels = (*batch, it.max_voxels)
    return [(*voxels, it.max_num_points, features), (*voxels, 3), voxels, batch or [1]]


@operator("Voxelize", _voxel_shapes, "points", torch.int32, torch.int32, torch.int32)
def voxelize(
    points: Tensor,
    mask: Tensor | None = None,
    *,
    voxel_size: Sequence[float],
    point_cloud_range: Sequence[float],
    max_num_points: int,
    max_voxels: int,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """points (N, F) or (B, N, F) -> voxels, coords, num_points and num_voxels, of fixed shapes."""
    clouds = _kept(points, mask)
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


@operator("ScatterReduce", lambda it: [it.data], "data")
def scatter_reduce(
    data: Tensor,
    indices: Tensor,
    updates: Tensor,
    *,
    reduction: Literal["add", "mul", "max", "min"] = "add",
) -> Tensor:
    """data (N, ...), indices (M), updates (M, ...) -> data, combined with the rows' updates."""
    is_inside = (indices >= -len(data)) & (indices < len(data))
    rows, updates = indices[is_inside].long() % max(1, len(data)), updates[is_inside].float()
    targets = rows.view(-1, *[1] * (data.ndim - 1)).expand_as(updates)
    way = {"add": "sum", "mul": "prod", "max": "amax", "min": "amin"}[reduction]
    return data.float().scatter_reduce(0, targets, updates, way).to(data.dtype)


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


def _kept(rows: Tensor, mask: Tensor | None) -> list[Tensor]:
    """For each item of the batch, or for the only one."""
    if rows.ndim == 2:
        rows, mask = rows[None], None if mask is None else mask[None]
    return (
        list(rows) if mask is None else [it[keep != 0] for it, keep in zip(rows, mask, strict=True)]
    )


def _flat(cells: Tensor, lengths: Sequence[int]) -> Tensor:
    strides = [math.prod(lengths[axis + 1 :]) for axis in range(len(lengths))]
    return (cells * cells.new_tensor(strides)).sum(1)


def _number_by_appearance(cells: Tensor) -> tuple[Tensor, Tensor]:
    """For each row: how many other cells appear before its own, and how many rows of its own."""
    _, group, sizes = cells.unique(dim=0, return_inverse=True, return_counts=True)
    order, starts = group.argsort(stable=True), sizes.cumsum(0) - sizes
    return order[starts].argsort().argsort()[group], order.argsort() - starts[group]
