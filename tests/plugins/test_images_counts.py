"""Correlation's work, as the executor counts it. Counts are not times.

`pytest -s` prints the rows of the table in docs/kernels/images.md.
"""

import numpy as np
import pytest

from plugin_host import Driver, Host

SECTOR_BYTES = 32


def execute(name, attributes, inputs):
    with Host(driver=Driver.EXECUTOR) as host:
        host.load()
        host.use_context()
        return host.call(name, "2", attributes, inputs)


@pytest.mark.parametrize(
    ("shape", "patch", "step", "dtype", "most_instructions"),
    [
        ((1, 64, 32, 128), 9, 1, np.float32, 2.4),
        ((1, 64, 32, 128), 9, 1, np.float16, 2.5),
        ((1, 64, 48, 64), 21, 2, np.float32, 2.7),
    ],
)
def test_correlation_reuses_what_it_loads(shape, patch, step, dtype, most_instructions):
    image = np.ones(shape, dtype)
    execution = execute("Correlation", {"patch_size": patch, "dilation_patch": step}, [image] * 2)
    counts, [output] = execution.counts, execution.outputs
    products = output.size * shape[1]
    instructions = counts["warp_instructions"] / (products / 32)
    # The least that a kernel loads if it reads both vectors again for each output.
    without_reuse = 2 * products * image.itemsize / SECTOR_BYTES
    loads = counts["global_load_sectors"] / without_reuse
    stores = counts["global_store_sectors"] * SECTOR_BYTES / output.nbytes
    print(shape, patch, output.dtype, counts["blocks"], f"{instructions:.2f} {loads:.3f} {stores}")

    assert loads <= 0.1
    assert stores <= step
    assert instructions <= most_instructions
    assert counts["shared_bank_conflicts"] == 0
    assert counts["launches"] == 1
