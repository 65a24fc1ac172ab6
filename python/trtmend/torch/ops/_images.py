"""The operators of optical flow."""

import itertools
from collections.abc import Sequence
from typing import Any, Literal

import torch
from torch import Tensor
from torch.nn import functional

from .._node import Shape
from ._operator import operator

Sizes = int | Sequence[int]


@operator("GridSampler", lambda it: [(*it.input[:2], *it.grid[1:-1])], "input")
def grid_sampler(
    input: Tensor,
    grid: Tensor,
    *,
    interpolation_mode: Literal["bilinear", "nearest", "bicubic"] = "bilinear",
    padding_mode: Literal["zeros", "border", "reflection"] = "zeros",
    align_corners: bool = False,
) -> Tensor:
    """`torch.nn.functional.grid_sample`, for images and volumes."""
    samples = functional.grid_sample(
        input.float(), grid.float(), interpolation_mode, padding_mode, align_corners
    )
    return samples.to(input.dtype)


def _correlation_shape(it: Any) -> list[Shape]:
    patch = _repeated(it.patch_size)
    displacements = [patch[0] * patch[1]] if it.flatten_patch else patch
    lengths = _lengths(it.first[2:], it.kernel_size, it.stride, it.padding, it.dilation)
    return [(it.first[0], *displacements, *lengths)]


@operator("Correlation", _correlation_shape, "first")
def correlation(
    first: Tensor,
    second: Tensor,
    *,
    kernel_size: Sizes = 1,
    patch_size: Sizes = 1,
    stride: Sizes = 1,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    dilation_patch: Sizes = 1,
    normalize: bool = False,
    flatten_patch: bool = False,
) -> Tensor:
    """first and second (B, C, H, W) -> the sums of products (B, PH, PW, oH, oW)."""
    kernel, patch, strides, spacing, step = map(
        _repeated, (kernel_size, patch_size, stride, dilation, dilation_patch)
    )
    top, left, bottom, right = _repeated(padding, 4)
    lengths = _lengths(first.shape[2:], kernel_size, stride, padding, dilation)

    def framed(image: Tensor, down: int = 0, across: int = 0) -> Tensor:
        sides = [left - across, right + across, top - down, bottom + down]
        # Cropping comes last, as it may go beyond the image. The 1 avoids empty tensors.
        grown = functional.pad(image.float(), [max(it, 0) + 1 for it in sides])
        before, after, above, below = (1 - min(it, 0) for it in sides)
        return grown[..., above:-below, before:-after]

    def offsets(axis: int) -> list[int]:
        centre = (patch[axis] - 1) * step[axis] // 2
        return [it * step[axis] - centre for it in range(patch[axis])]

    def taps(axis: int) -> list[slice]:
        starts = range(0, kernel[axis] * spacing[axis], spacing[axis])
        return [slice(it, it + lengths[axis] * strides[axis], strides[axis]) for it in starts]

    planes, staying = [], framed(first)
    for down, across in itertools.product(offsets(0), offsets(1)):
        products = (staying * framed(second, down, across)).sum(1)
        windows = [products[:, rows, columns] for rows in taps(0) for columns in taps(1)]
        planes.append(torch.stack(windows).sum(0))
    output = torch.stack(planes, 1)
    if normalize:
        output = output / max(1, first.shape[1] * kernel[0] * kernel[1])
    return (output if flatten_patch else output.unflatten(1, patch)).to(first.dtype)


def _lengths(
    image: Shape, kernel_size: Sizes, stride: Sizes, padding: Sizes, dilation: Sizes
) -> list[Any]:
    kernel, strides, spacing = map(_repeated, (kernel_size, stride, dilation))
    sides = _repeated(padding, 4)
    return [
        (image[it] + sides[it] + sides[it + 2] - (kernel[it] - 1) * spacing[it] - 1) // strides[it]
        + 1
        for it in (0, 1)
    ]


def _repeated(sizes: Sizes, count: int = 2) -> list[int]:
    given = [sizes] if isinstance(sizes, int) else list(sizes)
    if not given or count % len(given):
        raise ValueError(f"{sizes} does not repeat to {count} sizes")
    return given * (count // len(given))
