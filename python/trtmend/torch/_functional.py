"""Functions of torch.nn.functional that the TorchScript exporter cannot always translate."""

import functools
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from . import ops
from ._redirect import Function, Handler
from ._tracer import tracer, value_of


def _grid_sample(
    original: Function,
    input: Tensor,
    grid: Tensor,
    mode: Any = "bilinear",
    padding_mode: Any = "zeros",
    align_corners: bool | None = None,
) -> Any:
    """The exporter has no grid_sample before opset 16, nor for volumes before 20."""
    if input.dtype not in (torch.float32, torch.float16):
        return original(input, grid, mode, padding_mode, align_corners)
    return ops.grid_sampler(
        input,
        grid,
        interpolation_mode=mode,
        padding_mode=padding_mode,
        align_corners=bool(align_corners),
    )


def _pool(reduce: Function, rank: int, original: Function, /, *args: Any, **kwargs: Any) -> Any:
    """PointNet++ pools with `kernel_size=[1, x.size(3)]`, which fails once any axis is dynamic."""
    given = dict(zip(["input", "kernel_size", "others"], args, strict=False)) | kwargs
    if given.keys() == {"input", "kernel_size"}:
        input, kernel = given["input"], given["kernel_size"]
        sizes = dict(enumerate(kernel if isinstance(kernel, list | tuple) else [kernel], -rank))
        axes = [axis for axis, it in sizes.items() if not isinstance(it, int) or it != 1]
        if len(sizes) == rank and axes and all(_is_length(sizes[it], input, it) for it in axes):
            return reduce(input, axes, keepdim=True)
    return original(*args, **kwargs)


def _is_length(size: object, tensor: Tensor, axis: int) -> bool:
    """Whether the tracer has `size` as `tensor.size(axis)`, and so for every input."""
    if not (isinstance(size, Tensor) and tracer()):
        return False
    if value_of(size).node().kind() != "prim::NumToTensor":
        return False
    source = value_of(size).node().input().node()
    if source.kind() != "aten::size":
        return False
    measured, along = source.inputs()
    is_same = measured.unique() == value_of(tensor).unique()
    return is_same and along.toIValue() in (axis, axis + tensor.ndim)


HANDLERS: dict[Any, Handler] = {
    functional.grid_sample: _grid_sample,
    functional.max_pool1d: functools.partial(_pool, torch.amax, 1),
    functional.max_pool2d: functools.partial(_pool, torch.amax, 2),
    functional.avg_pool2d: functools.partial(_pool, torch.mean, 2),
}
