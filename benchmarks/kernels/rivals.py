"""What users can install, called on a workload's inputs.

Each rival's function takes its module, the inputs as tensors and the attributes. It does what needs
doing only once, and gives the call to time.
"""

import functools
import importlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from operators._sparse import LIDAR_GRID
from operators._workload import Workload
from totals import SparseBackbone

Call = Callable[[], Any]
Arrays = list[np.ndarray]


def same_values(workload: Workload, ours: Arrays, theirs: Arrays) -> None:
    workload.check(ours, theirs)


@dataclass(frozen=True)
class Rival:
    op: str
    module: str
    prepare: Callable[..., Call]
    check: Callable[[Workload, Arrays, Arrays], None] = same_values
    waits: bool = False
    """Whether it waits for the GPU, so that no CUDA graph can hold it."""

    def checked_call(self, workload: Workload, ours: Arrays, device: str) -> Call:
        """Raises ImportError if the rival is not installed."""
        module = importlib.import_module(self.module)
        inputs = (torch.from_numpy(it).to(device) for it in workload.inputs)
        call = self.prepare(module, *inputs, **workload.attributes)
        results = call()
        results = results if isinstance(results, tuple) else [results]
        self.check(workload, ours, [it.numpy(force=True) for it in results])
        return call


def gather(_: Any, features: Any, indices: Any) -> Call:
    wide = indices.long().flatten(1)[:, None].expand(-1, features.shape[1], -1)
    return lambda: features.gather(2, wide).unflatten(2, indices.shape[1:])


def grid_sample(_: Any, image: Any, grid: Any, **modes: int) -> Call:
    corners = bool(modes.pop("align_corners", 0))
    chosen = (modes.get(it, 0) for it in ("interpolation_mode", "padding_mode"))
    return functools.partial(torch.grid_sampler, image, grid, *chosen, corners)


def same_rows(workload: Workload, ours: Arrays, theirs: Arrays) -> None:
    workload.check([ours[0][ours[1] != 0]], theirs)


def scatter(_: Any, data: Any, indices: Any, updates: Any, reduction: int) -> Call:
    wide, way = indices.long()[:, None].expand_as(updates), ["sum", "prod", "amax", "amin"]
    return lambda: data.scatter_reduce(0, wide, updates, way[reduction])


def library_scatter(module: Any, data: Any, indices: Any, updates: Any, reduction: int) -> Call:
    long, way = indices.long(), ["sum", "mul", "max", "min"][reduction]
    return lambda: module.scatter(updates, long, 0, data.clone(), reduce=way)


SEGMENT_REDUCTIONS = ["sum", "mean", "max", "min"]


def segments(_: Any, data: Any, pointers: Any, reduction: int) -> Call:
    way = SEGMENT_REDUCTIONS[reduction]
    return lambda: torch.segment_reduce(data, way, offsets=pointers, unsafe=True)


def library_segments(module: Any, data: Any, pointers: Any, reduction: int) -> Call:
    return lambda: module.segment_csr(data, pointers, reduce=SEGMENT_REDUCTIONS[reduction])


def stacked(clouds: Any) -> tuple[Any, Any]:
    numbers = torch.arange(len(clouds), device=clouds.device)
    return clouds.flatten(0, 1), numbers.repeat_interleave(clouds.shape[1])


def cluster_fps(module: Any, points: Any, samples: int) -> Call:
    # Its ratio is a float32, and the product is rounded up.
    arguments = *stacked(points), (samples - 0.5) / points.shape[1]
    return lambda: module.fps(*arguments, random_start=False) % points.shape[1]


def triton_fps(module: Any, points: Any, samples: int) -> Call:
    mask = torch.ones_like(points[..., 0], dtype=torch.bool)
    options = {"random_start": False, "validate": False, "assume_finite": True}
    return lambda: module.farthest_point_sampling(points, mask, samples, **options)


def quick_fps(module: Any, points: Any, samples: int) -> Call:
    return lambda: module.sample(points, samples, start_idx=0, return_points=False)


def same_cover(workload: Workload, ours: Arrays, theirs: Arrays) -> None:
    """Rivals round distances in other ways, and all picks after one near tie may then differ."""

    def widest_gaps(picks: np.ndarray) -> Iterator[float]:
        for cloud, own in zip(workload.inputs[0], picks.reshape(ours[0].shape), strict=True):
            points = torch.from_numpy(cloud).double()
            parts = (torch.cdist(it, points[own]).amin(1).max() for it in points.split(1024))
            yield float(max(parts))

    np.testing.assert_allclose([*widest_gaps(ours[0])], [*widest_gaps(theirs[0])], 0.02)


def cluster_knn(module: Any, points: Any, queries: Any, k: int) -> Call:
    (x, of_x), (y, of_y) = stacked(points), stacked(queries)
    return lambda: module.knn(x, y, k, of_x, of_y, batch_size=len(points))


def same_distances(workload: Workload, ours: Arrays, theirs: Arrays) -> None:
    points, queries = (it.reshape(-1, it.shape[2]) for it in workload.inputs)
    distances = np.linalg.norm(queries[theirs[0][0]] - points[theirs[0][1]], axis=1)
    np.testing.assert_allclose(ours[0].ravel(), distances, 1e-5, 1e-6)


