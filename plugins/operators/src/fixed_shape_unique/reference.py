import torch
from torch import Tensor

from ..common.reference import kept_rows


def reference(rows: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor]:
    """rows (N, K) -> the distinct ones in order, then zeros (N, K); and which are valid (N)."""
    [kept] = kept_rows(rows, mask)
    # torch.unique has no order for NaN.
    for column in reversed(range(rows.shape[1])):
        kept = kept[kept[:, column].argsort(stable=True)]
    is_first = torch.ones_like(kept[:, 0], dtype=torch.bool)
    is_first[1:] = (kept[1:] != kept[:-1]).any(1)
    distinct = kept[is_first]
    valid = torch.arange(len(rows), device=rows.device) < len(distinct)
    unique = torch.cat([distinct, torch.zeros_like(rows[len(distinct) :])])
    return unique, valid if mask is None else valid.to(mask.dtype)
