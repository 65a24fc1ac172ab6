"""`check`, `fix` and `build`, through the command's JSON report."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from ._process import Progress, run_command
from ._report import BuildReport, Report, report_from_json

AnyPath = str | os.PathLike[str]
Plugins = Literal["prefer", "never", "require", "onnxruntime"]
Precision = Literal["fp32", "fp16", "bf16"]
Shapes = Mapping[str, Sequence[int]]

REPEATED = {"mappings": "map", "operators": "operators", "load": "load"}
REPEATED |= {
    "disable": "disable",
    "apply": "apply",
    "inputs": "inputs",
    "keep_float32": "keep-float32",
}


def check(
    model: AnyPath,
    *,
    target: str | None = None,
    plugins: Plugins | None = None,
    min_shapes: Shapes | None = None,
    max_shapes: Shapes | None = None,
    mappings: Sequence[str] = (),
    operators: Sequence[AnyPath] = (),
    precision: Precision | None = None,
    keep_float32: Sequence[str] = (),
    inputs: AnyPath | Sequence[AnyPath] | None = None,
    tolerance: float | None = None,
    disable: Sequence[str] = (),
    apply: Sequence[str] = (),
    python: AnyPath | None = None,
) -> Report:
    """Judges the ONNX file as it stands, and says which findings `fix` repairs.

    The options and their defaults are the command's, but `python` is by default the running one.
    `mappings` holds values of `--map`. Blockers are in the report. Bad input raises `Error`.
    """
    return report_from_json(Report, _run("check", **locals()))


def fix(
    model: AnyPath,
    output: AnyPath,
    *,
    target: str | None = None,
    plugins: Plugins | None = None,
    min_shapes: Shapes | None = None,
    max_shapes: Shapes | None = None,
    mappings: Sequence[str] = (),
    operators: Sequence[AnyPath] = (),
    precision: Precision | None = None,
    keep_float32: Sequence[str] = (),
    inputs: AnyPath | Sequence[AnyPath] | None = None,
    tolerance: float | None = None,
    disable: Sequence[str] = (),
    apply: Sequence[str] = (),
    python: AnyPath | None = None,
) -> Report:
    """Writes the fixed model to `output`, even if blockers remain, and judges it.

    The options are those of `check`.
    """
    return report_from_json(Report, _run("fix", **locals()))


def build(
    model: AnyPath,
    output: AnyPath,
    *,
    onnx: AnyPath | None = None,
    reduced: AnyPath | None = None,
    target: str = "auto",
    plugins: Plugins | None = None,
    min_shapes: Shapes | None = None,
    opt_shapes: Shapes | None = None,
    max_shapes: Shapes | None = None,
    mappings: Sequence[str] = (),
    operators: Sequence[AnyPath] = (),
    precision: Precision | None = None,
    keep_float32: Sequence[str] = (),
    inputs: AnyPath | Sequence[AnyPath] | None = None,
    tolerance: float | None = None,
    disable: Sequence[str] = (),
    apply: Sequence[str] = (),
    python: AnyPath | None = None,
    load: Sequence[AnyPath] = (),
    timeout: int | None = None,
    max_builds: int | None = None,
    no_run: bool = False,
    progress: Progress | None = None,
) -> BuildReport:
    """Fixes the model, builds it with TensorRT into the engine `output`, and repairs what fails.

    The options are those of `check` and of the command. `progress`, such as `print`, is told each
    step. If there is no engine, `engine.built` is false in the report, and its blockers say why.
    """
    return report_from_json(BuildReport, _run("build", **locals()))


def contracts_in(operators: Sequence[AnyPath]) -> list[dict[str, Any]]:
    """The contracts in the files of `--operators`, which the command has checked."""
    catalogs = [run_command(["catalog", "--", file]) for file in _several(operators)]
    return [it["contract"] for catalog in catalogs for it in catalog["operators"]]


def spelled(shapes: Shapes) -> str:
    return ",".join(f"{name}:{'x'.join(map(str, shape))}" for name, shape in shapes.items())


def _run(action: str, model: AnyPath, progress: Progress | None = None, **options: Any) -> Any:
    if action == "build" or options["target"] == "auto" or options["inputs"]:
        options["python"] = options["python"] or sys.executable or None
    flags = [flag for name, value in options.items() for flag in _flags(name, value)]
    return run_command([action, *flags, "--json", "--with-text", "--", os.fspath(model)], progress)


def _flags(name: str, value: Any) -> list[str]:
    flag = f"--{name.replace('_', '-')}"
    if value is None or value is False:
        return []
    if name in REPEATED:
        return [f"--{REPEATED[name]}={it}" for it in _several(value)]
    if isinstance(value, Mapping):
        return [f"{flag}={spelled(value)}"] if value else []
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    return [flag if value is True else f"{flag}={value}"]


def _several(given: AnyPath | Sequence[AnyPath]) -> list[str]:
    """One alone is a list of one, and not of its letters."""
    return [os.fspath(it) for it in ([given] if isinstance(given, str | os.PathLike) else given)]
