import torch
from torch import Tensor

from ..common.reference import padded, squared_distances


def reference(
    points: Tensor,
    queries: Tensor,
    samples: int,
    radius: float,
    min_radius: float,
    padding: str,
    inclusive: bool,
    squared: bool,
) -> Tensor:
    """points (B, N, 3), queries (B, M, 3) -> indices (B, M, samples) of the first within reach."""
    radii = points.new_tensor([min_radius, radius], dtype=torch.float32)
    inner, outer = radii if squared else radii * radii
    miss = points.shape[1]
    hits = queries.new_empty(*queries.shape[:2], samples, dtype=torch.int64)
    for some, distances in squared_distances(points.detach(), queries.detach()):
        is_hit = distances <= outer if inclusive else distances < outer
        is_hit &= (distances >= inner) | (distances == 0)
        candidates = torch.where(is_hit, torch.arange(miss, device=points.device), miss)
        hits[:, some] = padded(candidates, samples, miss).topk(samples, largest=False).values
    if padding == "minus_one":
        return hits.masked_fill(hits == miss, -1).int()
    hits = torch.where(hits == miss, hits[..., :1], hits)
    return hits.masked_fill(hits == miss, 0).int()
