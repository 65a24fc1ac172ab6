"""Modules with the names and signatures of the extension libraries, computing in NumPy.

Like the real ones, they hide from both exporters what they compute.
"""

import functools
from types import ModuleType

import numpy as np
import torch
from torch.utils import _pytree as pytree

from operators import (
    ball_query,
    correlation,
    furthest_point_sample,
    group_points,
    three_nn,
    voxelize,
)
from operators.three_interpolate import three_interpolate


def opaque(compute):
    @functools.wraps(compute)
    def function(*args, **kwargs):
        args, kwargs = pytree.tree_map_only(
            torch.Tensor, lambda it: it.detach().numpy(), (args, kwargs)
        )
        return pytree.tree_map(lambda it: torch.from_numpy(it.copy()), compute(*args, **kwargs))

    return function


def autograd(compute):
    class Function(torch.autograd.Function):
        @staticmethod
        def forward(ctx, *args):
            return opaque(compute)(*args)

    return Function


def module(**members):
    made = ModuleType("stand-in")
    vars(made).update(members)
    return made


def sample(xyz, npoint):
    return furthest_point_sample.reference(xyz, npoint)[0]


def sample_away_from_origin(xyz, npoint):
    return furthest_point_sample.reference(xyz, npoint, skip_near_origin=1)[0]


def group(features, idx):
    return group_points.reference(features, idx)[0]


def nearest_three(unknown, known):
    return tuple(three_nn.reference(unknown, known))


def pairwise(queries, points, norm=2):
    return (np.abs(queries[:, :, None] - points[:, None]) ** norm).sum(3)


def pointnet2(**sampling):
    return module(
        BallQuery=autograd(
            lambda radius, nsample, xyz, new_xyz: ball_query.reference(
                xyz, new_xyz, nsample, radius
            )[0]
        ),
        GatherOperation=autograd(group),
        GroupingOperation=autograd(group),
        ThreeNN=autograd(nearest_three),
        ThreeInterpolate=autograd(three_interpolate),
        **{name: autograd(it) for name, it in sampling.items()},
    )


def kernels_knn(pos_support, pos, k):
    distances = pairwise(pos, pos_support)
    return distances.argsort()[..., :k], np.sort(distances)[..., :k]


def kernels_three_nn(unknown, known):
    indices, distances = kernels_knn(known, unknown, 3)
    return np.sqrt(distances), indices


def kernels_ball_query(radius, nsample, x, y, mode="dense", batch_x=None, batch_y=None, sort=False):
    distances = pairwise(y, x)
    shape = (*y.shape[:2], nsample)
    indices, found = np.zeros(shape, np.int64), np.full(shape, -1, np.float32)
    for query in np.ndindex(y.shape[:2]):
        order = distances[query].argsort() if sort else range(x.shape[1])
        if hits := [it for it in order if distances[query][it] < radius**2][:nsample]:
            indices[query] = hits + hits[:1] * (nsample - len(hits))
            found[query][: len(hits)] = distances[query][hits]
    return indices, found


def mmcv_ball_query(min_radius, max_radius, sample_num, xyz, center_xyz, *batch_counts):
    return ball_query.reference(xyz, center_xyz, sample_num, max_radius, min_radius)[0]


def mmcv_knn(k, xyz, center_xyz=None, transposed=False):
    clouds = [xyz, xyz if center_xyz is None else center_xyz]
    clouds = [it.swapaxes(1, 2) if transposed else it for it in clouds]
    return kernels_knn(*clouds, k)[0].swapaxes(1, 2).astype(np.int32)


def mmcv_voxelize(points, voxel_size, coors_range, max_points=35, max_voxels=20000):
    if max_points == -1:
        cells = np.floor((points[:, :3] - coors_range[:3]) / voxel_size).astype(np.int32)
        is_inside = ((points[:, :3] >= coors_range[:3]) & (points[:, :3] < coors_range[3:])).all(1)
        return np.where(is_inside[:, None], cells[:, ::-1], -1)
    *each, [count] = voxelize.reference(
        points, np.ones(len(points)), voxel_size, coors_range, max_points, max_voxels
    )
    return tuple(it[:count] for it in each)


def sampler(first, second, *sizes):
    names = ["kernel_size", "patch_size", "stride", "padding", "dilation", "dilation_patch"]
    return correlation.reference(first, second, **dict(zip(names, sizes, strict=False)))[0]


def mmcv_correlation(first, second, kernel_size=1, max_displacement=1, stride=1, padding=1, *rest):
    return sampler(first, second, kernel_size, 2 * max_displacement + 1, stride, padding, *rest)


