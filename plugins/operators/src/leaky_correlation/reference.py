from typing import Any

from torch import Tensor
from torch.nn import functional

from ..correlation.reference import reference as correlation


def reference(
    first: Tensor, second: Tensor, scale: float, negative_slope: float, **settings: Any
) -> Tensor:
    """first and second (B, C, H, W) -> the activated sums of products (B, PH, PW, oH, oW)."""
    volume = correlation(first.float(), second, **settings)
    return functional.leaky_relu(volume * scale, negative_slope).to(first.dtype)
