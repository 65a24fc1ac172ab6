"""A model that people use."""

from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from harness import run


@pytest.mark.download
@pytest.mark.parametrize(
    ("file", "target"), [("model", "rtx1.7"), ("model", "trt10.7"), ("model_quantized", "rtx1.7")]
)
def test_minilm_builds_and_keeps_its_outputs(trtmend, rtx, file, target):
    source = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{file}.onnx"))
    feeds = []
    for shape in [(1, 5), (3, 17)]:
        tokens = np.random.default_rng(0).integers(1000, 20000, shape)
        feeds.append(
            {
                "input_ids": tokens,
                "attention_mask": np.sign(tokens % 5),
                "token_type_ids": tokens % 2,
            }
        )
    fixed = trtmend.keeps_values(source, feeds, "--target", target)
    profile = {name: {"min": (1, 1), "opt": (4, 64), "max": (8, 256)} for name in feeds[0]}
    rtx.build(fixed.path, feeds[0], run(source, feeds[0]), profile)
