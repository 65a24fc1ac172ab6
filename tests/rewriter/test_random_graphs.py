"""Seeded random models around each family of rules, fixed for each kind of target."""

import collections
import os

import onnx
import pytest

from harness import assert_equal, for_onnxruntime, run
from random_graphs import MAKERS, Sketch
from search import compare

SEEDS = range(int(os.environ.get("TRTMEND_SEEDS", "6")))
SEEDS_BUILT = len(SEEDS) // 3
TARGETS = ["trt7.0", "trt8.4", "trt8.6", "trt10.7", "trt11.0", "rtx1.7"]
# Older releases may lack what a model needs, such as lengths that depend on the data.
LEAST_SHARE_FIXED = {"trt7.0": 1 / 3, "trt8.4": 0.8, "trt8.6": 0.95}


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
            # What `fix` writes despite blockers must keep its values too.
            assert fixed.report["blockers"] == [] or target in LEAST_SHARE_FIXED
            onnx.checker.check_model(fixed.model)
            outputs = run(for_onnxruntime(fixed.model), sketch.feed)
            assert_equal(outputs, sketch.expected, make.tolerance)
        if seed < SEEDS_BUILT:
            rtx.build(fixed.path, sketch.feed, sketch.expected)
    assert rules.issuperset(make.rules)


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_chains_keep_their_values(trtmend, first):
    counts = collections.Counter()
    assert [it for seed in range(first, first + 50) for it in compare(trtmend, seed, counts)] == []
    assert counts["fixes"] > 50 and counts["with an empty output"] > 20


def test_old_targets_block_no_more_than_their_share(trtmend):
    sources = [trtmend.save(Sketch(make, seed).model) for make in MAKERS.values() for seed in SEEDS]
    for target, least in LEAST_SHARE_FIXED.items():
        reports = [trtmend.check(it, f"--target={target}", "--plugins=never") for it in sources]
        fixed = sum(all(it["fixable"] for it in report["blockers"]) for report in reports)
        assert fixed >= least * len(sources), target