def cluster_radius(module: Any, points: Any, queries: Any, samples: int, radius: float) -> Call:
    (x, of_x), (y, of_y) = stacked(points), stacked(queries)
    return lambda: module.radius(x, y, radius, of_x, of_y, samples, batch_size=len(points))


def as_many_hits(workload: Workload, ours: Arrays, theirs: Arrays) -> None:
    """Ours pads with the first hit, and a point within rounding of the radius may differ."""
    hits = (ours[0] != ours[0][..., :1]).sum(-1).ravel() + 1
    edges = np.bincount(theirs[0][0], minlength=len(hits)).clip(1)
    np.testing.assert_array_less((hits != edges).mean(), 1e-3)


def attention_by_sampling(
    _: Any, value: Any, shapes: Any, starts: Any, locations: Any, weights: Any
) -> Call:
    """The form that models have where their extension is missing."""
    levels = list(zip(starts.tolist(), shapes.tolist(), strict=True))
    # PyTorch wants one type for an image and its grid, and has no float16 for that on the CPU.
    value = value if value.is_cuda else value.float()

    def call() -> Any:
        planes = value.permute(0, 2, 3, 1).flatten(0, 1)
        grids = (locations * 2 - 1).to(value).transpose(1, 2).flatten(0, 1).unbind(2)
        images = (planes[..., at : at + h * w].unflatten(2, (h, w)) for at, (h, w) in levels)
        samples = [torch.grid_sampler(*it, 0, 0, False) for it in zip(images, grids, strict=True)]
        sums = (
            torch.cat(samples, 3) * weights.transpose(1, 2).flatten(0, 1).flatten(2)[:, None]
        ).sum(3)
        return sums.unflatten(0, (len(value), -1)).permute(0, 3, 1, 2).contiguous()

    return call


def library_attention(
    module: Any, value: Any, shapes: Any, starts: Any, locations: Any, weights: Any
) -> Call:
    inputs = value, shapes.long(), starts.long(), locations.to(value), weights.flatten(3)
    return lambda: module.msda(*inputs).unflatten(-1, value.shape[2:])


def same_but_for_locations(_: Workload, ours: Arrays, theirs: Arrays) -> None:
    """Rivals round locations to float16, which moves them by up to a twentieth of a pixel."""
    assert np.abs(ours[0] - theirs[0]).mean(dtype="f4") < 0.05 * np.abs(theirs[0]).mean(dtype="f4")


RIVALS = [
    Rival("DeformableAttention", "torch", attention_by_sampling, same_but_for_locations),
    Rival(
        "DeformableAttention",
        "deformops.registry",
        library_attention,
        same_but_for_locations,
        waits=True,
    ),
    Rival("FurthestPointSample", "torch_cluster", cluster_fps, same_cover, waits=True),
    Rival("FurthestPointSample", "torch_fps", triton_fps, same_cover, waits=True),
    Rival("FurthestPointSample", "torch_quickfps", quick_fps, same_cover, waits=True),
    Rival("BallQuery", "torch_cluster", cluster_radius, as_many_hits, waits=True),
    Rival("Knn", "torch_cluster", cluster_knn, same_distances, waits=True),
    Rival("GroupPoints", "torch", gather),
    Rival("GridSampler", "torch", grid_sample),
    Rival("FixedShapeUnique", "torch", lambda _, rows: lambda: rows.unique(dim=0), same_rows, True),
    Rival("ScatterReduce", "torch", scatter),
    Rival("ScatterReduce", "torch_scatter", library_scatter),
    Rival("SegmentReduce", "torch", segments),
    Rival("SegmentReduce", "torch_scatter", library_segments),
    Rival("Sort", "torch", lambda _, keys: lambda: keys.sort(stable=True)),
]


def sparse_backbone(network: SparseBackbone, ours: Arrays, module: str, device: str) -> Call:
    """The same layers in spconv or its port, after a check of their values."""
    spconv, layers, level = importlib.import_module(f"{module}.pytorch"), [], 0
    # spconv's CPU code has no float16.
    dtype = torch.float32 if device == "cpu" else torch.float16
    for layer, weight in network.layers():
        level += not layer.is_submanifold
        kind = spconv.SubMConv3d if layer.is_submanifold else spconv.SparseConv3d
        made = kind(weight.shape[2], *layer, bias=False, indice_key=f"{kind.__name__}{level}")
        made.weight.data = torch.from_numpy(weight).view_as(made.weight)
        layers += [made, torch.nn.ReLU(inplace=True)]
    model = spconv.SparseSequential(*layers).to(device, dtype).eval().requires_grad_(False)
    features, sites = (torch.from_numpy(it).to(device) for it in network.inputs())
    features = features.to(dtype)

    def call() -> Any:
        return model(spconv.SparseConvTensor(features, sites, LIDAR_GRID[1:], 1))

    result = call()
    rows, places = result.features.numpy(force=True), result.indices.numpy(force=True)
    order = np.lexsort(places.T[::-1])
    np.testing.assert_array_equal(ours[1], places[order])
    np.testing.assert_allclose(ours[0], rows[order], 0, 0.02 * np.abs(rows).max())
    return call
