"""The point operators in NumPy, one cloud and one query at a time, as their libraries have them."""

import numpy as np


def squared_distances(cloud, centre):
    with np.errstate(invalid="ignore", over="ignore"):
        x, y, z = np.square(cloud.astype(np.float32) - centre.astype(np.float32)).T
        return (x + y) + z


def furthest_point_sample(points, samples, skip_near_origin=0):
    picks = np.zeros((len(points), samples), np.int32)
    for cloud, row in zip(points, picks, strict=True):
        is_near_origin = squared_distances(cloud, np.zeros(3)).astype(np.float64) <= 1e-3
        [eligible] = np.nonzero(~(is_near_origin & bool(skip_near_origin)))
        gaps = np.full(len(eligible), 1e10, np.float32)
        for number in range(1, samples if len(eligible) else 0):
            gaps = np.fmin(gaps, squared_distances(cloud[eligible], cloud[row[number - 1]]))
            row[number] = eligible[gaps.argmax()]
    return [picks]


def ball_query(points, queries, samples, radius, min_radius=0.0, padding=0, inclusive=0, squared=0):
    radii = np.float32([min_radius, radius])
    with np.errstate(over="ignore"):
        inner, outer = radii if squared else radii * radii
    indices = np.full((*queries.shape[:2], samples), -padding, np.int32)
    for at in np.ndindex(queries.shape[:2]):
        distances = squared_distances(points[at[0]], queries[at])
        is_inside = distances <= outer if inclusive else distances < outer
        hits = np.flatnonzero(is_inside & ((distances >= inner) | (distances == 0)))[:samples]
        if len(hits) and not padding:
            indices[at] = hits[0]
        indices[at][: len(hits)] = hits
    return [indices]


def knn(points, queries, k, squared=0):
    distances = np.full((*queries.shape[:2], k), np.inf, np.float32)
    indices = np.zeros(distances.shape, np.int32)
    for at in np.ndindex(queries.shape[:2]):
        to_each = squared_distances(points[at[0]], queries[at])
        nearest = np.argsort(to_each, kind="stable")[: min(k, np.isfinite(to_each).sum())]
        distances[at][: len(nearest)], indices[at][: len(nearest)] = to_each[nearest], nearest
    with np.errstate(over="ignore"):
        return [(distances if squared else np.sqrt(distances)).astype(queries.dtype), indices]


def three_nn(queries, points, squared=0):
    return knn(points, queries, 3, squared)


def group_points(features, indices):
    output = np.zeros((*features.shape[:2], *indices.shape[1:]), features.dtype)
    for cloud, chosen, taken in zip(features, indices, output, strict=True):
        is_valid = (chosen >= 0) & (chosen < cloud.shape[1])
        taken[:, is_valid] = cloud[:, chosen[is_valid]]
    return [output]


@np.errstate(all="ignore")
def three_interpolate(features, indices, weights):
    batches, channels, points = features.shape
    # One extra point, of zeros, answers for every index that is out of range.
    padded = np.concatenate([features, np.zeros((batches, channels, 1))], axis=2)
    safe = np.where((indices >= 0) & (indices < points), indices, points)
    output = np.empty((batches, channels, indices.shape[1]))
    for batch in range(batches):
        output[batch] = (padded[batch][:, safe[batch]] * weights[batch]).sum(axis=-1)
    return output.astype(features.dtype)
