"""spconv 2's layers. One that makes new sites has a fixed number of rows, with -1 in the spare."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from unittest import mock

import torch
from torch import Tensor

from ..._report import Error
from .. import ops
from .._capacities import next_capacity, note_count
from .._redirect import as_the_model
from .._tracer import unseen
from .entry import Entry, UnsupportedError

Triple = tuple[int, ...]


@dataclass(frozen=True)
class Window:
    kernel: Triple
    stride: Triple
    padding: Triple
    dilation: Triple
    transposed: bool

    @staticmethod
    def of(layer: Any) -> "Window":
        kernel, dilation = _in_volume(layer.kernel_size, 1), _in_volume(layer.dilation, 1)
        if layer.subm:
            padding = tuple(it // 2 * gap for it, gap in zip(kernel, dilation, strict=True))
            return Window(kernel, (1, 1, 1), padding, dilation, False)
        stride, padding = _in_volume(layer.stride, 1), _in_volume(layer.padding, 0)
        return Window(kernel, stride, padding, dilation, getattr(layer, "transposed", False))

    def output(self, axis: int, length: int, extra: int) -> int:
        kernel, stride, padding = self.kernel[axis], self.stride[axis], self.padding[axis]
        if self.transposed:  # spconv leaves the dilation out here.
            return (length - 1) * stride - 2 * padding + kernel + extra
        return (length + 2 * padding - (kernel - 1) * self.dilation[axis] - 1) // stride + 1

    def spread(self, axis: int, run: int) -> int:
        """The most outputs in a row that a run of so many inputs reaches."""
        extent, stride = (self.kernel[axis] - 1) * self.dilation[axis], self.stride[axis]
        return (
            (run - 1) * stride + extent + 1 if self.transposed else (run - 1 + extent) // stride + 1
        )


@dataclass(frozen=True, eq=False)
class Sites:
    indices: Tensor
    """As the model sees them."""
    rows: Tensor
    """With four columns."""
    grid: Triple
    voxels: Any
    """How many the network started from."""
    spread: Triple
    """How far each of those may have spread along each axis."""


def _in_volume(numbers: Sequence[int], neutral: int) -> Triple:
    if len(numbers) > 3:
        raise UnsupportedError("more than three axes")
    return (*[neutral] * (3 - len(numbers)), *map(int, numbers))


def _sites_of(tensor: Any) -> Sites:
    """What is known of them is kept in `indice_dict`, which spconv hands on from layer to layer."""
    indices, grid = tensor.indices, (int(tensor.batch_size), *_in_volume(tensor.spatial_shape, 1))
    if (key := (id(indices), grid)) not in tensor.indice_dict:
        zeros = [indices[:, :1] * 0] * (3 - len(tensor.spatial_shape))
        rows = torch.cat([indices[:, :1], *zeros, indices[:, 1:]], 1) if zeros else indices
        tensor.indice_dict[key] = Sites(indices, rows, grid, indices.shape[0], (1, 1, 1))
    sites: Sites = tensor.indice_dict[key]
    return sites


def _reached(sites: Sites, window: Window, extras: Triple, axes: int) -> Sites:
    grid = (sites.grid[0], *map(window.output, range(3), sites.grid[1:], extras))
    spread = tuple(map(window.spread, range(3), sites.spread))
    capacity: Any = next_capacity()
    if capacity is None:
        most = sites.voxels * math.prod(spread)
        capacity = (
            most.clamp(max=math.prod(grid))
            if isinstance(most, Tensor)
            else torch.sym_min(most, math.prod(grid))
        )
    room = sites.rows.new_zeros(capacity)
    rows, count = ops.sparse_sites(
        sites.rows, room, grid=sites.grid, output_grid=grid, **vars(window)
    )
    note_count(count)
    indices = rows if axes == 3 else torch.cat([rows[:, :1], rows[:, 4 - axes :]], 1)
    return Sites(indices, rows, grid, sites.voxels, spread)


def _through(layer: Any, input: Any) -> tuple[Any, Tensor]:
    """The layer's output, as yet with the input's features, and its table."""
    output, axes = input.shadow_copy(), len(input.spatial_shape)
    known = output.indice_dict = dict(input.indice_dict)
    sites = _sites_of(output)
    if getattr(layer, "inverse", False):
        window, reached = known[layer.indice_key]
        window = replace(window, transposed=not window.transposed)
    elif (window := Window.of(layer)) and layer.subm:
        reached = sites
    else:
        reached = _reached(sites, window, _in_volume(getattr(layer, "output_padding", ()), 0), axes)
        known[id(reached.indices), reached.grid] = reached
        known[layer.indice_key] = window, sites
    if (key := (sites, reached, window)) not in known:
        known[key] = ops.sparse_table(sites.rows, reached.rows, grid=sites.grid, **vars(window))
    output.indices, output.spatial_shape = reached.indices, list(reached.grid[4 - axes :])
    return output, known[key]


def _convolve(self: Any, input: Any, add_input: Any = None) -> Any:
    if "None" not in str(self.act_type) or input.is_quantized:
        raise UnsupportedError("int8, or an activation of its own")
    inputs, outputs = self.in_channels, self.out_channels
    if self.conv1x1:  # spconv reads such a weight's memory in the other order.
        features = input.features @ self.weight.reshape(inputs, outputs)
        output = input.replace_feature(features if self.bias is None else features + self.bias)
    else:
        output, table = _through(self, input)
        weight, zeros = self.weight.reshape(outputs, -1, inputs), self.weight.new_zeros(1, outputs)
        bias = zeros[0] if self.bias is None else self.bias
        output = output.replace_feature(ops.sparse_conv(input.features, table, weight, bias, zeros))
    return (
        output
        if add_input is None
        else output.replace_feature(output.features + add_input.features)
    )


def _pool(self: Any, input: Any) -> Any:
    """spconv's maximum starts from 0."""
    output, table = _through(self, input)
    rows = torch.cat([input.features.new_zeros(1, input.features.shape[1]), input.features.relu()])
    return output.replace_feature(rows[table.long() + 1].amax(0))


