"""Times `trtmend build` against TensorRT-RTX alone, on models that build at once.

PYTHONPATH=tests:tests/rewriter .venv/bin/python tests/build/overhead.py
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from huggingface_hub import hf_hub_download

from building import Builder
from harness import executable, parse

ROUNDS = 5
TOKENS = ["input_ids", "attention_mask", "token_type_ids"]
ALONE = """
import sys
import tensorrt_rtx_libs, tensorrt_rtx_bindings as trt
model, engine, *dynamic = sys.argv[1:]
logger = trt.Logger()
builder = trt.Builder(logger)
network, config = builder.create_network(0), builder.create_builder_config()
parser, profile = trt.OnnxParser(network, logger), builder.create_optimization_profile()
assert parser.parse_from_file(model)
for name in dynamic:
    profile.set_shape(name, (1, 1), (8, 256), (8, 256))
config.add_optimization_profile(profile)
with open(engine, "wb") as file:
    file.write(builder.build_serialized_network(network, config))
"""


def seconds(command, environment):
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True, env=environment)
    return time.perf_counter() - start


def compare(trtmend, model, dynamic):
    """The median times of the builder alone and of `build`, which take turns."""
    engine = trtmend.folder / "model.engine"
    ends = {"min": "1x1", "max": "8x256"} if dynamic else {}
    shapes = [f"--{k}-shapes=" + ",".join(f"{it}:{ends[k]}" for it in dynamic) for k in ends]
    commands = [
        [sys.executable, "-c", ALONE, model, engine, *dynamic],
        [executable(), "build", model, "-o", engine, *shapes],
    ]
    assert trtmend.build(model, *shapes).builds == 1
    rounds = [[seconds(it, trtmend.environment) for it in commands] for _ in range(ROUNDS)]
    return map(statistics.median, zip(*rounds, strict=True))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        trtmend = Builder(Path(scratch))
        relu = trtmend.save(parse("g (float[4] x) => (float[4] y) { y = Relu(x) }"))
        minilm = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
        for name, model, dynamic in ("One Relu", relu, []), ("MiniLM", minilm, TOKENS):
            alone, ours = compare(trtmend, model, dynamic)
            print(f"{name}: the builder alone {alone:.2f} s, trtmend build {ours:.2f} s")
