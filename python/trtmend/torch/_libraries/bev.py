"""Pooling into a view from above, in BEVDet, BEVFusion and Lift-Splat-Shoot."""

import inspect
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .. import ops
from .._redirect import Function, Handler, as_the_model
from .entry import Entry

SPLATTING_METHODS = ("voxel_pooling", "bev_pool")


def _by_ranks(
    depth: Tensor,
    feat: Tensor,
    ranks_depth: Tensor,
    ranks_feat: Tensor,
    ranks_bev: Tensor,
    bev_feat_shape: Sequence[Any],
    interval_starts: Tensor,
    interval_lengths: Tensor,
) -> Tensor:
    *grid, channels = map(int, bev_feat_shape)
    lists = ranks_depth, ranks_feat, ranks_bev, interval_starts, interval_lengths
    sums = ops.bev_pool(depth.flatten(), feat.flatten(0, -2), *lists, math.prod(grid))
    return sums.view(*grid, channels).permute(0, 4, 1, 2, 3).contiguous()


def _summed(rows: Tensor, places: Sequence[Tensor], grid: Sequence[int]) -> Tensor:
    """Rows in any order, each with its place on each axis -> (B, C, *rest of grid)."""
    count, cells = math.prod(grid), torch.zeros_like(places[0])
    for place, length in zip(places, grid, strict=True):
        is_inside = (place >= 0) & (place < length) & (cells >= 0)
        cells = torch.where(is_inside, cells * length + place, -1)
    cells, order = (it[0] for it in ops.sort(torch.where(cells < 0, count, cells).int()[None]))
    ones = torch.ones_like(cells, dtype=torch.float32)
    lengths = ops.scatter_reduce(ones.new_zeros(count), cells, ones).int()
    starts = (lengths.cumsum(0) - lengths).int()
    sums = ops.bev_pool(
        ones.new_ones(1), rows, torch.zeros_like(order), order, cells, starts, lengths, count
    )
    return sums.view(*grid, -1).permute(0, 4, 1, 2, 3).contiguous()


def _by_coordinates(feats: Tensor, coords: Tensor, B: Any, D: Any, H: Any, W: Any) -> Tensor:
    x, y, z, item = coords.long().unbind(1)
    return _summed(feats, [item, z, x, y], [int(it) for it in (B, D, H, W)])


@dataclass(frozen=True)
class Splat:
    """Lift-Splat-Shoot's `voxel_pooling`."""

    grid: list[int]
    is_y_first: bool

    def __call__(self, layer: Any, positions: Tensor, features: Tensor) -> Tensor:
        cells = ((positions - (layer.bx - layer.dx / 2)) / layer.dx).long().flatten(0, -2)
        batch, axes = int(features.shape[0]), [2, 1, 0] if self.is_y_first else [2, 0, 1]
        items = torch.arange(batch, device=cells.device)[:, None].expand(
            -1, cells.shape[0] // batch
        )
        places = [items.flatten(), *(cells[:, it] for it in axes)]
        sums = _summed(features.flatten(0, -2), places, [batch, *(self.grid[it] for it in axes)])
        return sums.transpose(1, 2).flatten(1, 2)

    @staticmethod
    def like(method: Function, layer: Any) -> "Splat | None":
        """The one that gives what the method does, on made-up points."""
        generator = torch.Generator().manual_seed(0)
        with suppress(Exception), torch.no_grad():
            cells = torch.rand(2, 2, 4, 5, 6, 3, generator=generator).to(layer.dx) * 1.4 - 0.2
            cells = cells * layer.nx
            # Just before the grid, rounding down differs from rounding towards 0.
            cells[:, :, 0] = -0.5
            positions = cells * layer.dx + layer.bx - layer.dx / 2
            features = torch.randint(9, cells.shape, generator=generator).to(layer.dx)
            theirs = method(layer, positions, features)
            for splat in (Splat([*map(int, layer.nx)], it) for it in (False, True)):
                if theirs.equal(splat(layer, positions, features)):
                    return splat
        return None


def splatting_methods(model: object) -> dict[Any, Handler]:
    """Many projects have their own copy, so it is known by what it computes."""
    layers = model.modules() if isinstance(model, torch.nn.Module) else ()
    methods = [(getattr(type(it), name, None), it) for it in layers for name in SPLATTING_METHODS]
    splats: dict[Any, Splat | None] = {
        (method, id(it)): Splat.like(method, it)
        for method, it in methods
        if inspect.isfunction(method)
    }

    def handle(method: Function, original: Function, layer: Any, *args: Any, **kwargs: Any) -> Any:
        if splat := splats.get((method, id(layer))):
            return splat(*inspect.signature(original).bind(layer, *args, **kwargs).args)
        return as_the_model(original, layer, *args, **kwargs)

    return {method: partial(handle, method) for (method, _), splat in splats.items() if splat}


LIBRARIES = {
    "bevdet": [Entry("bev_pool_v2.bev_pool", "bev_pool_v2", _by_ranks)],
    "bevfusion": [Entry("bev_pool.bev_pool", "bev_pool", _by_coordinates)],
}
