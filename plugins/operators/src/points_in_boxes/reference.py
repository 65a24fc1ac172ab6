import torch
from torch import Tensor

from ..common.boxes.reference import LARGEST_ANGLE


def reference(points: Tensor, boxes: Tensor, margin: float) -> Tensor:
    """points (B, N, 3), boxes (B, M, 7) -> the first box (B, N) that holds each point, or -1."""
    found = points.new_full(points.shape[:2], -1, dtype=torch.int32)
    for number in reversed(range(boxes.shape[1])):
        found[is_inside(points, boxes[:, number, None], margin)] = number
    return found


def is_inside(points: Tensor, boxes: Tensor, margin: float) -> Tensor:
    """For points and boxes that broadcast against each other."""
    x, y, z = (points.float() - boxes[..., :3].float()).unbind(-1)
    dx, dy, dz, heading = boxes[..., 3:].float().unbind(-1)
    cos, sin = heading.cos(), heading.sin()
    is_along = (x * cos + y * sin).abs() < dx / 2 + margin
    is_across = (y * cos - x * sin).abs() < dy / 2 + margin
    return is_along & is_across & (z.abs() <= dz / 2) & (heading.abs() < LARGEST_ANGLE)
