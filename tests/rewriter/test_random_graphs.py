"""Seeded random models around each family of rules, fixed for each kind of target."""

import os

import onnx
import pytest

from harness import assert_equal, run
from random_graphs import MAKERS, Sketch

SEEDS = range(int(os.environ.get("TRTMEND_SEEDS", "6")))
SEEDS_BUILT = len(SEEDS) // 3
TARGETS = ["trt7.0", "trt8.4", "trt8.6", "trt10.7", "trt11.0", "rtx1.7"]
# Older releases may lack what a model needs, such as lengths that depend on the data.
COMPLETE = TARGETS[3:]


def for_onnxruntime(fixed):
    """The newest operators are written in ones that mean the same in an opset that it has."""
    model = onnx.load(fixed.path)
    for it in model.opset_import:
        it.version = min(it.version, 26)
    return model


@pytest.mark.parametrize("name", MAKERS)
def test_keeps_values_and_settles(trtmend, rtx, name):
    make, rules = MAKERS[name], set()
    for seed in SEEDS:
        sketch = Sketch(make, seed)
        source = trtmend.save(sketch.model)
        for target in TARGETS:
            print(f"seed {seed}, {target}: {source}")
            flags = f"--target={target}", "--plugins=never"
            fixed = trtmend.attempt(source, *flags)
            rules.update(fixed.rules)
            again = trtmend.attempt(fixed.path, *flags)
            assert (again.rules, again.model) == ([], fixed.model)
            if fixed.report["blockers"]:
                assert target not in COMPLETE, fixed.report["blockers"]
                continue
            onnx.checker.check_model(fixed.model)
            outputs = run(for_onnxruntime(fixed), sketch.feed)
            assert_equal(outputs, sketch.expected, make.tolerance)
        if seed < SEEDS_BUILT:
            rtx.build(fixed.path, sketch.feed, sketch.expected)
    assert rules.issuperset(make.rules)
