"""Operators on voxels and dense grids."""

CASES = []
