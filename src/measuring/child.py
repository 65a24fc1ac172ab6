"""Runs a model in ONNX Runtime on each file of inputs, and prints one line of JSON.

The command embeds this file, and runs it with the user's Python, which may be as old as 3.8.
"""

from __future__ import annotations

import json
import math
import sys
from pathlib import Path
from typing import Any

try:
    import numpy as np
    import onnxruntime
except ImportError as error:
    sys.exit(f"Python lacks {error.name}. Run `pip install numpy onnxruntime`, or give --python")


def session_of(model: str) -> Any:
    options = onnxruntime.SessionOptions()
    # The optimizer would take out the rounding.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def read(file: str, inputs: list[Any]) -> dict[str, Any]:
    try:
        with open(file, "rb") as opened:
            arrays = dict(np.lib.npyio.NpzFile(opened))
    except Exception as error:
        sys.exit(f"cannot read {file} as NumPy's .npz: {error}")
    if missing := [it.name for it in inputs if it.name not in arrays]:
        sys.exit(f"{file} lacks {', '.join(missing)}, and has {', '.join(arrays) or 'nothing'}")
    types = (it.type[len("tensor(") : -1] for it in inputs)
    dtypes = ({"float": "float32"}.get(it, it) for it in types)
    return {
        it.name: arrays[it.name].astype(dtype, casting="same_kind")
        for it, dtype in zip(inputs, dtypes)
    }


def error_of(got: Any, expected: Any) -> float:
    """As a share of the expected values' range or, if they are all alike, of their size."""
    is_finite = np.isfinite(expected)
    if got.shape != expected.shape or not np.isfinite(got[is_finite]).all():
        return math.inf
    got, expected = (it[is_finite].astype(np.float64) for it in (got, expected))
    if not expected.size:
        return 0.0
    return float(np.abs(got - expected).max() / (np.ptp(expected) or np.abs(expected).max() or 1))


def reference(session: Any, files: list[str], kept: Path, ranged: int) -> list[float | None]:
    """Keeps the results, and gives the largest size of each of the last `ranged`."""
    peaks = [0.0] * ranged
    for number, file in enumerate(files):
        results = session.run(None, read(file, session.get_inputs()))
        count = len(results) - ranged
        np.savez(kept / str(number), *results[:count])
        peaks = [max(it, float(own.max(initial=0))) for it, own in zip(peaks, results[count:])]
    return [it if math.isfinite(it) else None for it in peaks]


def trial(session: Any, files: list[str], kept: Path, frozen: int) -> float | None:
    """The last `frozen` inputs are the last results of the reference."""
    inputs, errors = session.get_inputs(), [0.0]
    own = len(inputs) - frozen
    for number, file in enumerate(files):
        expected = list(np.load(kept / f"{number}.npz").values())
        decisions = dict(zip((it.name for it in inputs[own:]), expected[len(expected) - frozen :]))
        results = session.run(None, {**read(file, inputs[:own]), **decisions})
        errors += [error_of(*it) for it in zip(results, expected) if it[1].dtype.kind == "f"]
    return max(errors) if math.isfinite(max(errors)) else None


def main() -> None:
    action, model, frozen, ranged, *files = sys.argv[1:]
    run, count = (reference, ranged) if action == "reference" else (trial, frozen)
    try:
        print(json.dumps(run(session_of(model), files, Path(model).parent, int(count))))
    except Exception as error:
        sys.exit(f"ONNX Runtime cannot run the model: {' '.join(str(error).split())}")


if __name__ == "__main__":
    main()
