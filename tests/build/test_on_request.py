"""Whatever the search may ask for keeps the values, on any model."""

import os
import re

import numpy as np
import onnx
import pytest

import random_graphs
import spelled
from harness import assert_equal, normal, parse
from plugin_build import ROOT
from random_graphs import Sketch

SEEDS = int(os.environ.get("TRTMEND_SEEDS", "6"))
REFERENCE = (ROOT / "docs/reference/rules.md").read_text()
ON_REQUEST = re.findall(r"^## (.*)\n\n.* Only on request\.", REFERENCE, re.M)
UNCONDITIONAL = re.findall(r"^## (.*)\n\n.* Grade: (?:exact|changes rounding)\.$", REFERENCE, re.M)
ROUNDING = 1e-5
STEPS = ["axis-name", "dead-code", "opset-import", "fallback-function", "patch-left-out"]
STEPS += ["sparse-network", "provider-domain", "precision", "plugin-types"]


def assert_keeps_values(trtmend, sketch, rules, tolerance):
    """Gives those of `rules` that changed something."""
    flags = "--target=trt11.0", "--plugins=never", "--log", f"--apply={','.join(rules)}"
    fixed = trtmend.attempt(sketch.model, *flags)
    print(rules, fixed.path)
    applied = {it["rule"] for it in fixed.report["patches"]} & set(rules)
    if any(it["grade"] != "exact" for it in fixed.report["changes"] if it["rule"] in applied):
        tolerance = max(tolerance, ROUNDING)
    if applied:
        onnx.checker.check_model(fixed.model)
        assert_equal(spelled.answers(fixed.path, sketch.feed), sketch.expected, tolerance)
    return applied


def test_every_spelling_has_models_of_its_own():
    assert {rule for make in spelled.MAKERS.values() for rule in make.rules} == set(ON_REQUEST)


@pytest.mark.parametrize("name", spelled.MAKERS)
def test_a_spelling_keeps_the_values(trtmend, name):
    make, applied = spelled.MAKERS[name], set()
    for seed in range(2 * SEEDS):
        sketch = Sketch(make, seed)
        for rule in make.rules:
            applied |= assert_keeps_values(trtmend, sketch, [rule], make.tolerance)
    assert applied == set(make.rules)


@pytest.mark.slow
@pytest.mark.parametrize("name", random_graphs.MAKERS)
def test_needless_rules_and_spellings_keep_the_values_of_other_models(trtmend, name):
    make = random_graphs.MAKERS[name]
    for seed in range(SEEDS // 3):
        sketch = Sketch(make, seed)
        # Barriers apply to anything, and would hide what the others look for.
        spellings = [it for it in ON_REQUEST if it not in spelled.BARRIERS]
        sketch.shuffle(spellings)
        needless = [it for it in UNCONDITIONAL if it not in STEPS]
        for rules in needless, spellings[:8], spellings[8:16], spellings[16:], spelled.BARRIERS:
            assert_keeps_values(trtmend, sketch, rules, make.tolerance)


@pytest.mark.parametrize("direction", ["forward", "reverse"])
def test_a_recurrence_over_no_steps_gives_no_rows(trtmend, direction):
    model = parse(
        f"""g (float[T,2,3] x) => (float[T,1,2,4] y, float[1,2,4] h) {{
            y, h = GRU<hidden_size = 4, direction = "{direction}">(x, w, r)
        }}""",
        w=normal(1, 12, 3),
        r=normal(1, 12, 4),
    )
    got = trtmend.attempt(model, "--apply=recurrent-layer").run({"x": normal(0, 2, 3)})
    assert_equal(got, {"y": normal(0, 1, 2, 4), "h": np.zeros((1, 2, 4), np.float32)})
