"""pointnet2_ops, and its descendants in OpenPCDet, openpoints and torch-points-kernels."""

import torch
from torch import Tensor

from .. import ops
from .._redirect import Function
from ..ops._folders.common.reference import squared_length
from .cluster import pointers_of_both
from .entry import Entry
from .stacked import Clouds, nearest, within


def squared_distances_to(points: Tensor, queries: Tensor, indices: Tensor) -> Tensor:
    """The squared distance from each query to each of its `indices`."""
    grouped = ops.group_points(points.transpose(1, 2), indices).permute(0, 2, 3, 1)
    return squared_length(grouped - queries[:, :, None]).to(queries.dtype)


def _sample_away_from_origin(xyz: Tensor, npoint: int) -> Tensor:
    return ops.furthest_point_sample(xyz, npoint, skip_near_origin=True)


def _ball_query(radius: float, nsample: int, xyz: Tensor, new_xyz: Tensor) -> Tensor:
    return ops.ball_query(xyz, new_xyz, nsample, radius)


def _as_on_device(indices: Tensor) -> Tensor:
    """torch-points-kernels gives int32 on CUDA and int64 on the CPU, and takes only the same."""
    return indices if indices.is_cuda else indices.long()


def _kernels_sample(xyz: Tensor, npoint: int) -> Tensor:
    return _as_on_device(_sample_away_from_origin(xyz, npoint))


def _kernels_three_nn(unknown: Tensor, known: Tensor) -> tuple[Tensor, Tensor]:
    distances, indices = ops.three_nn(unknown, known)
    return distances, _as_on_device(indices)


def _kernels_knn(pos_support: Tensor, pos: Tensor, k: int) -> tuple[Tensor, Tensor]:
    distances, indices = ops.knn(pos_support, pos, k, squared=True)
    return indices.long(), distances


def _kernels_ball_query(
    radius: float,
    nsample: int,
    x: Tensor,
    y: Tensor,
    mode: str = "dense",
    batch_x: Tensor | None = None,
    batch_y: Tensor | None = None,
    sort: bool = False,
) -> tuple[Tensor, Tensor]:
    if mode.lower() == "partial_dense":
        ptr_x, ptr_y = pointers_of_both(batch_x, batch_y)
        return _stacked_ball_query(radius, nsample, Clouds(x, ptr_x), Clouds(y, ptr_y), sort)
    if sort:
        distances, hits = ops.knn(x, y, nsample, squared=True)
        is_hit = distances < radius * radius
    else:
        hits = ops.ball_query(x, y, nsample, radius, padding="minus_one")
        distances, is_hit = squared_distances_to(x, y, hits), hits >= 0
    first = torch.where(is_hit[..., :1], hits[..., :1], 0)
    return torch.where(is_hit, hits, first).long(), torch.where(is_hit, distances, -1.0)


def _stacked_ball_query(
    radius: float, nsample: int, points: Clouds, queries: Clouds, sort: bool
) -> tuple[Tensor, Tensor]:
    if sort:
        distances, hits = nearest(points, queries, nsample)
        hits = torch.where(distances < radius * radius, hits, -1)
    else:
        hits = within(points, queries, nsample, radius, inclusive=True)
        distances = squared_distances_to(points.rows[None], queries.rows[None], hits[None])[0]
    return hits, torch.where(hits >= 0, distances, -1.0)


POINTNET2_OPS = "pointnet2_ops.pointnet2_utils"
OPENPCDET = "pointnet2_batch.pointnet2_utils"
KERNELS = "torch_points_kernels.torchpoints"
SHARED: dict[str, Function] = {
    "BallQuery": _ball_query,
    "GatherOperation": ops.group_points,
    "GroupingOperation": ops.group_points,
    "ThreeNN": ops.three_nn,
    "ThreeInterpolate": ops.three_interpolate,
}

LIBRARIES = {
    "pointnet2_ops": [
        *(Entry(POINTNET2_OPS, name, it) for name, it in SHARED.items()),
        Entry(POINTNET2_OPS, "FurthestPointSampling", _sample_away_from_origin),
    ],
    "openpcdet": [
        *(Entry(OPENPCDET, name, it) for name, it in SHARED.items()),
        Entry(OPENPCDET, "FarthestPointSampling", ops.furthest_point_sample),
        Entry(OPENPCDET, "FurthestPointSampling", ops.furthest_point_sample),
    ],
    "openpoints": [
        Entry(
            "models.layers.subsample",
            "FurthestPointSampling",
            ops.furthest_point_sample,
            beside="pointnet2_cuda",
        ),
        *(
            Entry(f"models.layers.{file}", name, it, beside="pointnet2_cuda")
            for file in ("subsample", "group", "upsampling")
            for name, it in SHARED.items()
        ),
    ],
    "torch_points_kernels": [
        # On the CPU, these two choose their points at random.
        Entry(KERNELS, "furthest_point_sample", _kernels_sample),
        Entry(KERNELS, "ball_query", _kernels_ball_query, needs_order=True),
        Entry(KERNELS, "three_nn", _kernels_three_nn, runs_on_cpu=True),
        Entry(KERNELS, "ThreeInterpolate", ops.three_interpolate, runs_on_cpu=True),
        Entry(
            KERNELS,
            "grouping_operation",
            lambda features, idx: ops.group_points(features, idx),
            runs_on_cpu=True,
        ),
        Entry("torch_points_kernels.knn", "knn", _kernels_knn, runs_on_cpu=True),
    ],
}


def entries_of_copy(name: str, module: object) -> list[Entry]:
    """Two libraries that sample differently are copied under one name. Their extensions differ."""
    if name.rpartition(".")[2] != "pointnet2_utils":
        return []
    if hasattr(module, "_ext"):
        return LIBRARIES["pointnet2_ops"]
    extension = getattr(getattr(module, "pointnet2", None), "__name__", "")
    if extension.endswith("pointnet2_cuda") or f".{name}".endswith(".pointnet2.pointnet2_utils"):
        return LIBRARIES["openpcdet"]
    return []
