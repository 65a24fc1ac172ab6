"""The overlap of rotated boxes, as `kernel.rs` explains it, but in float64."""

import torch
from torch import Tensor

LARGEST_ANGLE = 1e4


def sound(boxes: Tensor) -> Tensor:
    """A box that overlaps nothing becomes zeros."""
    is_sound = boxes.isfinite().all(-1) & (boxes[..., 2:4] > 0).all(-1)
    is_sound &= boxes[..., 4].abs() < LARGEST_ANGLE
    return torch.where(is_sound[..., None], boxes, 0).double()


def area(boxes: Tensor) -> Tensor:
    return boxes[..., 2] * boxes[..., 3]


def share(overlaps: Tensor, whole: Tensor) -> Tensor:
    return overlaps / torch.where(overlaps > 0, whole, 1)


def overlap(boxes: Tensor, others: Tensor) -> Tensor:
    """Of `sound` boxes that broadcast against each other."""
    x, y, width, height, angle = boxes[..., None].unbind(-2)
    other_x, other_y, other_width, other_height, other_angle = others[..., None].unbind(-2)
    signs = torch.tensor([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j], device=boxes.device)
    corners = torch.complex(width * signs.real, height * signs.imag) / 2 * (1j * angle).exp()
    corners = (corners + torch.complex(x - other_x, y - other_y)) * (-1j * other_angle).exp()
    edges, right, top = corners.roll(-1, -1) - corners, other_width / 2, other_height / 2

    start, end = (it.real.clamp(-right, right) for it in (corners, corners + edges))
    run = torch.where(edges.real == 0, 1, edges.real)
    first, last = (
        corners.imag + ((it - corners.real) / run).clamp(0, 1) * edges.imag for it in (start, end)
    )
    low, high = torch.minimum(first, last), torch.maximum(first, last)
    below, above = (high.minimum(-top) - low).relu(), (high - low.maximum(top)).relu()
    low, high = low.clamp(-top, top), high.clamp(-top, top)
    span = below + above + (high - low)
    total = top * (above - below) + (high - low) * (low + high) / 2
    strips = (end - start) * torch.where(span > 0, total / torch.where(span > 0, span, 1), low)
    result = strips.sum(-1).abs().minimum(area(boxes).minimum(area(others)))
    return torch.where(result > 1e-6 * strips.abs().sum(-1), result, 0)
