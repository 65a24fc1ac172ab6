"""trtmend's operators in plain PyTorch. Under an ONNX exporter, each call becomes one node.

They run on any device, and have gradients where that means anything. `trtmend explain NAME` gives
an operator's definition; the parameters here are its inputs and attributes.
"""

from ._images import correlation, grid_sampler
from ._points import (
    ball_query,
    furthest_point_sample,
    group_points,
    knn,
    three_interpolate,
    three_nn,
)
from ._voxels import create_voxel_grid, fixed_shape_unique, scatter_reduce, voxelize

__all__ = [
    "ball_query",
    "correlation",
    "create_voxel_grid",
    "fixed_shape_unique",
    "furthest_point_sample",
    "grid_sampler",
    "group_points",
    "knn",
    "scatter_reduce",
    "three_interpolate",
    "three_nn",
    "voxelize",
]
