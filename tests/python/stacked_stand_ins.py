"""As stand_ins.py, for the libraries that stack their clouds or graphs into one list of rows."""

import functools
import itertools

import numpy as np
import torch

from stand_ins import autograd, module, opaque, sample


def spans(ends):
    return list(itertools.pairwise([0, *ends]))


def ends_of(*batches):
    count = max(it.max() for it in batches) + 1
    return [np.bincount(it, minlength=count).cumsum() for it in batches]


def each_query(points, ends, queries, query_ends):
    """Gives the start of its cloud, and its squared distance to each point there."""
    for (start, end), (first, last) in zip(spans(ends), spans(query_ends), strict=True):
        for query in queries[first:last]:
            yield start, np.square(points[start:end] - query).sum(1)


def filled(values, count, filler, dtype):
    return np.array([*values, *[filler] * count][:count], dtype)


def sample_each(xyz, ends, counts):
    pairs = zip(spans(ends), counts, strict=True)
    return np.concatenate(
        [a + sample(xyz[None, a:b], int(count))[0] for (a, b), count in pairs]
    ).astype(np.int32)


def knn(k, clouds, missing, farthest):
    indices, distances = [], []
    for start, squares in each_query(*clouds):
        order = squares.argsort(kind="stable")
        indices.append(filled(start + order, k, start if missing is None else missing, np.int32))
        distances.append(filled(np.sqrt(squares[order]), k, farthest, np.float32))
    return np.array(indices), np.array(distances)


def balls(radius, count, clouds, is_global):
    """Padded with the first hit, or all -1."""
    rows = []
    for start, squares in each_query(*clouds):
        hits = np.flatnonzero(squares < np.float32(radius) ** 2) + start * is_global
        rows.append(filled(hits, count, hits[0] if len(hits) else -1, np.int32))
    return np.array(rows)


def pcdet_ball_query(radius, nsample, xyz, counts, new_xyz, new_counts):
    hits = balls(radius, nsample, (xyz, counts.cumsum(), new_xyz, new_counts.cumsum()), False)
    return hits.clip(0), hits[:, 0] < 0


def pcdet_group(features, counts, idx, idx_counts):
    starts = np.repeat(counts.cumsum() - counts, idx_counts)
    return features[idx + starts[:, None]].transpose(0, 2, 1)


def pcdet_three_nn(unknown, unknown_counts, known, counts):
    return knn(3, (known, counts.cumsum(), unknown, unknown_counts.cumsum()), None, np.inf)[::-1]


def voxel_query(max_range, radius, nsample, xyz, new_xyz, new_coords, point_indices):
    rows = []
    for query, (item, *cell) in zip(new_xyz, new_coords, strict=True):
        window = [
            slice(max(0, at - by), at + by + 1) for at, by in zip(cell, max_range, strict=True)
        ]
        near = [it for it in point_indices[(item, *window)].flat if it >= 0]
        hits = [it for it in near if np.square(xyz[it] - query).sum() <= radius**2]
        rows.append(filled(hits, nsample, hits[0] if hits else -1, np.int32))
    return np.array(rows).clip(0), np.array(rows)[:, 0] < 0


class PointPillarScatter(torch.nn.Module):
    nx, ny, nz = 5, 4, 1

    def forward(self, batch_dict):
        @opaque
        def grid(features, coords):
            items, _, y, x = coords.astype(int).T
            result = np.zeros((items.max() + 1, features.shape[1], self.ny, self.nx), np.float32)
            result[items, :, y, x] = features
            return result

        return {"spatial_features": grid(batch_dict["pillar_features"], batch_dict["voxel_coords"])}


def interpolate(missing, xyz, new_xyz, features, offset, new_offset, k=3):
    indices, distances = knn(k, (xyz, offset, new_xyz, new_offset), missing, 1e5)
    weights = 1 / (distances + np.float32(1e-8))
    return np.einsum("mkc,mk->mc", features[indices], weights / weights.sum(1, keepdims=True))


def aggregate(features, position, weight, idx):
    shared = weight[..., np.arange(features.shape[1]) % weight.shape[2]]
    return ((features[idx] + position) * shared).sum(1)


def partial_dense(radius, nsample, x, y, mode, batch_x, batch_y):
    ends, query_ends = ends_of(batch_x, batch_y)
    indices, distances = [], []
    for start, squares in each_query(x, ends, y, query_ends):
        hits = np.flatnonzero(squares <= np.float32(radius) ** 2)
        indices.append(filled(start + hits, nsample, -1, np.int64))
        distances.append(filled(squares[hits], nsample, -1, np.float32))
    return np.array(indices), np.array(distances)


