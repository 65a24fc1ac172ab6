"""Counts the models in tests/cases/builder that the search repairs without the target's table.

    PYTHONPATH=tests:tests/rewriter .venv/bin/python tests/build/rejected.py [NAME...]

It takes those that the real TensorRT-RTX rejected after release 0.1.0 had found no blockers.
"""

import sys
import tempfile
from pathlib import Path

from building import Builder
from cases import Case
from harness import assert_equal

REJECTED = [
    "bilstm_alphas_differ",
    "conv_four_spatial_axes",
    "deconv_bfloat16",
    "deconv_stride_and_dilation",
    "dynamic_quantize_after_gelu",
    "encodec_two_lstms_dynamic_length",
    "float_range_over_predicted_length",
    "gridsample_half_image_float_grid",
    "if_on_rate_with_squeeze",
    "lstm_inside_if",
    "maxpool_2d_without_batch_axis",
    "nonzero_of_exactly_64_elements",
    "pool_window_over_100000",
    "qdq_zero_scale",
    "resize_1d_after_lstm",
    "rotary_tables_broadcast_over_batch",
    "scatter_more_indices_than_data",
    "sizes_chosen_by_if",
    "stacked_lstm_packed_state",
    "topk_min_of_length_and_4096",
    "voxel_sum_of_masked_points",
    "warp_blended_then_concatenated",
]


def search(trtmend, name):
    """Builds a case. If there is an engine, its model must give the recorded answers."""
    case = Case(name)
    inputs, shapes = case.folder / "inputs.npz", case.shapes("min", "opt", "max")
    built = trtmend.build(case.model, "--search-only", "--inputs", inputs, *shapes)
    if built.report["builds"]:
        has_16_bits = "16-bit-layer" in built.repairs
        assert_equal(built.run(case.feed), case.expected, 1e-2 if has_16_bits else 1e-4)
    return built


if __name__ == "__main__":
    names, repaired = sys.argv[1:] or REJECTED, 0
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            built = search(Builder(Path(scratch)), name)
        repaired += built.report["builds"]
        how = ", ".join(built.repairs) if built.report["builds"] else "not repaired"
        print(f"{name}: {how} ({built.builds} builds)", flush=True)
    print(f"{repaired} of {len(names)}")
