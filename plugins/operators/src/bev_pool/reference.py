import torch
from torch import Tensor


def reference(
    depth: Tensor,
    features: Tensor,
    depth_indices: Tensor,
    feature_indices: Tensor,
    cells: Tensor,
    starts: Tensor,
    lengths: Tensor,
    cell_count: int,
) -> Tensor:
    """depth (D), features (F, C), 3 lists of N points, 2 of I intervals -> (cell_count, C)."""
    is_used = (starts >= 0) & (starts < len(cells)) & (lengths > 0)
    starts, lengths = starts[is_used].long(), lengths[is_used].long()
    own, numbers = cells[starts].long(), torch.arange(len(starts), device=starts.device)
    own = torch.where((own >= 0) & (own < cell_count), own, cell_count)
    owners = own.new_zeros(cell_count + 1).scatter_reduce(0, own, numbers, "amax")
    lengths = lengths.minimum(len(cells) - starts) * (owners[own] == numbers)

    intervals = torch.repeat_interleave(lengths)
    points = torch.arange(len(intervals), device=starts.device)
    points += (starts + lengths - lengths.cumsum(0))[intervals]
    weights, pixels = depth_indices[points].long(), feature_indices[points].long()
    exists = (weights >= 0) & (weights < len(depth)) & (pixels >= 0) & (pixels < len(features))
    rows = depth[weights[exists], None].float() * features[pixels[exists]]
    sums = rows.new_zeros(cell_count + 1, features.shape[1])
    return sums.index_add(0, own[intervals[exists]], rows)[:cell_count].to(features.dtype)
