"""mmcv's RoIAlign and RoIAlignRotated, one sample at a time."""

import math

import numpy as np

from operators._bilinear import corners


def pooled(image, centre, size, angle, bins, ratio, reduce=np.mean):
    """For one region of a (C, H, W) image. Its centre and size are x and y, in pixels."""
    (height, width), output = image.shape[1:], np.zeros((len(image), *bins), np.float32)
    counts = [ratio or math.ceil(it / count) for it, count in zip(size[::-1], bins, strict=True)]
    for cell in np.ndindex(*bins):
        samples = np.zeros((*counts, len(image)))
        for sample in np.ndindex(*counts):
            down, right = ((np.add(sample, 0.5) / counts + cell) / bins - 0.5) * size[::-1]
            place = complex(*centre) + complex(right, down) * np.exp(-1j * angle)
            if -1 <= place.real <= width and -1 <= place.imag <= height:
                x, y = np.clip([place.real, place.imag], 0, [width - 1, height - 1])
                samples[sample] = sum(
                    image[:, *at] * share for *at, share in corners(x, y, width, height)
                )
        output[:, *cell] = reduce(samples, (0, 1))
    return output


def rotated(images, regions, bins, scale, ratio, aligned, clockwise, least=None):
    least = float(not aligned) if least is None else least
    rows = [
        pooled(
            images[int(it[0])],
            it[1:3] * scale - aligned / 2,
            (it[3:5] * scale).clip(least),
            -it[5] if clockwise else it[5],
            bins,
            ratio,
        )
        for it in regions
    ]
    return np.float32(rows).reshape(-1, images.shape[1], *bins)
