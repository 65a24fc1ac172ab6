"""Arithmetic, matrices, angles and sampling grids."""

import functools
import math
from typing import Any

import torch
from torch import Tensor

from .. import _watch
from .._free_lengths import is_length
from .._node import Node, is_tracing
from .._redirect import Function
from .._tracer import unseen, untraced

MOST_ROWS_BY_DIFFERENCES = 25


def _inverse(A: Tensor) -> Tensor:
    """ONNX has none. `fix` writes ONNX Runtime's out in standard operators."""
    node = Node("com.microsoft::Inverse", [A], {}, lambda shapes: [shapes[0] or []])
    if not is_tracing():
        return node.capture([A.dtype])[0]
    with untraced():
        value = _watch.declared(lambda: torch.linalg.inv_ex(A).inverse, A)
    return node.trace([value])[0]


def _solve(A: Tensor, B: Tensor, *, left: bool = True) -> Tensor:
    is_vectors = B.ndim == 1 or (B.ndim == A.ndim - 1 and B.shape == A.shape[:-1])
    if is_vectors:
        return (_inverse(A) @ B[..., None]).squeeze(-1)
    return _inverse(A) @ B if left else B @ _inverse(A)


def _atan2(input: Tensor, other: Tensor) -> Tensor:
    """The exporters' own is wrong on the axes."""
    dtype = torch.result_type(input, other)
    y, x = (it.to(dtype if dtype.is_floating_point else torch.float32) for it in (input, other))
    is_steep = y.abs() > x.abs()
    small, large = torch.where(is_steep, x, y).abs(), torch.where(is_steep, y, x).abs()
    ratio = torch.where(small == large, (large > 0).to(x.dtype), small / large)
    angle = torch.where(is_steep, math.pi / 2 - ratio.atan(), ratio.atan())
    angle = torch.where(_has_minus(x), math.pi - angle, angle)
    return torch.where(_has_minus(y), -angle, angle)


def _has_minus(values: Tensor) -> Tensor:
    """As -0.0 has."""
    return (values < 0) | (values.reciprocal() < 0)


def _floor_divide(input: Any, other: Any) -> Any:
    """The exporter rounds towards 0. That is right for lengths, whose arithmetic stays plain."""
    if all(is_length(it) or not isinstance(it, Tensor) for it in (input, other)):
        with unseen():
            if input >= 0 and other > 0:
                return NotImplemented
    return torch.div(torch.as_tensor(input), other, rounding_mode="floor")


def _hypot(input: Tensor, other: Tensor) -> Tensor:
    return (input * input + other * other).sqrt()


def _ignoring_nan(extreme: Function, input: Tensor, other: Tensor) -> Tensor:
    either = torch.where(other != other, input, extreme(input, other))
    return torch.where(input != input, other, either)


def _affine_grid(theta: Tensor, size: Any, align_corners: bool | None = None) -> Tensor:
    def centres(length: Any) -> Tensor:
        steps = torch.arange(length, device=theta.device).to(theta.dtype)
        last = steps[-1]
        return (2 * steps - last) / (last.clamp(min=1) if align_corners else last + 1)

    axes = [centres(it) for it in size[2:]]
    grid = theta[:, :, -1].reshape(-1, *[1] * len(axes), len(axes))
    for column, steps in enumerate(reversed(axes)):
        weights = theta[:, :, column].reshape(-1, *[1] * len(axes), len(axes))
        grid = grid + weights * steps.reshape(-1, *[1] * (column + 1))
    return grid


def _deform_conv2d(*operands: Any) -> Tensor:
    """torchvision's operator, with its five tensors and nine settings. `fix` knows the node."""
    tensors, settings = operands[:5], [int(it) for it in operands[5:]]
    with untraced():
        constants = [torch.tensor(it) for it in settings]

    def shapes(known: Any) -> Any:
        return [[known[0][0], known[1][0], *known[2][2:]]]

    node = Node("torchvision::deform_conv2d", [*tensors, *constants], {}, shapes)
    if not is_tracing():
        return node.capture([tensors[0].dtype])[0]
    with untraced():
        value = torch.ops.torchvision.deform_conv2d(*tensors, *settings[:-1], bool(settings[-1]))
    return node.trace([value])[0]


def _cdist(
    x1: Tensor,
    x2: Tensor,
    p: float = 2.0,
    compute_mode: str = "use_mm_for_euclid_dist_if_necessary",
) -> Any:
    """In the two forms that `fix` knows as distances, chosen as PyTorch does."""
    if p != 2:
        return NotImplemented
    with unseen():
        rows = [getattr(getattr(it.shape[-2], "node", 0), "hint", it.shape[-2]) for it in (x1, x2)]
    is_small = all(it is not None and it <= MOST_ROWS_BY_DIFFERENCES for it in rows)
    if compute_mode.startswith("donot") or (is_small and compute_mode.endswith("necessary")):
        differences = x1.unsqueeze(-2) - x2.unsqueeze(-3)
        return (differences * differences).sum(-1).sqrt()
    squares = (x1 * x1).sum(-1).unsqueeze(-1) + (x2 * x2).sum(-1).unsqueeze(-2)
    return (squares - 2 * (x1 @ x2.transpose(-1, -2))).relu().sqrt()


FOR_BOTH: dict[str, Function] = {
    "_is_all_true": lambda condition: condition.all(),  # In `torch._check_tensor_all`.
    "cdist": _cdist,
    "inverse": _inverse,
    "linalg_inv": _inverse,
    "linalg_solve": _solve,
    "affine_grid": _affine_grid,
    "deform_conv2d": _deform_conv2d,
    "hypot": _hypot,
    "fmax": functools.partial(_ignoring_nan, torch.maximum),
    "fmin": functools.partial(_ignoring_nan, torch.minimum),
    "atan2": _atan2,
    "arctan2": _atan2,
}
FOR_TRACER: dict[str, Function] = {
    "floor_divide": _floor_divide,
    "__floordiv__": _floor_divide,
    "__rfloordiv__": lambda other, input: _floor_divide(input, other),
}
