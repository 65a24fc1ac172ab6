import torch
from torch import Tensor

from ..fixed_shape_unique.reference import distinct


def reference(rows: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """rows (N, K) -> the distinct ones (N, K); which are valid, the inverse and the counts (N)."""
    unique, valid, order, is_first = distinct(rows, mask)
    groups = is_first.cumsum(0) - 1
    inverse = order.new_full((len(rows),), -1).index_put((order,), groups)
    return unique, valid, inverse.int(), torch.bincount(groups, minlength=len(rows)).int()
