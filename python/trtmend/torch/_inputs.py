"""Inputs that differ from the example, but that a model which takes the example should take too."""

from collections.abc import Collection, Sequence

import torch
from torch import Tensor

NOISE = 0.25
"""As a share of the values' standard deviation."""


def perturbed(tensors: Sequence[Tensor], seed: int, moves_integers: bool = True) -> list[Tensor]:
    """Floats get noise within their range. Whole numbers may be indices, so they only move."""
    generator = torch.Generator().manual_seed(seed)

    def perturb(tensor: Tensor) -> Tensor:
        if _takes_noise(tensor):
            return _noisy(tensor, generator)
        # Along one axis, so that each column of coordinates keeps its range.
        axes = [axis for axis, length in enumerate(tensor.shape) if length > 1]
        return tensor.roll(1, axes[0]) if axes and moves_integers else tensor.clone()

    return [perturb(it.detach()) for it in tensors]


def doubled(tensors: Sequence[Tensor], axes: Sequence[Collection[int]]) -> list[Tensor]:
    """Twice as long on each tensor's `axes`, which keeps lengths divisible and indices valid."""
    factors = [
        [2 if axis in dynamic else 1 for axis in range(tensor.ndim)]
        for tensor, dynamic in zip(tensors, axes, strict=True)
    ]
    repeated = [tensor.repeat(it) for tensor, it in zip(tensors, factors, strict=True)]
    return perturbed(repeated, seed=1, moves_integers=False)


def _takes_noise(tensor: Tensor) -> bool:
    if not tensor.is_floating_point() or not tensor.isfinite().any():
        return False
    is_dummy = bool(tensor.min() == tensor.max())
    return is_dummy or not torch.equal(tensor, tensor.round())


def _noisy(tensor: Tensor, generator: torch.Generator) -> Tensor:
    values = tensor.cpu().double()
    finite = values[values.isfinite()]
    least, greatest = finite.min(), finite.max()
    if least == greatest:  # A dummy such as zeros or ones. Towards 0 keeps the sign.
        share = torch.rand(values.shape, generator=generator, dtype=torch.float64)
        moved = share if least == 0 else values * (1 - share / 2)
    else:
        noise = torch.randn(values.shape, generator=generator, dtype=torch.float64)
        moved = values + noise * NOISE * finite.std()
        # Clamping would make ties at the bounds.
        moved = torch.where((moved >= least) & (moved <= greatest), moved, values)
    return torch.where(values.isfinite(), moved, values).to(tensor)
