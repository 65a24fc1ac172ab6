"""spatial-correlation-sampler, FlowNet2, PWC-Net and softsplat."""

from typing import Any

import torch
from torch import Tensor

from .. import ops
from .._redirect import as_the_model
from .entry import Entry, Sizes, UnsupportedError


def _sampler(
    input1: Tensor,
    input2: Tensor,
    kernel_size: Sizes = 1,
    patch_size: Sizes = 1,
    stride: Sizes = 1,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    dilation_patch: Sizes = 1,
) -> Tensor:
    return ops.correlation(
        input1,
        input2,
        kernel_size=kernel_size,
        patch_size=patch_size,
        stride=stride,
        padding=padding,
        dilation=dilation,
        dilation_patch=dilation_patch,
    )


def _correlation(
    input1: Tensor,
    input2: Tensor,
    pad_size: int = 3,
    kernel_size: int = 3,
    max_displacement: int = 20,
    stride1: int = 1,
    stride2: int = 2,
    corr_multiply: int = 1,
) -> Tensor:
    if kernel_size % 2 == 0:
        raise UnsupportedError("an even kernel_size")
    # The first window is centred on the padded pixel `max_displacement`, but the output's length
    # allows for one that starts there.
    margin, radius = pad_size - max_displacement, kernel_size // 2
    return ops.correlation(
        input1,
        input2,
        kernel_size=kernel_size,
        patch_size=max_displacement // stride2 * 2 + 1,
        stride=stride1,
        padding=[margin + radius] * 2 + [margin - radius] * 2,
        dilation_patch=stride2,
        normalize=True,
        flatten_patch=True,
    )


def _pwc_correlation(self: Any, input1: Tensor, input2: Tensor) -> Tensor:
    settings = self.pad_size, self.kernel_size, self.max_displacement, self.stride1, self.stride2
    return _correlation(input1, input2, *settings)


def _resample(
    input1: Tensor, input2: Tensor, kernel_size: int = 1, bilinear: bool = True
) -> Tensor:
    """Warps an image by a flow in pixels."""
    if kernel_size != 1:
        raise UnsupportedError("a kernel_size other than 1")
    height, width = input1.shape[2:]
    rows, columns = (torch.arange(it, device=input2.device) for it in input2.shape[2:])
    x, y = input2[:, 0].float() + columns, input2[:, 1].float() + rows[:, None]
    if not bilinear:
        x, y = (x + 0.5).floor(), (y + 0.5).floor()
    grid = torch.stack([(2 * x + 1) / width - 1, (2 * y + 1) / height - 1], 3)
    return ops.grid_sampler(
        input1,
        grid,
        interpolation_mode="bilinear" if bilinear else "nearest",
        padding_mode="border",
    )


def _channel_norm(input1: Tensor, norm_deg: int = 2) -> Tensor:
    """The kernel ignores `norm_deg`."""
    return (input1 * input1).sum(1, keepdim=True).sqrt()


SPLATTING = {"sum": "sum", "avg": "average", "linear": "linear", "soft": "softmax"}


def _splat(
    tenIn: Tensor, tenFlow: Tensor, tenMetric: Tensor | None = None, strMode: str = "sum"
) -> Tensor:
    kind, _, guard = strMode.partition("-")
    if (
        kind not in SPLATTING
        or guard not in ("", "addeps", "zeroeps", "clipeps")
        or (kind == "avg" and guard)
    ):
        raise UnsupportedError(f"the mode {strMode}")
    settings: dict[str, Any] = {
        "mode": SPLATTING[kind],
        "guard": guard.removesuffix("eps") or "add",
    }
    metric = tenFlow[:, :1] if tenMetric is None else tenMetric
    return ops.forward_warp(tenIn, tenFlow, metric, **settings).float()


LIBRARIES = {
    "softsplat": [
        Entry("softsplat", "softsplat", _splat, reference=as_the_model, beside="softsplat_func"),
        Entry("softsplat", "softsplat_func", _splat),
        Entry("softsplat", "_FunctionSoftsplat", _splat),
    ],
    "spatial_correlation_sampler": [
        Entry(
            "spatial_correlation_sampler.spatial_correlation_sampler",
            "SpatialCorrelationSamplerFunction",
            _sampler,
            runs_on_cpu=True,
        )
    ],
    "flownet2": [
        Entry("correlation_package.correlation", "CorrelationFunction", _correlation),
        Entry("correlation_package.modules.corr", "Correlation", _pwc_correlation),
        Entry("resample2d_package.resample2d", "Resample2dFunction", _resample),
        Entry("channelnorm_package.channelnorm", "ChannelNormFunction", _channel_norm),
    ],
}
