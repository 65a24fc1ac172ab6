import torch
from torch import Tensor

from ..common.boxes.reference import area, overlap, share, sound


def reference(
    boxes: Tensor, scores: Tensor, threshold: float, max_boxes: int, circle: bool
) -> tuple[Tensor, Tensor]:
    """boxes (B, N, 5), scores (B, N) -> indices (B, max_boxes) of those kept, and count (B)."""
    indices = scores.new_full((len(scores), max_boxes), -1, dtype=torch.int32)
    shapes, centres = sound(boxes.detach()), boxes.detach()[..., :2].float()
    for item, own in enumerate(scores.detach().float()):
        left = own.argsort(descending=True, stable=True)
        left = left[own[left] > -torch.inf]
        for slot in range(max_boxes):
            if not len(left):
                break
            indices[item, slot], best, left = left[0], left[0], left[1:]
            squares = (centres[item, left] - centres[item, best]).square().sum(1)
            if circle:
                left = left[~(squares <= threshold)]
                continue
            kept, others = shapes[item, best], shapes[item, left]
            drops = squares.sqrt() < kept[2] + kept[3] + others[:, 2] + others[:, 3]
            overlaps = overlap(kept, near := others[drops])
            drops[drops.clone()] = share(overlaps, area(kept) + area(near) - overlaps) > threshold
            left = left[~drops]
    return indices, (indices >= 0).sum(1).int()
