"""The voxel operators, one row at a time, as their definitions state them."""

import math

import numpy as np


def grid(features, indices, features_mask, indices_mask, grid_shape, **flags):
    tensors = [features, indices, features_mask, indices_mask]
    if features.ndim == 2:
        return [grid(*(it[None] for it in tensors), grid_shape, **flags)[0][0]]
    result = np.zeros((len(features), *grid_shape, features.shape[2]), features.dtype)
    least = [-length if flags.get("wrap_negative") else 0 for length in grid_shape]
    for item, rows, cells, has_row, has_cell in zip(result, *tensors, strict=True):
        for row, cell in zip(rows[has_row != 0], cells[has_cell != 0].tolist(), strict=False):
            if all(
                low <= at < high for low, at, high in zip(least, cell, grid_shape, strict=False)
            ):
                item[tuple(cell[: len(grid_shape)])] = row
    return [np.moveaxis(result, -1, 1) if flags.get("channels_first") else result]


def unique(rows, mask):
    def nan_last(row):
        return [(1, 0) if math.isnan(value) else (0, value) for value in row]

    distinct = []
    for row in sorted(rows[mask != 0].tolist(), key=nan_last):
        if not distinct or any(a != b for a, b in zip(row, distinct[-1], strict=True)):
            distinct.append(row)
    result = np.zeros_like(rows)
    result[: len(distinct)] = np.array(distinct, rows.dtype).reshape(-1, rows.shape[1])
    return [result, (np.arange(len(rows)) < len(distinct)).astype(mask.dtype)]


def voxelize(points, mask, voxel_size, point_cloud_range, max_num_points, max_voxels):
    if points.ndim == 2:
        settings = (voxel_size, point_cloud_range, max_num_points, max_voxels)
        *each_voxel, num_voxels = voxelize(points[None], mask[None], *settings)
        return [*(it[0] for it in each_voxel), num_voxels]
    batch, _, features = points.shape
    voxels = np.zeros((batch, max_voxels, max_num_points, features), points.dtype)
    coords = np.zeros((batch, max_voxels, 3), np.int32)
    num_points = np.zeros((batch, max_voxels), np.int32)
    num_voxels = np.zeros(batch, np.int32)

    size, (low, high) = np.float32(voxel_size), np.float32(point_cloud_range).reshape(2, 3)
    lengths = [math.floor(length + 0.5) for length in ((high - low) / size).tolist()]
    with np.errstate(all="ignore"):
        cells = np.floor((points[..., :3].astype(np.float32) - low) / size)
    is_kept = (mask != 0) & np.all((cells >= 0) & (cells < lengths), axis=-1)
    for cloud, kept in enumerate(is_kept):
        numbers = {}
        for point, (x, y, z) in zip(points[cloud, kept], cells[cloud, kept].tolist(), strict=True):
            voxel = numbers.setdefault((z, y, x), len(numbers))
            if voxel < max_voxels and num_points[cloud, voxel] < max_num_points:
                coords[cloud, voxel] = z, y, x
                voxels[cloud, voxel, num_points[cloud, voxel]] = point
                num_points[cloud, voxel] += 1
        num_voxels[cloud] = min(len(numbers), max_voxels)
    return [voxels, coords, num_points, num_voxels]


REDUCTIONS = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}


def scatter(data, indices, updates, reduction):
    combine, result = list(REDUCTIONS.values())[reduction], data.astype(np.float64)
    with np.errstate(invalid="ignore"):
        for index, update in zip(indices.tolist(), updates, strict=True):
            if -len(data) <= index < len(data):
                result[index] = combine(result[index], update)
    return [result.astype(data.dtype)]
