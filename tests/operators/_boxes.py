"""Rotated boxes, and their overlap by clipping one polygon with the other, in float64."""

import numpy as np

ODD_NUMBERS = [np.nan, np.inf, -np.inf, 0, -1, 2e4]


def is_sound(box):
    return np.isfinite(box).all() and min(box[2:4]) > 0 and abs(box[4]) < 1e4


def corners(box):
    x, y, width, height, angle = map(float, box)
    signs = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
    return complex(x, y) + (signs.real * width + 1j * signs.imag * height) / 2 * np.exp(1j * angle)


def cross(first, second):
    return (first.conjugate() * second).imag


def edges(polygon):
    return zip(polygon, [*polygon[1:], *polygon[:1]], strict=True)


def overlap(box, other):
    if not is_sound(box) or not is_sound(other):
        return 0.0
    polygon = corners(box).tolist()
    for start, end in edges(corners(other).tolist()):
        clipped = []
        for point, following in edges(polygon):
            side, next_side = (cross(end - start, it - start) for it in (point, following))
            clipped += [point] * (side >= 0)
            if side * next_side < 0:
                clipped.append(point + (following - point) * side / (side - next_side))
        polygon = clipped
    return sum(cross(a - polygon[0], b - polygon[0]) for a, b in edges(polygon)) / 2


def iou(box, other):
    shared = overlap(box, other)
    return shared and shared / (float(box[2]) * box[3] + float(other[2]) * other[3] - shared)


def boxes(rng, *shape, reach=4.0):
    """Of the sizes of people and cars, at any heading."""
    return rng.uniform([-reach, -reach, 0.5, 0.5, -7], [reach, reach, 4.5, 2, 7], (*shape, 5))


def spoiled(rng, values):
    return np.where(rng.random(values.shape) < 0.06, rng.choice(ODD_NUMBERS, values.shape), values)
