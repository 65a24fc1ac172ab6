"""Seeded calls of each operator with their right answers, for kernels and function bodies alike.

Each family's module lists its `CASES`, and takes its answers from plain NumPy. Only NumPy is needed
here, so that the kernel tests can run on a bare GPU machine.
"""

from families import images, points, voxels

CASES = [*points.CASES, *images.CASES, *voxels.CASES]
EXAMPLES = [case for case in CASES if case.is_example]
