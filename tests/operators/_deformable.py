"""DCNv3 and Sparse4D's aggregation, one sample at a time."""

import numpy as np

from operators._bilinear import corners


def dcn(image, offsets, weights, kernel, stride, padding, dilation, groups, scale, skips_centre):
    """Pairs are for the height and the width."""
    centre = np.multiply(dilation, np.subtract(kernel, 1)) // 2
    taps = [(y, x) for x in range(kernel[1]) for y in range(kernel[0])]
    taps = [it for it in taps if not skips_centre or it != (kernel[0] // 2, kernel[1] // 2)]
    planes = image.reshape(*image.shape[:3], groups, -1)
    weights = weights.reshape(*weights.shape[:3], groups, len(taps))
    offsets = offsets.reshape(*weights.shape, 2)[..., ::-1]
    output = np.zeros((*weights.shape[:4], planes.shape[4]), np.float32)
    for sample in np.ndindex(weights.shape):
        item, *pixel, group, tap = sample
        moved = (np.multiply(taps[tap], dilation) - centre + offsets[sample]) * scale
        y, x = np.multiply(pixel, stride) - padding + centre + moved
        for row, column, share in corners(x, y, image.shape[2], image.shape[1]):
            output[sample[:4]] += planes[item, row, column, group] * share * weights[sample]
    return output.reshape(*output.shape[:3], -1)


def aggregate(features, shapes, starts, locations, weights):
    output = np.zeros((*weights.shape[:2], features.shape[2]), np.float32)
    for sample in np.ndindex(weights.shape[:5]):
        (x, y), (height, width) = locations[sample[:4]], shapes[sample[3:]]
        own = weights[sample].repeat(features.shape[2] // weights.shape[5]) * (
            0 < x < 1 and 0 < y < 1
        )
        for row, column, share in corners(x * width - 0.5, y * height - 0.5, width, height):
            output[sample[:2]] += (
                features[sample[0], starts[sample[3:]] + row * width + column] * share * own
            )
    return output


def cameras(rng):
    """The inputs of `aggregate`, for two cameras with two scales."""
    shapes, starts = np.int32([[[4, 5], [2, 3]]] * 2), np.int32([[0, 20], [26, 46]])
    locations = np.float32(rng.uniform(-0.2, 1.2, (2, 3, 4, 2, 2)))
    return [
        rng.random((2, 52, 8), "f4"),
        shapes,
        starts,
        locations,
        rng.random((2, 3, 4, 2, 2, 2), "f4"),
    ]