def resample(image, flow, kernel_size=1, bilinear=True):
    output = np.zeros_like(image)
    height, width = image.shape[2:]
    for item, row, column in np.ndindex(len(image), height, width):
        x, y = flow[item, :, row, column] + [column, row]
        if not bilinear:
            x, y = np.floor([x + 0.5, y + 0.5])
        for v, u in np.floor([y, x]).astype(int) + list(np.ndindex(2, 2)):
            pixel = image[item, :, np.clip(v, 0, height - 1), np.clip(u, 0, width - 1)]
            output[item, :, row, column] += (1 - abs(y - v)) * (1 - abs(x - u)) * pixel
    return output


def padded_search(p1, p2, lengths1, lengths2, count, choose, filler, norm=2):
    distances = pairwise(p1, p2, norm)
    shape = (*p1.shape[:2], count)
    found, indices = np.zeros(shape, np.float32), np.full(shape, filler)
    for item in range(len(p1)):
        for query in range(lengths1[item]):
            hits = choose(distances[item, query, : lengths2[item]])[:count]
            indices[item, query, : len(hits)] = hits
            found[item, query, : len(hits)] = distances[item, query, hits]
    return found, indices


def p3d_knn(p1, p2, lengths1, lengths2, K, version, norm=2, return_sorted=True):
    return padded_search(p1, p2, lengths1, lengths2, K, np.argsort, 0, norm)


def p3d_ball_query(p1, p2, lengths1, lengths2, K, radius, skip_points_outside_cube):
    return padded_search(
        p1, p2, lengths1, lengths2, K, lambda it: np.flatnonzero(it < radius**2), -1
    )


def masked_gather(points, idx):
    return np.moveaxis(group(points.swapaxes(1, 2), idx), 1, -1)


def knn_gather(x, idx, lengths=None):
    is_padding = np.arange(idx.shape[2]) >= lengths[:, None, None]
    return masked_gather(x, np.where(is_padding, -1, idx))


def p3d_sample(points, lengths=None, K=50, random_start_point=False):
    picks = np.full((len(points), np.max(K)), -1)
    for item, count in enumerate(np.broadcast_to(K, len(points))):
        cloud = points[item, : None if lengths is None else lengths[item]]
        count = min(count, len(cloud))
        picks[item, :count] = sample(cloud[None], count)
    return masked_gather(points, picks), picks


MODULES = {
    "pointnet2_ops.pointnet2_utils": pointnet2(FurthestPointSampling=sample_away_from_origin),
    "pcdet.ops.pointnet2.pointnet2_batch.pointnet2_utils": pointnet2(FarthestPointSampling=sample),
    "torch_points_kernels.torchpoints": module(
        furthest_point_sample=opaque(lambda *args: sample_away_from_origin(*args).astype(np.int64)),
        ball_query=opaque(kernels_ball_query),
        three_nn=opaque(kernels_three_nn),
        grouping_operation=opaque(group),
        ThreeInterpolate=autograd(three_interpolate),
    ),
    "torch_points_kernels.knn": module(knn=opaque(kernels_knn)),
    "mmcv.ops.furthest_point_sample": module(FurthestPointSampling=autograd(sample)),
    "mmcv.ops.ball_query": module(BallQuery=autograd(mmcv_ball_query)),
    "mmcv.ops.gather_points": module(GatherPoints=autograd(group)),
    "mmcv.ops.group_points": module(GroupingOperation=autograd(group)),
    "mmcv.ops.knn": module(KNN=autograd(mmcv_knn)),
    "mmcv.ops.three_nn": module(ThreeNN=autograd(nearest_three)),
    "mmcv.ops.three_interpolate": module(ThreeInterpolate=autograd(three_interpolate)),
    "mmcv.ops.voxelize": module(_Voxelization=autograd(mmcv_voxelize)),
    "mmcv.ops.correlation": module(CorrelationFunction=autograd(mmcv_correlation)),
    "pytorch3d.ops.knn": module(_knn_points=autograd(p3d_knn), knn_gather=opaque(knn_gather)),
    "pytorch3d.ops.ball_query": module(_ball_query=autograd(p3d_ball_query)),
    "pytorch3d.ops.sample_farthest_points": module(sample_farthest_points=opaque(p3d_sample)),
    "pytorch3d.ops.utils": module(masked_gather=opaque(masked_gather)),
    "spatial_correlation_sampler.spatial_correlation_sampler": module(
        SpatialCorrelationSamplerFunction=autograd(sampler)
    ),
    "networks.correlation_package.correlation": module(
        CorrelationFunction=autograd(lambda *args: correlation.flownet(*args[:7]))
    ),
    "networks.resample2d_package.resample2d": module(Resample2dFunction=autograd(resample)),
    "networks.channelnorm_package.channelnorm": module(
        ChannelNormFunction=autograd(lambda x, norm_deg=2: np.linalg.norm(x, axis=1, keepdims=True))
    ),
}
