from torch import Tensor


def reference(keys: Tensor, descending: bool) -> tuple[Tensor, Tensor]:
    """keys (B, N) -> each row in order, and where its keys were, both (B, N)."""
    values, indices = keys.sort(dim=1, descending=descending, stable=True)
    return values, indices.int()
