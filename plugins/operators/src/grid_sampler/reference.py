from torch import Tensor
from torch.nn import functional


def reference(
    input: Tensor, grid: Tensor, interpolation_mode: str, padding_mode: str, align_corners: bool
) -> Tensor:
    """`torch.nn.functional.grid_sample`, for images and volumes."""
    samples = functional.grid_sample(
        input.float(), grid.float(), interpolation_mode, padding_mode, align_corners
    )
    return samples.to(input.dtype)
