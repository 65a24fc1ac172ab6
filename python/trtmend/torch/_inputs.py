"""Inputs that differ from the example, but that a model which takes the example should take too."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

NOISE = 0.25
"""As a share of the values' standard deviation."""
END_OF_RANGE = 1 / 8
SHORT_AXIS = 4
TIES = "ties"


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


def resized(tensors: Sequence[Tensor], shapes: Sequence[Sequence[int]]) -> Iterator[list[Tensor]]:
    """Stretched, which keeps sorted values sorted. Then again, with indices and counts to match."""
    stretched = list(tensors)
    changed = {}
    for position, shape in enumerate(shapes):
        for axis, (old, new) in enumerate(zip(tensors[position].shape, shape, strict=True)):
            if old != new:
                picks = torch.arange(new) * old // max(1, new)
                stretched[position] = _picked(stretched[position], axis, picks)
                changed[old] = new
    yield (result := perturbed(stretched, seed=1, moves_integers=False))

    def in_range(tensor: Tensor) -> Tensor:
        if not _is_integer(tensor) or not tensor.numel():
            return tensor
        shrunk = (it for it, new in changed.items() if 0 < new < it)
        old = min((it for it in shrunk if it > tensor.max()), default=0)
        return tensor * changed[old] // old if old else tensor

    def adding_up(tensor: Tensor) -> Tensor:
        """The ends of stacked clouds, or their lengths."""
        if _is_integer(tensor) and tensor.ndim == 1 and len(tensor):
            if (old := int(tensor[-1])) and old in changed:
                return (tensor.long() * changed[old] // old).to(tensor)
            if (old := int(tensor.sum())) and old in changed:
                ends = tensor.cumsum(0) * changed[old] // old
                return ends.diff(prepend=ends.new_zeros(1)).to(tensor)
        return in_range(tensor)

    for others in ([*map(in_range, result)], [*map(adding_up, result)], [*map(_apart, result)]):
        if not all(map(torch.equal, others, result)):
            yield others


def _apart(tensor: Tensor) -> Tensor:
    """Rows of cells that were repeated become others, within the range of each column."""
    if tensor.ndim != 2 or not _is_index(tensor) or not tensor.isfinite().all():
        return tensor
    generator, rows = torch.Generator().manual_seed(4), tensor.cpu().unique(dim=0)
    least, spans = rows.amin(0), rows.amax(0) - rows.amin(0) + 1
    drawn = least + (torch.rand(4 * len(tensor), len(spans), generator=generator) * spans).floor()
    pool, counts = torch.cat([rows, rows, drawn.to(rows)]).unique(dim=0, return_counts=True)
    fresh = pool[counts == 1]
    rows = torch.cat([rows, fresh[torch.randperm(len(fresh), generator=generator)]])
    return rows[: len(tensor)].to(tensor) if len(rows) >= len(tensor) else tensor


def provoking(tensors: Sequence[Tensor], decides: bool) -> Iterator[tuple[str, list[Tensor]]]:
    """What an example tends to hide. Floats matter only if the model `decides` by them."""
    noisy = perturbed(tensors, seed=2, moves_integers=False)

    def changed(applies: Callable[[Tensor], bool], change: Callable[[Tensor], Tensor]) -> Any:
        return [change(it) if applies(it) else it for it in noisy]

    if any(_is_index(it) for it in noisy):
        yield "repeated indices", changed(_is_index, lambda it: _paired(it, [_longest(it)]))
    if any(map(_is_mask, noisy)):
        yield "masks with none true", changed(_is_mask, torch.zeros_like)
        yield "masks with one true", changed(_is_mask, _one_true)
        yield "masks with all true", changed(_is_mask, torch.ones_like)
    if decides and any(it.is_floating_point() for it in noisy):
        # A short axis beside a long one holds coordinates, or the rows of a camera's matrix.
        longest = max(length for it in noisy for length in (0, *it.shape))
        least = max(2, min(longest, SHORT_AXIS + 1))

        def tied(tensor: Tensor) -> Tensor:
            return _paired(tensor, [axis for axis, it in enumerate(tensor.shape) if it >= least])

        yield TIES, [*map(tied, noisy)]
        yield "low values", changed(_takes_noise, lambda it: _squeezed(it, torch.amin))
        yield "high values", changed(_takes_noise, lambda it: _squeezed(it, torch.amax))


def jiggled(tensors: Sequence[Tensor]) -> list[Tensor]:
    """Floats change in their last digit, and equal ones stay equal."""
    return [it * (1 - 2 * torch.finfo(it.dtype).eps) if _takes_noise(it) else it for it in tensors]


def _picked(tensor: Tensor, axis: int, picks: Tensor) -> Tensor:
    if not tensor.shape[axis]:
        return tensor.new_zeros(*tensor.shape[:axis], len(picks), *tensor.shape[axis + 1 :])
    return tensor.index_select(axis, picks.to(tensor.device))


def _longest(tensor: Tensor) -> int:
    return tensor.shape.index(max(tensor.shape))


def _paired(tensor: Tensor, axes: Sequence[int]) -> Tensor:
    """Every second row is the one before it again."""
    for axis in axes:
        tensor = _picked(tensor, axis, torch.arange(tensor.shape[axis]) // 2 * 2)
    return tensor


def _one_true(mask: Tensor) -> Tensor:
    flat = mask.new_zeros(mask.numel())
    flat[0] = 1
    return flat.view(mask.shape)


def _squeezed(tensor: Tensor, end: Callable[[Tensor], Tensor]) -> Tensor:
    """Into the part of its range at one end, so that a threshold lets none or all pass."""
    bound = end(tensor[tensor.isfinite()])
    return torch.where(_movable(tensor), bound + (tensor - bound) * END_OF_RANGE, tensor)


def _movable(tensor: Tensor) -> Tensor:
    """In a list of points, a first column of whole numbers says which cloud each is in."""
    is_movable = tensor.isfinite()
    if tensor.ndim == 2 and len(tensor) > tensor.shape[1] > 3:
        is_whole = (tensor == tensor.round()).all(0)
        is_movable[:, 0] &= ~is_whole[0] | is_whole.all()
    return is_movable


def _is_integer(tensor: Tensor) -> bool:
    return not (tensor.is_floating_point() or tensor.is_complex() or tensor.dtype == torch.bool)


def _is_index(tensor: Tensor) -> bool:
    return tensor.numel() > 1 and tensor.dtype != torch.bool and not _takes_noise(tensor)


def _is_mask(tensor: Tensor) -> bool:
    if tensor.dtype == torch.bool or not tensor.numel():
        return bool(tensor.numel())
    return tensor.numel() > 1 and bool(((tensor == 0) | (tensor == 1)).all() and tensor.any())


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
        moved = torch.where((moved >= least) & (moved <= greatest), moved, 2 * values - moved)
        moved = torch.where((moved >= least) & (moved <= greatest), moved, values)
    return torch.where(_movable(values), moved, values).to(tensor)
