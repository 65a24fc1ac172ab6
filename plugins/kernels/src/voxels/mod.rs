//! Kernels for voxels and dense grids.
