"""Making and rearranging tensors, where an exporter fixes a length or loses track."""

from typing import Any

import torch
from torch import Tensor

from .._free_lengths import has_lengths, stacked
from .._redirect import Function
from .._tracer import unseen
from .._tree import leaves


def _unfold(input: Tensor, dimension: int, size: Any, step: Any) -> Tensor:
    axis = dimension % input.ndim
    starts = torch.arange(0, input.shape[axis] - size + 1, step, device=input.device)
    windows = starts[:, None] + torch.arange(size, device=input.device)
    taken = input.index_select(axis, windows.flatten())
    split = taken.reshape(*input.shape[:axis], -1, size, *input.shape[axis + 1 :])
    return split.permute([*(it for it in range(split.ndim) if it != axis + 1), axis + 1])


def _repeat_interleave(input: Tensor, repeats: Any, dim: int | None = None) -> Any:
    if isinstance(repeats, Tensor) and repeats.ndim:
        return NotImplemented
    input, axis = (input.flatten(), 0) if dim is None else (input, dim % input.ndim)
    before, length, after = input.shape[:axis], input.shape[axis], input.shape[axis + 1 :]
    repeated = input.unsqueeze(axis + 1).expand(*before, length, repeats, *after)
    return repeated.reshape(*before, length * repeats, *after)


def _squeeze(input: Tensor) -> Tensor:
    """TensorRT must know the rank. Each axis that goes is read, so it must be 1 for every input."""
    with unseen():
        axes = [axis for axis, length in enumerate(input.shape) if length == 1]
    for axis in reversed(axes):
        if input.shape[axis] == 1:
            input = input.select(axis, 0)
    return input


def _copy(self: Tensor, other: Any, non_blocking: bool = False) -> Any:
    """Into a view, the exporter takes it for an indexed assignment."""
    if self._base is not None or not isinstance(other, Tensor):
        return NotImplemented
    return other.to(self).expand_as(self).clone()


def _arange(*bounds: Any, **options: Any) -> Any:
    """The dynamo exporter gives Range a mix of types."""
    if {type(it) for it in bounds} != {int, float}:
        return NotImplemented
    return torch.arange(*map(float, bounds), **options)


def _roll(input: Tensor, shifts: Any, dims: Any = None) -> Any:
    """The exporters' own is wrong where an axis is shorter than the shift."""
    if dims is None:
        return NotImplemented
    shifts, dims = (it if isinstance(it, list | tuple) else [it] for it in (shifts, dims))
    for shift, dim in zip(shifts, dims, strict=True):
        length, before = input.shape[dim], [slice(None)] * (dim % input.ndim)
        cut = length - (shift % length if shift >= 0 else length - -shift % length)
        input = torch.cat([input[(*before, slice(cut, None))], input[(*before, slice(cut))]], dim)
    return input


def _linspace(start: Any, end: Any, steps: Any, *, dtype: Any = None, device: Any = None) -> Any:
    """The exporter's own gives NaN for one step."""
    if not isinstance(steps, Tensor) or (dtype and not dtype.is_floating_point):
        return NotImplemented
    count: Any = steps
    shares = torch.arange(count, device=device).float() / (count - 1).clamp(min=1)
    return (start + shares * (end - start)).to(dtype or torch.get_default_dtype())


def _one_hot(input: Tensor, num_classes: Any = -1) -> Any:
    if not isinstance(num_classes, int) or num_classes != -1:
        return NotImplemented
    count: Any = input.max() + 1
    return (input[..., None] == torch.arange(count, device=input.device)).long()


def _tensor(
    data: Any, dtype: torch.dtype | None = None, device: Any = None, requires_grad: bool = False
) -> Any:
    if not has_lengths(data):
        return NotImplemented
    numbers = [it for _, it in leaves(data)]
    is_float = any(
        it.is_floating_point() if isinstance(it, Tensor) else isinstance(it, float)
        for it in numbers
    )
    result = stacked(data, dtype or (torch.get_default_dtype() if is_float else torch.int64))
    return result if device is None else result.to(device)


def _new_tensor(self: Tensor, data: Any, dtype: Any = None, device: Any = None) -> Any:
    return _tensor(data, dtype or self.dtype, device or self.device)


FOR_BOTH: dict[str, Function] = {
    "unfold": _unfold,
    "roll": _roll,
    "arange": _arange,
    "data": lambda input: input.detach(),
}
FOR_TRACER: dict[str, Function] = {
    "mT": lambda input: input.transpose(-2, -1),
    "copy": _copy,
    "linspace": _linspace,
    "one_hot": _one_hot,
    "repeat_interleave": _repeat_interleave,
    "squeeze": _squeeze,
    "tensor": _tensor,
    "as_tensor": _tensor,
    "new_tensor": _new_tensor,
}
