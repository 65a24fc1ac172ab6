import itertools

import torch
from torch import Tensor
from torch.nn import functional


def reference(
    first: Tensor,
    second: Tensor,
    kernel_size: list[int],
    patch_size: list[int],
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    dilation_patch: list[int],
    normalize: bool,
    flatten_patch: bool,
) -> Tensor:
    """first and second (B, C, H, W) -> the sums of products (B, PH, PW, oH, oW)."""
    kernel, patch, strides, spacing, step = map(
        _repeated, (kernel_size, patch_size, stride, dilation, dilation_patch)
    )
    top, left, bottom, right = _repeated(padding, 4)
    framed_lengths = first.shape[2] + top + bottom, first.shape[3] + left + right
    lengths = [
        (framed_lengths[it] - (kernel[it] - 1) * spacing[it] - 1) // strides[it] + 1
        for it in (0, 1)
    ]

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


def _repeated(sizes: list[int], count: int = 2) -> list[int]:
    if not sizes or count % len(sizes):
        raise ValueError(f"{sizes} does not repeat to {count} sizes")
    return sizes * (count // len(sizes))
