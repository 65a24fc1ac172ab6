"""`check` and `fix`, through the command's JSON report."""

import json
import os
import subprocess
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from ._installation import command_path
from ._report import Error, Report, report_from_json

AnyPath = str | os.PathLike[str]
Plugins = Literal["prefer", "never", "require"]
Shapes = Mapping[str, Sequence[int]]


def check(
    model: AnyPath,
    *,
    target: str | None = None,
    plugins: Plugins | None = None,
    min_shapes: Shapes | None = None,
    max_shapes: Shapes | None = None,
    mappings: Sequence[str] = (),
    operators: Sequence[AnyPath] = (),
) -> Report:
    """Judges the ONNX file as it stands, and says which findings `fix` repairs.

    The options and their defaults are the command's; `mappings` holds values of `--map`, and
    `operators` the files of `--operators`. Blockers are in the report. Bad input raises `Error`.
    """
    return _run(["check"], model, target, plugins, min_shapes, max_shapes, mappings, operators)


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
) -> Report:
    """Writes the fixed model to `output`, even if blockers remain, and judges it.

    The options are those of `check`.
    """
    action = ["fix", f"--output={os.fspath(output)}"]
    return _run(action, model, target, plugins, min_shapes, max_shapes, mappings, operators)


def _run(
    action: list[str],
    model: AnyPath,
    target: str | None,
    plugins: Plugins | None,
    min_shapes: Shapes | None,
    max_shapes: Shapes | None,
    mappings: Sequence[str],
    operators: Sequence[AnyPath],
) -> Report:
    options = [
        ("target", target),
        ("plugins", plugins),
        ("min-shapes", _spell(min_shapes)),
        ("max-shapes", _spell(max_shapes)),
        *(("map", it) for it in _several(mappings)),
        *(("operators", it) for it in _several(operators)),
    ]
    flags = [f"--{name}={value}" for name, value in options if value is not None]
    printed = _command(*action, *flags, "--json", "--with-text", "--", os.fspath(model))
    return report_from_json(printed["report"], printed["text"])


def contracts_in(operators: Sequence[AnyPath]) -> list[dict[str, Any]]:
    """The contracts in the files of `--operators`, which the command has checked."""
    catalogs = [_command("catalog", "--", file) for file in _several(operators)]
    return [it["contract"] for catalog in catalogs for it in catalog["operators"]]


def _command(*arguments: str) -> Any:
    command = [os.fspath(command_path()), *arguments]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    if done.returncode not in (0, 1):
        cause = done.stderr.removeprefix("error: ").partition("\n\nFor more information")[0].strip()
        raise Error(cause or f"trtmend ended with status {done.returncode}")
    return json.loads(done.stdout)


def _several(given: AnyPath | Sequence[AnyPath]) -> list[str]:
    """One alone is a list of one, and not of its letters."""
    return [os.fspath(it) for it in ([given] if isinstance(given, str | os.PathLike) else given)]


def _spell(shapes: Shapes | None) -> str | None:
    if not shapes:
        return None
    return ",".join(f"{name}:{'x'.join(map(str, shape))}" for name, shape in shapes.items())
