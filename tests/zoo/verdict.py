"""Judges an export as it is and when fixed, with ONNX Runtime and the real TensorRT-RTX."""

import enum
import hashlib
import json
import subprocess
from dataclasses import dataclass

import numpy as np
import onnx

from export import TRACED, answers_in
from harness import runner
from rtx import RejectedError, ShapeError

TOLERANCE = 1e-3
"""As a share of an output's largest value. Integers must be equal."""


class Verdict(enum.StrEnum):
    PASS = "passes"
    REFUSED = "refused"
    REJECTED = "rejected"
    INVALID = "invalid"
    WRONG = "wrong"
    MISSHAPEN = "misshapen"
    CRASHED = "crashed"


@dataclass(frozen=True)
class Result:
    before: Verdict
    after: Verdict
    cause: str
    """Of `after`."""
    rules: list[str]

    @property
    def is_truthful(self):
        """Whether `fix` repaired the model, or refused one that does need repair."""
        is_rightly_refused = self.after == Verdict.REFUSED and self.before != Verdict.PASS
        return self.after == Verdict.PASS or is_rightly_refused


class FaultyExportError(Exception):
    """The exporter's file already differs from PyTorch, so it says nothing about `fix`."""


def judge_before_and_after(folder, command, rtx):
    source, fixed = folder / "model.onnx", folder / "fixed.onnx"
    before, cause = remembered(source, rtx)
    if before == Verdict.WRONG:
        raise FaultyExportError(cause)

    fix = [command, "fix", source, "-o", fixed, "--target=rtx1.7", "--json"]
    done = subprocess.run(fix, capture_output=True, text=True, timeout=600)
    if done.returncode not in (0, 1):
        return Result(before, Verdict.CRASHED, done.stderr, [])
    report = json.loads(done.stdout)
    rules = [change["rule"] for change in report["changes"]]
    if report["blockers"]:
        first = report["blockers"][0]
        return Result(before, Verdict.REFUSED, f"{first['op']}: {first['cause']}", rules)
    return Result(before, *remembered(fixed, rtx), rules)


def remembered(path, rtx):
    """Builds take long, so a verdict is kept for as long as the file's bytes stay the same."""
    record = path.with_name(f"{hashlib.sha256(path.read_bytes()).hexdigest()[:16]}.json")
    if not record.exists():
        record.write_text(json.dumps(judge(path, answers_in(path.parent), rtx)))
    verdict, cause = json.loads(record.read_text())
    return Verdict(verdict), cause


def judge(path, answers, rtx):
    # ONNX Runtime's errors have no common class.
    try:
        onnx.checker.check_model(path)
        run = runner(path)
    except Exception as error:
        return Verdict.INVALID, str(error)
    try:
        for feed, expected in answers:
            outputs = run(feed)
            if fault := difference(outputs, expected):
                return Verdict.WRONG, fault
    except Exception as error:
        return Verdict.WRONG, str(error)

    feed, expected = answers[TRACED]
    bounds = dict(zip(["min", "opt", "max"], (feed for feed, _ in answers), strict=True))
    profile = {name: {key: it[name].shape for key, it in bounds.items()} for name in feed}
    try:
        rtx.build(path, feed, expected, profile)
    except RejectedError as error:
        return Verdict.REJECTED, str(error)
    except ShapeError as error:
        return Verdict.MISSHAPEN, str(error)
    return Verdict.PASS, ""


def difference(outputs, expected):
    """What is wrong with `outputs`, if anything."""
    for name, right in expected.items():
        got = outputs[name]
        if (got.dtype, got.shape) != (right.dtype, right.shape):
            return f"{name} is {got.dtype}{got.shape}, not {right.dtype}{right.shape}"
        if right.dtype.kind == "f":
            largest = np.abs(right[np.isfinite(right)]).max(initial=0)
            agrees = np.isclose(got, right, rtol=0, atol=TOLERANCE * largest)
        else:
            agrees = got == right
        if not agrees.all():
            return f"{name} has {got[~agrees][0]} for {right[~agrees][0]}"
    return None
