import torch
from torch import Tensor

from ..common.reference import kept_rows


def reference(rows: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor]:
    """rows (N, K) -> the distinct ones in order, then zeros (N, K); and which are valid (N)."""
    return distinct(rows, mask)[:2]


def distinct(rows: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Also the positions of the kept rows in ascending order, and which of those start a group."""
    [order] = kept_rows(torch.arange(len(rows), device=rows.device)[:, None], mask)
    order = order[:, 0]
    # torch.unique has no order for NaN.
    for column in reversed(range(rows.shape[1])):
        order = order[rows[order, column].argsort(stable=True)]
    kept, is_first = rows[order], torch.ones_like(order, dtype=torch.bool)
    is_first[1:] = (kept[1:] != kept[:-1]).any(1)
    found = kept[is_first]
    valid = torch.arange(len(rows), device=rows.device) < len(found)
    unique = torch.cat([found, torch.zeros_like(rows[len(found) :])])
    return unique, valid if mask is None else valid.to(mask.dtype), order, is_first
