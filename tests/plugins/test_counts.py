"""The kernels' work, as the executor counts it. Counts are not times.

`pytest -s` prints the rows of the table in docs/plugins.md.
"""

import math

import numpy as np
import pytest

from plugin_host import Driver, Host
from reference import BICUBIC, BILINEAR, NEAREST, ZEROS
from samples import modes, points

SECTOR_BYTES = 32


def warp(dtype, channels, sizes):
    """An image, and a grid that moves each pixel by up to one pixel, as optical flow would."""
    rng = np.random.default_rng(0)
    centres = np.stack(np.indices(sizes)[::-1], axis=-1)[None] + 0.5
    grid = (centres + rng.uniform(-1, 1, centres.shape)) * 2 / sizes[::-1] - 1
    return [np.ones((1, channels, *sizes), dtype), grid.astype(np.float32)]


def workload(kind, dtype):
    if kind == "ThreeInterpolate":
        types = (dtype, np.int32, np.float32)
        return kind, {}, points(np.random.default_rng(0), 1, 128, 4096, 16384, types)
    mode = {"nearest": NEAREST, "bicubic": BICUBIC}.get(kind, BILINEAR)
    sizes = (32, 32, 32) if kind == "trilinear" else (128, 256)
    return "GridSampler", modes(mode, ZEROS, 0), warp(dtype, 64, sizes)


@pytest.mark.parametrize(
    ("kind", "dtype", "most_instructions", "most_load_sectors"),
    [
        ("ThreeInterpolate", np.float32, 24, 98),
        ("ThreeInterpolate", np.float16, 28, 95),
        ("nearest", np.float32, 14, 13),
        ("bilinear", np.float32, 31, 35),
        ("bilinear", np.float16, 36, 19),
        ("bicubic", np.float32, 101, 140),
        ("trilinear", np.float32, 56, 114),
    ],
)
def test_counts_at_batch_one(kind, dtype, most_instructions, most_load_sectors):
    """The limits are for each warp's worth of output: 32 elements."""
    name, attributes, inputs = workload(kind, dtype)
    with Host(driver=Driver.EXECUTOR) as host:
        host.load()
        host.use_context()
        execution = host.call(name, "2", attributes, inputs)
    counts, [output] = execution.counts, execution.outputs
    instructions = counts["warp_instructions"] / (output.size / 32)
    load_sectors = counts["global_load_sectors"] / (output.size / 32)
    print(kind, output.dtype, counts["blocks"], f"{instructions:.1f}", f"{load_sectors:.1f}")

    assert counts["blocks"] >= 1024
    assert counts["global_store_sectors"] == math.ceil(output.nbytes / SECTOR_BYTES)
    assert counts["barriers"] == 0
    assert instructions <= most_instructions
    assert load_sectors <= most_load_sectors
