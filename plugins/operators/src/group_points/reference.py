from torch import Tensor

from ..common.reference import padded


def reference(features: Tensor, indices: Tensor) -> Tensor:
    """features (B, C, N), indices (B, M) or (B, M, K) -> (B, C, M) or (B, C, M, K)."""
    batch, channels, count = features.shape
    # One more point, of zeros, answers for every index that is out of range.
    safe = indices.long().masked_fill((indices < 0) | (indices >= count), count)
    taken = padded(features, 1, 0).gather(2, safe.flatten(1)[:, None].expand(-1, channels, -1))
    return taken.view(batch, channels, *indices.shape[1:])
