"""A seeded slice of the conformance cases, all of which conformance.py runs on request."""

import dataclasses
import random

import pytest

from conformance import Verdict, node_cases
from harness import executable

# Making the cases takes ten seconds, so one process runs these tests.
pytestmark = pytest.mark.xdist_group("conformance")


def test_a_slice_passes_or_is_refused(rtx, tmp_path):
    cases = random.Random(0).sample(node_cases(), 40)
    after = {it.name: it.judge_before_and_after(executable(), rtx, tmp_path)[1] for it in cases}
    failed = {name: it for name, it in after.items() if it[0] != Verdict.PASS}
    assert all(verdict == Verdict.REFUSED for verdict, _ in failed.values()), failed
    assert len(failed) <= 4, failed


def test_an_answer_that_is_a_little_off_is_wrong(rtx, trtmend):
    [case] = [it for it in node_cases() if it.name == "sigmoid"]
    path = trtmend.save(case.model)
    off = dataclasses.replace(case, expected={"y": case.expected["y"] * 1.002})
    assert (case.judge(path, rtx)[0], off.judge(path, rtx)[0]) == (Verdict.PASS, Verdict.WRONG)