def edges(x, y, batch_x, batch_y, choose):
    ends, query_ends = ([len(x)], [len(y)]) if batch_x is None else ends_of(batch_x, batch_y)
    found = enumerate(each_query(x, ends, y, query_ends))
    pairs = [(query, start + it) for query, (start, squares) in found for it in choose(squares)]
    return np.array(pairs, np.int64).reshape(-1, 2).T


def cluster_fps(src, batch=None, ratio=0.5, random_start=True):
    [ends] = [[len(src)]] if batch is None else ends_of(batch)
    counts = np.ceil(np.diff(ends, prepend=0).astype(np.float32) * np.float32(ratio))
    return sample_each(src, ends, counts).astype(np.int64)


def cluster_knn(x, y, k, batch_x=None, batch_y=None):
    return edges(x, y, batch_x, batch_y, lambda it: it.argsort(kind="stable")[:k])


def cluster_radius(x, y, r, batch_x=None, batch_y=None, max_num_neighbors=32):
    return edges(x, y, batch_x, batch_y, lambda it: np.flatnonzero(it < r * r)[:max_num_neighbors])


def grid_cluster(pos, size):
    cells = ((pos - pos.min(0)) / size).astype(np.int64)
    return np.ravel_multi_index(cells.T[::-1], cells.max(0)[::-1] + 1)


def scatter(reduce, src, index, dim=0, dim_size=None):
    """Over the first axis of a matrix."""
    shape = (index.max() + 1 if dim_size is None else dim_size, src.shape[1])
    values, places = np.full(shape, reduce == "mul", src.dtype), np.full(shape, len(src))
    for group, column in np.ndindex(shape):
        if len(rows := np.flatnonzero(index == group)):
            own = src[rows, column]
            values[group, column] = getattr(np, reduce.replace("mul", "prod"))(own)
            places[group, column] = rows[(own == values[group, column]).argmax()]
    return (values, places) if reduce in ("max", "min") else values


def segment_csr(reduce, src, indptr):
    index = np.searchsorted(indptr, np.arange(len(src)), "right") - 1
    return scatter(reduce, src, index, 0, len(indptr) - 1)


def reductions(name, compute, *ways):
    def function(way):
        return opaque(lambda *args, **kwargs: compute(way, *args, **kwargs))

    return {name.format(it): function(it) for it in ("sum", "mean", "max", "min", *ways)}


sample_by_ends = autograd(lambda xyz, ends, new: sample_each(xyz, ends, np.diff(new, prepend=0)))
subtraction = functools.partial(autograd, lambda first, second, idx: first[:, None] - second[idx])

MODULES = {
    "pcdet.ops.pointnet2.pointnet2_stack.pointnet2_utils": module(
        BallQuery=autograd(pcdet_ball_query),
        GroupingOperation=autograd(pcdet_group),
        StackFarthestPointSampling=autograd(
            lambda xyz, n, each: sample_each(xyz, n.cumsum(), each)
        ),
        ThreeNN=autograd(pcdet_three_nn),
        ThreeInterpolate=autograd(lambda rows, idx, weight: (rows[idx] * weight[..., None]).sum(1)),
    ),
    "pcdet.ops.pointnet2.pointnet2_stack.voxel_query_utils": module(
        VoxelQuery=autograd(voxel_query)
    ),
    "pcdet.models.backbones_2d.map_to_bev.pointpillar_scatter": module(
        PointPillarScatter=PointPillarScatter
    ),
    "openpoints.cpp.pointops.functions.pointops": module(
        FurthestSampling=sample_by_ends,
        KNNQuery=autograd(lambda k, x, y, ends, new: knn(k, (x, ends, y, new), None, 1e5)),
        BallQuery=autograd(
            lambda r, k, x, y, ends, new: balls(r, k, (x, ends, y, new), True).clip(0)
        ),
        Subtraction=subtraction(),
        Aggregation=autograd(aggregate),
        Interpolation=autograd(functools.partial(interpolate, None)),
    ),
    "pointops.query": module(
        KNNQuery=autograd(lambda k, *clouds: knn(k, clouds, -1, 1e5)), BallQuery=autograd(balls)
    ),
    "pointops.interpolation": module(Interpolation=autograd(functools.partial(interpolate, -1))),
    "kpconv.torch_points_kernels.torchpoints": module(ball_query=opaque(partial_dense)),
    "torch_cluster.fps": module(fps=opaque(cluster_fps)),
    "torch_cluster.knn": module(knn=opaque(cluster_knn)),
    "torch_cluster.radius": module(radius=opaque(cluster_radius)),
    "torch_cluster.grid": module(grid_cluster=opaque(grid_cluster)),
    "torch_scatter.scatter": module(**reductions("scatter_{}", scatter, "mul")),
    "torch_scatter.segment_csr": module(**reductions("segment_{}_csr", segment_csr)),
}
