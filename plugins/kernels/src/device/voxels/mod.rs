//! GPU code for voxels and dense grids.
