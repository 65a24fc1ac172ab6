import torch
from torch import Tensor

from ..common.bilinear.reference import corners

EPSILON = 1e-7


def reference(input: Tensor, flow: Tensor, metric: Tensor, mode: str, guard: str) -> Tensor:
    """input (B, C, H, W), flow (B, 2, H, W), metric (B, 1, H, W) -> (B, C, H, W)."""
    height, width = input.shape[2:]
    metric = metric.float()
    weights = {"linear": metric, "softmax": metric.exp()}.get(mode, torch.ones_like(metric))
    planes = torch.cat([input * weights, weights], 1)
    totals = torch.zeros_like(planes.flatten(2))
    x = flow[:, :1].float() + torch.arange(width, device=flow.device)
    y = flow[:, 1:].float() + torch.arange(height, device=flow.device)[:, None]
    for is_inside, pixel, weight in corners(x, y, width, height):
        shares = torch.where(is_inside, planes * weight, 0).flatten(2)
        totals.scatter_add_(2, pixel.flatten(2).expand_as(shares), shares)
    sums, total = totals[:, :-1], totals[:, -1:]
    guarded = {
        "add": total + EPSILON,
        "zero": total + (total == 0),
        "clip": total.clamp(min=EPSILON),
    }
    return (sums if mode == "sum" else sums / guarded[guard]).reshape(input.shape).to(input.dtype)
