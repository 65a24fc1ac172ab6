"""Real failures of TensorRT-RTX, repaired with no help from the target's table."""

import pytest

from rejected import search

# One for each way to a repair. `rejected.py` counts them all, which takes minutes.
REPAIRS = {
    "deconv_bfloat16": "16-bit-layer",
    "lstm_inside_if": "harmless-branches",
    "maxpool_2d_without_batch_axis": "no-batch-axis",
    "qdq_zero_scale": "asymmetric-quantization",
    "rotary_tables_broadcast_over_batch": "attention",
    "warp_blended_then_concatenated": "fused-inputs",
}


@pytest.mark.parametrize("name", REPAIRS)
def test_the_search_alone_repairs(trtmend, name):
    built = search(trtmend, name)
    assert built.report["builds"] and list(built.repairs) == [REPAIRS[name]]
