"""Runs an engine and a model on the same inputs, with Polygraphy's runners, and compares them."""

from __future__ import annotations

import importlib
import importlib.util
import os
from pathlib import Path
from typing import Any

from engines import Engines
from installation import UsageError, gpu_capability, path

# TensorRT's shape tensors are no longer.
MOST_VALUES = 64
NEEDED = ["numpy", "onnxruntime", "polygraphy"]


def describe_inputs(file: list[int]) -> dict[str, Any]:
    """The type and shape of each array in an .npz file, and the values of small integer ones."""
    return {
        name: {
            "element": array.dtype.name,
            "shape": array.shape,
            "values": array.ravel().tolist()
            if array.dtype.kind == "i" and array.size <= MOST_VALUES
            else None,
        }
        for name, array in _read(path(file)).items()
    }


def obstacle() -> dict[str, Any] | None:
    """Why no engine can be run here, if so."""
    if gpu_capability() is None:
        return {"no_gpu": None}
    missing = [name for name in NEEDED if importlib.util.find_spec(name) is None]
    return {"missing": missing} if missing else None


def compare(
    engines: Engines,
    engine: list[int],
    reference: list[int],
    libraries: list[list[int]],
    inputs: list[dict[str, Any]],
    file: list[int] | None,
    tolerance: float,
) -> dict[str, Any]:
    """How each output that differs does so, or why the two could not both be run."""
    engines.prepare(libraries)
    os.environ["POLYGRAPHY_USE_TENSORRT_RTX"] = "1" if engines.is_rtx else "0"
    onnxrt = importlib.import_module("polygraphy.backend.onnxrt")
    trt = importlib.import_module("polygraphy.backend.trt")

    try:
        feed = _seeded(inputs) if file is None else _read(path(file))
        with onnxrt.OnnxrtRunner(onnxrt.SessionFromOnnx(path(reference))) as runner:
            expected = _infer(runner, feed)
    except Exception as error:
        return {"not_run": f"ONNX Runtime cannot run the model: {error}"}
    try:
        runner = trt.TrtRunner(trt.EngineFromBytes(Path(path(engine)).read_bytes()))
        runner.activate()
    except Exception as error:
        return {"not_run": f"Polygraphy cannot load the engine: {error}"}
    engines.tell("stage", "run")
    try:
        got = _infer(runner, feed)
    except Exception as error:
        return {"failed": str(error)}
    finally:
        runner.deactivate()
    differences = {name: difference(got.get(name), it, tolerance) for name, it in expected.items()}
    return {"differences": {name: how for name, how in differences.items() if how}}


def difference(got: Any, expected: Any, tolerance: float) -> str | None:
    """Floats may be off by `tolerance` of the largest. Of others, that share may differ."""
    import numpy as np

    if got is None:
        return "the engine does not give it"
    if got.shape != expected.shape:
        return f"its shape is {list(got.shape)}, not {list(expected.shape)}"
    if expected.dtype.kind == "f":
        largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
        allowed, margin = 0.0, tolerance * largest + 1e-7
        differs = ~np.isclose(got, expected, rtol=0, atol=margin, equal_nan=True)
    else:
        # Rounding can tip an ArgMax or a comparison.
        allowed, differs = tolerance * expected.size, np.asarray(got != expected)
    if differs.sum() <= allowed:
        return None
    first = tuple(int(it) for it in np.argwhere(differs)[0])
    return (
        f"{differs.sum()} of its {expected.size} elements differ, "
        f"the first at {list(first)}: {got[first]:.6g}, not {expected[first]:.6g}"
    )


def _infer(runner: Any, feed: dict[str, Any]) -> dict[str, Any]:
    import numpy as np

    # An engine may take int32 for int64, and float32 for float64.
    types = runner.get_input_metadata(use_numpy_dtypes=True)
    fed = {name: feed[name].astype(it.dtype, order="C") for name, it in types.items()}
    # The runner owns the memory of its results.
    return {name: np.array(it) for name, it in runner.infer(fed).items()}


def _read(file: str) -> dict[str, Any]:
    try:
        import numpy as np

        with open(file, "rb") as opened:
            return dict(np.lib.npyio.NpzFile(opened))
    except Exception as error:
        raise UsageError(f"cannot read {file} as NumPy's .npz: {error}") from error


def _seeded(inputs: list[dict[str, Any]]) -> dict[str, Any]:
    import numpy as np

    random = np.random.default_rng(0)

    def values(given: dict[str, Any]) -> Any:
        shape = given["shapes"][1]
        if given["values"] is not None:
            return np.reshape(given["values"][1], shape)
        # Most indices, masks and counts may be 0 or 1.
        return random.random(shape) if "float" in given["element"] else random.integers(0, 2, shape)

    return {given["name"]: np.asarray(values(given)) for given in inputs}
