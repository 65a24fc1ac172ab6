"""Attention in which a query has every key masked: PyTorch gives 0, and ONNX's Softmax NaN."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import torch
from torch import Tensor
from torch.nn import functional

from .._node import is_capturing, is_tracing


@contextmanager
def masked_attention() -> Iterator[None]:
    """A function mode would not see the call that `MultiheadAttention` makes."""
    original = functional.scaled_dot_product_attention

    def attend(
        query: Tensor, key: Tensor, value: Tensor, attn_mask: Any = None, *args: Any, **kwargs: Any
    ) -> Tensor:
        result = original(query, key, value, attn_mask, *args, **kwargs)
        if attn_mask is None or not (is_tracing() or is_capturing()):
            return result
        is_open = attn_mask if attn_mask.dtype == torch.bool else attn_mask > -torch.inf
        # After the whole attention, which TensorRT can then still fuse.
        return torch.where(is_open.any(-1, keepdim=True), result, result.new_zeros(()))

    with mock.patch.object(functional, "scaled_dot_product_attention", attend):
        yield