def _in_turn(self: Any, input: Any) -> Any:
    """spconv's own skips an ordinary layer if there are no sites, which an export would fix."""
    for layer in self._modules.values():
        is_sparse = any(it.__name__ == "SparseModule" for it in type(layer).__mro__)
        if is_sparse or not hasattr(input, "replace_feature"):
            input = as_the_model(layer, input)
        else:
            input = input.replace_feature(as_the_model(layer, input.features))
    return input


def _dense(self: Any, channels_first: bool = True) -> Tensor:
    shape = [int(self.batch_size), *self.spatial_shape]
    grid = ops.create_voxel_grid(
        self.features,
        self.indices,
        grid_shape=shape,
        wrap_negative=False,
        channels_first=channels_first,
    )
    if not channels_first:
        return grid
    return grid.reshape(1, -1, *shape[1:]) if shape[0] == 1 else grid.transpose(0, 1).contiguous()


def _checked(ours: Any, original: Any, input: Any, *args: Any, **kwargs: Any) -> Any:
    """spconv itself, on sites for which it has a result, and that the file has room for."""
    layer = original.__self__
    if not len(input.indices):  # Its CPU code fails without sites.
        return ours(layer, input, *args, **kwargs)
    with unseen():
        indices, grid = input.indices, [input.batch_size, *input.spatial_shape]
        is_inside = bool(((indices >= 0) & (indices < indices.new_tensor(grid))).all())
        if not is_inside or len(indices.unique(dim=0)) < len(indices):
            raise Error("The sites of a sparse tensor must be distinct, and within its grid.")
    # Its CPU code adds a bias only while training.
    with mock.patch.object(layer, "training", not indices.is_cuda):
        output = original(input, *args, **kwargs)
    if not any(getattr(layer, it, False) for it in ("subm", "inverse", "conv1x1")):
        count, capacity = len(output.indices), next_capacity()
        if capacity is not None and count > capacity:
            raise Error(f"A sparse layer makes {count} sites, but its capacity is {capacity}.")
        note_count(indices.new_tensor([count]))
    return output


ENTRIES = [
    Entry(
        "spconv.pytorch.conv",
        "SparseConvolution",
        _convolve,
        reference=partial(_checked, _convolve),
    ),
    Entry("spconv.pytorch.pool", "SparseMaxPool", _pool, reference=partial(_checked, _pool)),
    Entry("spconv.pytorch.modules", "SparseSequential", _in_turn, reference=as_the_model),
    Entry("spconv.pytorch.core", "SparseConvTensor.dense", _dense, runs_on_cpu=True),
]
