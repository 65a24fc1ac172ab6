import torch
from torch import Tensor


def reference(
    features: Tensor, table: Tensor, weight: Tensor, bias: Tensor, residual: Tensor, relu: bool
) -> Tensor:
    """features (N, C), table (K, M), weight (D, K, C), bias (D), residual (R, D) -> (M, D)."""
    sums = bias.float().repeat(table.shape[1], 1)
    sums[: len(residual)] += residual[: len(sums)].float()
    for sources, matrix in zip(table, weight.float().unbind(1), strict=True):
        [rows] = torch.where((sources >= 0) & (sources < len(features)))
        sums.index_add_(0, rows, features[sources[rows]].float() @ matrix.t())
    return (sums.relu() if relu else sums).to(features.dtype)
