"""Deformable attention and convolution in mmcv, Deformable DETR, InternImage and Sparse4D."""

from typing import Any

import torch
from torch import Tensor

from .. import ops
from .entry import Entry, Sizes

Pair = tuple[int, int]


def _attention(
    value: Tensor,
    shapes: Tensor,
    starts: Tensor,
    locations: Tensor,
    weights: Tensor,
    _step: Any = 0,
) -> Tensor:
    return ops.deformable_attention(value, shapes, starts, locations, weights).flatten(2)


def _attention_in_pytorch(
    value: Tensor, value_spatial_shapes: Any, sampling_locations: Tensor, attention_weights: Tensor
) -> Tensor:
    shapes = torch.as_tensor(value_spatial_shapes, device=value.device)
    sizes = shapes[:, 0] * shapes[:, 1]
    return _attention(value, shapes, sizes.cumsum(0) - sizes, sampling_locations, attention_weights)


def _dcn(image: Tensor, offsets: Tensor, weights: Tensor, *settings: Any) -> Tensor:
    """The settings are DCNv3's. Its taps are numbered column by column."""
    kernel, stride, padding, dilation = (settings[it : it + 2] for it in (0, 2, 4, 6))
    groups, group_channels, scale, _step, *skips_centre = settings[8:]
    taps = [(y, x) for x in range(kernel[1]) for y in range(kernel[0])]
    if any(skips_centre):
        taps.remove((kernel[0] // 2, kernel[1] // 2))
    batch, rows, columns = offsets.shape[:3]
    offsets = offsets.float().reshape(batch, rows, columns, groups, 1, len(taps), 2)

    def along(axis: int, outputs: Any) -> Tensor:
        centre = dilation[axis] * (kernel[axis] - 1) // 2
        own = offsets.new_tensor([it[axis] * dilation[axis] - centre for it in taps])
        centres = torch.arange(outputs, device=image.device) * stride[axis] + centre - padding[axis]
        places: Tensor = (
            centres.view(-1, *[1] * (4 - axis)) + (offsets[..., 1 - axis] + own) * scale
        )
        return (places + 0.5) / image.shape[1 + axis]

    locations = torch.stack([along(1, columns), along(0, rows)], -1).flatten(1, 2)
    one = torch.ones(1, dtype=torch.int64, device=image.device)
    shapes = torch.stack([one * image.shape[1], one * image.shape[2]], 1)
    value = image.reshape(batch, -1, groups, group_channels)
    sums = _attention(value, shapes, one * 0, locations, weights.reshape(locations.shape[:-1]))
    return sums.reshape(batch, rows, columns, groups * group_channels)


def _dcn_v4(image: Tensor, both: Tensor, *settings: Any) -> Tensor:
    taps, groups = settings[0] * settings[1] - bool(settings[12]), settings[8]
    parts = both[..., : groups * 3 * taps].reshape(*both.shape[:3], groups, 3 * taps)
    return _dcn(image, parts[..., : 2 * taps], parts[..., 2 * taps :], *settings)


def _aggregation(
    features: Tensor, shapes: Tensor, starts: Tensor, locations: Tensor, weights: Tensor
) -> Tensor:
    """Each camera's scales are further levels. It sees only what is strictly inside its image."""
    weights = weights.permute(0, 1, 5, 3, 4, 2)
    is_seen = (locations.amin(-1, keepdim=True) > 0) & (locations.amax(-1, keepdim=True) < 1)
    seen = torch.where(is_seen, locations, -1).transpose(2, 3)[:, :, None, :, None]
    value = features.reshape(*features.shape[:2], weights.shape[2], -1)
    locations = seen.expand(*weights.shape, 2).flatten(3, 4)
    return _attention(
        value, shapes.flatten(0, 1), starts.flatten(), locations, weights.flatten(3, 4)
    )


def _pair(sizes: Sizes) -> Pair:
    return (sizes, sizes) if isinstance(sizes, int) else (sizes[0], sizes[1])


def _modulated(
    input: Tensor,
    offset: Tensor,
    mask: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    deform_groups: int = 1,
) -> Tensor:
    kernel, pixels = [int(it) for it in weight.shape[2:]], offset.shape[2:]
    samples = ops.deformable_taps(
        input.reshape(input.shape[0] * deform_groups, -1, *input.shape[2:]),
        offset.reshape(-1, kernel[0] * kernel[1], 2, *pixels),
        mask.reshape(-1, kernel[0] * kernel[1], *pixels),
        kernel,
        stride=_pair(stride),
        padding=_pair(padding),
        dilation=_pair(dilation),
    )
    samples = samples.reshape(input.shape[0], int(weight[0].numel()) * groups, *pixels)
    return torch.conv2d(samples, weight.flatten(1)[..., None, None], bias, groups=groups)


def _unmodulated(input: Tensor, offset: Tensor, weight: Tensor, *settings: Any) -> Tensor:
    return _modulated(input, offset, torch.ones_like(offset[:, ::2]), weight, None, *settings[:5])


MMCV, DETR = "mmcv.ops.multi_scale_deform_attn", "functions.ms_deform_attn_func"
LIBRARIES = {
    "mmcv_deformable": [
        Entry(MMCV, "MultiScaleDeformableAttnFunction", _attention),
        Entry(MMCV, "multi_scale_deformable_attn_pytorch", _attention_in_pytorch, runs_on_cpu=True),
        Entry("mmcv.ops.deform_conv", "DeformConv2dFunction", _unmodulated),
        Entry("mmcv.ops.modulated_deform_conv", "ModulatedDeformConv2dFunction", _modulated),
    ],
    "deformable_detr": [Entry(DETR, "MSDeformAttnFunction", _attention)],
    "dcn": [
        Entry("functions.dcnv3_func", "DCNv3Function", _dcn),
        Entry("functions.dcnv4_func", "DCNv4Function", _dcn_v4),
    ],
    "sparse4d": [
        Entry("ops.deformable_aggregation", "DeformableAggregationFunction", _aggregation)
    ],
}
