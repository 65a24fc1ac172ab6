"""Launches the kernels of baselines.cu.

Each function takes an operator's inputs and attributes, and allocates all that it needs. It gives
the outputs, and a function that only enqueues the work.
"""

import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import toolkit
from device import Buffer, Device
from operators._workload import Workload
from plugin_host import Driver

Prepared = tuple[list[Buffer], Callable[[], None]]

THREADS = 256
WARP = 32


@functools.cache
def load(driver: Driver) -> Device:
    return Device(driver, toolkit.compile_to_ptx(Path(__file__).with_suffix(".cu")))


def spread(device: Device, kernel: str, threads: int, *arguments: Any) -> None:
    device.launch(kernel, [math.ceil(threads / THREADS)], THREADS, *arguments)


def sample(device: Device, points: Buffer, samples: int) -> Prepared:
    count = points.shape[1]
    gaps, picks = device.allocate([count]), device.allocate([1, samples], np.int32)

    def enqueue() -> None:
        device.fill(gaps, 1e10)
        device.launch("sample", [1], 1024, points, count, samples, gaps, picks)

    return [picks], enqueue


def ball_query(
    device: Device, points: Buffer, queries: Buffer, samples: int, radius: float
) -> Prepared:
    count = queries.shape[1]
    indices = device.allocate([1, count, samples], np.int32)

    def enqueue() -> None:
        device.fill(indices)
        arguments = (points, points.shape[1], queries, count, radius, samples, indices)
        spread(device, "ballQuery", count, *arguments)

    return [indices], enqueue


def knn(device: Device, points: Buffer, queries: Buffer, k: int) -> Prepared:
    count = queries.shape[1]
    outputs = [device.allocate([1, count, k], it) for it in ("f4", "i4")]
    arguments = (points, points.shape[1], queries, count, k, *outputs)
    return outputs, lambda: spread(device, "knn", count, *arguments)


def three_nn(device: Device, queries: Buffer, points: Buffer) -> Prepared:
    count = queries.shape[1]
    outputs = [device.allocate([1, count, 3], it) for it in ("f4", "i4")]
    arguments = (points, points.shape[1], queries, count, *outputs)
    return outputs, lambda: spread(device, "threeNn", count, *arguments)


def gather(
    device: Device, kernel: str, queries: tuple[int, ...], features: Buffer, *taps: Buffer
) -> Prepared:
    batch, channels, points = features.shape
    output, count = device.allocate([batch, channels, *queries]), math.prod(queries)
    blocks = [math.ceil(count / THREADS), channels, batch]
    arguments = (features, points, *taps, count, output)
    return [output], lambda: device.launch(kernel, blocks, THREADS, *arguments)


def group(device: Device, features: Buffer, indices: Buffer) -> Prepared:
    return gather(device, "group", indices.shape[1:], features, indices)


def interpolate(device: Device, features: Buffer, indices: Buffer, weights: Buffer) -> Prepared:
    return gather(device, "interpolate", indices.shape[1:2], features, indices, weights)


def pillars(
    device: Device, features: Buffer, cells: Buffer, grid_shape: list[int], **_: int
) -> Prepared:
    grid = device.allocate([features.shape[1], *grid_shape])

    def enqueue() -> None:
        device.fill(grid)
        arguments = (features, cells, *features.shape, *grid_shape, grid)
        spread(device, "scatterPillars", features.size, *arguments)

    return [grid], enqueue


def grid_sample(device: Device, image: Buffer, grid: Buffer, **_: int) -> Prepared:
    output = device.allocate(image.shape)
    kernel = {2: "sampleImage", 3: "sampleVolume"}[grid.shape[-1]]
    arguments = (image, grid, *image.shape[1:], output)
    return [output], lambda: spread(device, kernel, math.prod(image.shape[2:]), *arguments)


def correlation(
    device: Device, first: Buffer, second: Buffer, patch_size: int, dilation_patch: int, **_: int
) -> Prepared:
    _batch, channels, height, width = first.shape
    border = patch_size // 2 * dilation_patch
    copies = [device.allocate([height + 2 * border, width + 2 * border, channels]) for _ in "ab"]
    output = device.allocate([1, patch_size**2, height, width])

    def enqueue() -> None:
        for image, copy in zip((first, second), copies, strict=True):
            device.fill(copy)
            device.launch("padChannelsLast", [width, height], WARP, image, channels, border, copy)
        arguments = (*copies, channels, patch_size, dilation_patch, output)
        device.launch("correlate", [width, height], WARP, *arguments)

    return [output], enqueue


def voxelize(
    device: Device,
    points: Buffer,
    voxel_size: list[float],
    point_cloud_range: list[float],
    max_num_points: int,
    max_voxels: int,
) -> Prepared:
    count, (least, most) = points.shape[0], np.reshape(point_cloud_range, (2, 3))
    lengths = np.round((most - least) / voxel_size).astype(int)
    cells = device.allocate([count, 3], np.int32)
    firsts, slots, voxel_of = (device.allocate([count], np.int32) for _ in range(3))
    voxels = device.allocate([max_voxels, max_num_points, 4])
    coords, sizes, total = (
        device.allocate(shape, np.int32) for shape in ([max_voxels, 3], [max_voxels], [1])
    )

    def enqueue() -> None:
        for output in (voxels, coords, sizes):
            device.fill(output)
        spread(device, "locate", count, points, count, least, voxel_size, lengths, cells)
        spread(device, "findEarlier", count, cells, count, max_num_points, firsts, slots)
        numbering = (firsts, slots, count, max_voxels, voxel_of, sizes, total)
        device.launch("numberVoxels", [1], 1, *numbering)
        filling = (points, cells, voxel_of, slots, count, max_num_points, voxels, coords)
        spread(device, "fillVoxels", count, *filling)

    return [voxels, coords, sizes, total], enqueue


def bev_pool(
    device: Device, depth: Buffer, features: Buffer, *lists: Buffer, cell_count: int
) -> Prepared:
    depth, features = (device.upload(device.download(it).astype("f4")) for it in (depth, features))
    intervals, channels = lists[-1].size, features.shape[1]
    output = device.allocate([cell_count, channels])

    def enqueue() -> None:
        device.fill(output)
        spread(
            device,
            "bevPool",
            intervals * channels,
            depth,
            features,
            *lists,
            intervals,
            channels,
            output,
        )

    return [output], enqueue


BY_OPERATOR: dict[str, Callable[..., Prepared]] = {
    "FurthestPointSample": sample,
    "BallQuery": ball_query,
    "Knn": knn,
    "ThreeNN": three_nn,
    "GroupPoints": group,
    "ThreeInterpolate": interpolate,
    "CreateVoxelGrid": pillars,
    "GridSampler": grid_sample,
    "Correlation": correlation,
    "Voxelize": voxelize,
    "BevPool": bev_pool,
}


def of(workload: Workload) -> Callable[..., Prepared] | None:
    """Only that of BevPool takes float16, and those of sampling and searches take one cloud."""
    is_narrow = workload.op != "BevPool" and any(it.dtype == "f2" for it in workload.inputs)
    prepare = BY_OPERATOR.get(workload.op)
    has_clouds = prepare in (sample, ball_query, knn, three_nn) and len(workload.inputs[0]) > 1
    return None if is_narrow or has_clouds else prepare
