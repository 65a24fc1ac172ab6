from torch import Tensor

from ..common.boxes.reference import area, overlap, share, sound


def reference(first: Tensor, second: Tensor, mode: str) -> Tensor:
    """first (B, N, 5), second (B, M, 5) -> (B, N, M)."""
    rows, columns = sound(first)[:, :, None], sound(second)[:, None]
    overlaps = overlap(rows, columns)
    if mode != "area":
        overlaps = share(overlaps, area(rows) + (area(columns) - overlaps) * (mode == "iou"))
    return overlaps.to(first.dtype)
