"""Counts ONNX's node conformance cases that work in TensorRT-RTX, as they are and when fixed.

Prints each case that does not pass when fixed, and then the totals. The exit status is 1
unless `fix` itself refused all of those.
"""

import argparse
import collections
import copy
import enum
import functools
import json
import re
import subprocess
import sys
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnx.reference
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case.node import collect_testcases

sys.path.append(str(Path(__file__).resolve().parent.parent))

from harness import executable, for_onnxruntime, run
from rtx import RejectedError, Rtx, ShapeError

INTERFACE_TYPES = {
    TensorProto.DataType.Value(it)
    for it in ["FLOAT16", "FLOAT", "DOUBLE", "INT8", "INT32", "INT64", "UINT8", "BOOL"]
}
LEFT_OUT = {
    "Bernoulli": "random",
    "ImageDecoder": "images",
    "NegativeLogLikelihoodLoss": "training",
    "RoiAlign": "TensorRT-RTX needs a driver to import it",
    "SoftmaxCrossEntropyLoss": "training",
    "TfIdfVectorizer": "text",
}


class Verdict(enum.StrEnum):
    PASS = "pass"
    REFUSED = "refused"
    CRASHED = "crashed"
    INVALID = "invalid"
    REJECTED = "rejected by TensorRT"
    WRONG = "wrong"


@dataclass
class NodeCase:
    name: str
    model: onnx.ModelProto
    feed: dict
    expected: dict
    rtol: float
    atol: float

    def difference(self, outputs):
        """What is wrong with `outputs`, if anything."""
        for name, expected in self.expected.items():
            got = np.asarray(outputs[name])
            if (got.dtype, got.shape) != (expected.dtype, expected.shape):
                return f"{name} is {got.dtype}{got.shape}, not {expected.dtype}{expected.shape}"
            if expected.dtype.kind == "f":
                # ONNX's tolerances leave no room for another order of operations: one step of
                # float16 nearly uses them up, and a sum that should cancel must do so exactly.
                rtol = max(self.rtol, 8 * float(np.finfo(expected.dtype).eps))
                largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
                atol = self.atol + rtol * largest / 100
                agrees = np.isclose(got, expected, rtol, atol, equal_nan=True)
            else:
                agrees = got == expected
            if not agrees.all():
                return f"{name} has {got[~agrees][0]} for {expected[~agrees][0]}"
        return None

    def judge_values(self, model):
        """Each runtime lacks some operators and gets others wrong, so one that agrees will do."""
        faults = {}
        for runtime in (run_on_onnxruntime, run_on_reference):
            try:
                outputs = runtime(model, self.feed)
            except Exception as error:
                faults.setdefault(Verdict.INVALID, str(error))
                continue
            if not (difference := self.difference(outputs)):
                return Verdict.PASS, ""
            faults.setdefault(Verdict.WRONG, difference)
        verdict = Verdict.WRONG if Verdict.WRONG in faults else Verdict.INVALID
        return verdict, faults[verdict]

    def judge(self, path, rtx):
        model = onnx.load(path)
        try:
            onnx.checker.check_model(model)
            rtx.build(path, self.feed, self.expected)
        except onnx.checker.ValidationError as error:
            return Verdict.INVALID, str(error)
        except RejectedError as error:
            return Verdict.REJECTED, str(error)
        except ShapeError as error:
            return Verdict.WRONG, str(error)
        return self.judge_values(model)

    def judge_before_and_after(self, command, rtx, folder):
        """The verdict on the model as it is; and the one when it is fixed, with its cause."""
        source, fixed = folder / "source.onnx", folder / "fixed.onnx"
        onnx.save(self.model, source)
        before = self.judge(source, rtx)
        fix = [command, "fix", source, "-o", fixed, "--target=rtx1.7", "--json"]
        done = subprocess.run(fix, capture_output=True, text=True, timeout=60)
        if done.returncode == 1:
            return before[0], (Verdict.REFUSED, json.loads(done.stdout)["blockers"][0]["cause"])
        if done.returncode:
            return before[0], (Verdict.CRASHED, done.stderr)
        is_unchanged = fixed.read_bytes() == source.read_bytes()
        return before[0], before if is_unchanged else self.judge(fixed, rtx)


def run_on_onnxruntime(model, feed):
    return run(for_onnxruntime(model), feed)


def run_on_reference(model, feed):
    evaluator = onnx.reference.ReferenceEvaluator(model)
    with warnings.catch_warnings(action="ignore"):
        return dict(zip(evaluator.output_names, evaluator.run(None, feed), strict=True))


def is_for_inference(case):
    graph = case.model.graph
    return (
        not re.search("_expanded|training", case.name)
        and not any(node.domain or node.op_type in LEFT_OUT for node in graph.node)
        and {it.type.tensor_type.elem_type for it in (*graph.input, *graph.output)}
        <= INTERFACE_TYPES
    )


def is_constant_in_exports(node, name, value):
    """ONNX's cases feed even axes and sizes at run time, which no exporter does."""
    if node.op_type == "Range" or (node.op_type in ("Resize", "Upsample") and name == "scales"):
        return True
    return name != node.input[0] and value.dtype.kind in "iu" and value.ndim <= 1


def prepare(case):
    def by_name(infos, values):
        arrays = (numpy_helper.to_array(it) if type(it) is TensorProto else it for it in values)
        return {info.name: np.asarray(it) for info, it in zip(infos, arrays, strict=True)}

    # ONNX gives every caller the same cases.
    case = copy.deepcopy(case)
    graph, [(inputs, outputs)] = case.model.graph, case.data_sets
    feed = by_name(graph.input, inputs)
    for info in list(graph.input):
        if is_constant_in_exports(graph.node[0], info.name, feed[info.name]):
            graph.initializer.append(numpy_helper.from_array(feed.pop(info.name), info.name))
            graph.input.remove(info)
    # Before IR version 4, every initializer had to be an input too.
    case.model.ir_version = max(case.model.ir_version, 4)
    name, expected = case.name.removeprefix("test_"), by_name(graph.output, outputs)
    return NodeCase(name, case.model, feed, expected, case.rtol, case.atol)


@functools.cache
def node_cases():
    with warnings.catch_warnings(action="ignore"):
        cases = [prepare(it) for it in collect_testcases() if is_for_inference(it)]
    return sorted(cases, key=lambda it: it.name)


def main():
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("pattern", nargs="?", default="", help="only cases whose name matches this")
    cli.add_argument("--trtmend", type=Path, help="the command; by default, cargo builds it")
    arguments = cli.parse_args()
    command = arguments.trtmend or executable()
    cases = [it for it in node_cases() if re.search(arguments.pattern, it.name)]
    if not cases:
        cli.error(f"no case matches {arguments.pattern!r}")

    passed_before, totals = 0, collections.Counter()
    with Rtx() as rtx, tempfile.TemporaryDirectory() as folder:
        for case in cases:
            before, (after, cause) = case.judge_before_and_after(command, rtx, Path(folder))
            passed_before += before == Verdict.PASS
            totals[after] += 1
            if after != Verdict.PASS:
                print(f"{case.name}: {after}: {' '.join(cause.split())[:200]}", flush=True)
    print(
        f"Of {totals.total()} cases of ONNX {onnx.__version__}, {passed_before} pass as they are."
    )
    print("When fixed:", ", ".join(f"{totals[it]} {it}" for it in Verdict if totals[it]))
    sys.exit(not totals.keys() <= {Verdict.PASS, Verdict.REFUSED})


if __name__ == "__main__":
    main()
