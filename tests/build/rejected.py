"""Counts the models in `cases` that the search repairs with no help from the target's table.

    PYTHONPATH=tests:tests/rewriter .venv/bin/python tests/build/rejected.py [NAME...]

The real TensorRT-RTX rejected each of them after release 0.1.0 had found no blockers.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from building import Builder
from harness import assert_equal

CASES = {it.name: it for it in sorted(Path(__file__).with_name("cases").iterdir())}


def search(trtmend, name):
    """Builds a case. If there is an engine, its model must give the recorded answers."""
    folder, flags = CASES[name], ["--search-only"]
    if (folder / "profile.json").exists():
        profile = json.loads((folder / "profile.json").read_text())
        for end in "min", "opt", "max":
            shapes = (f"{key}:{'x'.join(map(str, it[end]))}" for key, it in profile.items())
            flags.append(f"--{end}-shapes={','.join(shapes)}")
    built = trtmend.build(folder / "model.onnx", *flags, "--inputs", folder / "inputs.npz")
    if built.report["builds"]:
        feed, expected = (dict(np.load(folder / it)) for it in ("inputs.npz", "expected.npz"))
        has_16_bits = "16-bit-layer" in built.repairs
        assert_equal(built.run(feed), expected, 1e-2 if has_16_bits else 1e-4)
    return built


if __name__ == "__main__":
    names, repaired = sys.argv[1:] or CASES, 0
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            built = search(Builder(Path(scratch)), name)
        repaired += built.report["builds"]
        how = ", ".join(built.repairs) if built.report["builds"] else "not repaired"
        print(f"{name}: {how} ({built.builds} builds)", flush=True)
    print(f"{repaired} of {len(names)}")
