"""Grid sampling in NumPy, written from the contract and held to PyTorch's recorded answers.

Positions are float32, because the contract says so and the choice of pixel depends on it. Sums are
float64, so that they are a better answer than the one under test.
"""

import itertools
import math

import numpy as np

from operators._case import Case
from operators._sizes import floats
from operators._workload import Workload, normal

OP = "GridSampler"

BILINEAR, NEAREST, BICUBIC = range(3)
ZEROS, BORDER, REFLECTION = range(3)

Taps = list[tuple[np.ndarray, np.ndarray]]
"""The (coordinate, weight) of each pixel that contributes along one axis."""


@np.errstate(all="ignore")
def grid_sample(
    input: np.ndarray,
    grid: np.ndarray,
    interpolation_mode: int,
    padding_mode: int,
    align_corners: int,
) -> np.ndarray:
    batches, channels, *sizes = input.shape
    output = np.zeros((batches, *grid.shape[1:-1], channels))
    if math.prod(sizes) > 0:
        # The grid holds x first, but x is the input's last axis.
        positions = [
            _unnormalize(grid[..., -1 - axis].astype(np.float32), size, align_corners)
            for axis, size in enumerate(sizes)
        ]
        taps = [
            _taps(position, size, interpolation_mode, padding_mode, align_corners)
            for position, size in zip(positions, sizes, strict=True)
        ]
        for corner in itertools.product(*taps):
            output += _weighted_pixels(input, corner)
        if interpolation_mode == BICUBIC:
            output[~np.isfinite(positions).all(axis=0)] = np.nan
    return np.moveaxis(output, -1, 1).astype(input.dtype, order="C")


def _unnormalize(g: np.ndarray, size: int, align_corners: int) -> np.ndarray:
    low, span = _extent(size, align_corners)
    return np.asarray((g + 1) * (span / 2) + low, np.float32)


def _extent(size: int, align_corners: int) -> tuple[float, int]:
    """The position of g = -1, and its distance from that of g = 1."""
    return (0.0, size - 1) if align_corners else (-0.5, size)


def _pad(position: np.ndarray, size: int, padding_mode: int, align_corners: int) -> np.ndarray:
    if padding_mode == ZEROS:
        return position
    if padding_mode == REFLECTION:
        low, span = _extent(size, align_corners)
        phase = np.fmod(np.abs(position - low), 2 * span)
        position = np.minimum(phase, 2 * span - phase) + low
    return np.clip(np.where(np.isnan(position), 0, position), 0, size - 1)


def _taps(
    position: np.ndarray, size: int, interpolation_mode: int, padding_mode: int, align_corners: int
) -> Taps:
    if interpolation_mode == BICUBIC:
        floor = np.floor(position)
        fraction = position.astype(np.float64) - floor
        return [
            (_pad(floor + step, size, padding_mode, align_corners), _cubic(abs(fraction - step)))
            for step in (-1, 0, 1, 2)
        ]
    position = _pad(position, size, padding_mode, align_corners).astype(np.float64)
    if interpolation_mode == NEAREST:
        return [(np.rint(position), np.ones_like(position))]
    floor = np.floor(position)
    return [(floor, floor + 1 - position), (floor + 1, position - floor)]


def _cubic(distance: np.ndarray, a: float = -0.75) -> np.ndarray:
    """Keys' convolution kernel."""
    near = (a + 2) * distance**3 - (a + 3) * distance**2 + 1
    far = a * (distance**3 - 5 * distance**2 + 8 * distance - 4)
    return np.asarray(np.where(distance <= 1, near, far))


def _weighted_pixels(
    input: np.ndarray, corner: tuple[tuple[np.ndarray, np.ndarray], ...]
) -> np.ndarray:
    """One tap's term for every position, with the channels last."""
    coordinates, weights = zip(*corner, strict=True)
    inside = np.all(
        [(at >= 0) & (at < size) for at, size in zip(coordinates, input.shape[2:], strict=True)],
        axis=0,
    )
    batch = np.indices(inside.shape)[0]
    pixel = [np.where(inside, at, 0).astype(np.int64) for at in coordinates]
    values = np.moveaxis(input, 1, -1)[(batch, *pixel)]
    return np.where(inside[..., None], values * np.prod(weights, axis=0)[..., None], 0)


def reference(*inputs, **modes):
    return [grid_sample(*inputs, **modes)]


# tests/plugins/test_grid_sampler.py has every mode, type and size.
CASES = [
    Case(
        OP,
        "example",
        {"interpolation_mode": 0, "padding_mode": 2, "align_corners": 1},
        lambda rng: [
            rng.standard_normal(shape, np.float32) for shape in [(2, 3, 4, 5, 6), (2, 3, 2, 7, 3)]
        ],
        reference,
        tolerance=2e-6,
        is_example=True,
    ),
]


def too_large(length):
    half = length // 2 + 1
    yield {}, [floats(1, 1, 1, 2, half), floats(1, 1, 1, 1, 3)]
    yield {}, [floats(2, 1, 1, 1, 1), floats(2, 1, 1, half, 3)]


def workload(*sizes):
    """Each pixel moves by up to one pixel, as with optical flow."""

    def make(rng):
        centres = np.stack(list(np.indices(sizes))[::-1], axis=-1)[None] + 0.5
        grid = (centres + rng.uniform(-1, 1, centres.shape)) * 2 / sizes[::-1] - 1
        return [normal(rng, 1, 64, *sizes), grid.astype(np.float32)]

    attributes = {"interpolation_mode": 0, "padding_mode": 0, "align_corners": 0}
    # A position near 256 is rounded to 3e-5, and neighbouring pixels differ by up to about 7.
    return Workload(OP, "x".join(map(str, (64, *sizes))), attributes, make, 2e-4)


TIMED = [workload(128, 256), workload(32, 64, 64)]
COUNTED = [workload(128, 256), workload(32, 32, 32)]
