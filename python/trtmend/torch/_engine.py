"""From an exported file to an engine that is tuned for the example."""

import re
import shlex
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from torch import Tensor

from .._command import AnyPath, build, spelled
from .._report import BuildReport, Report

SHAPES_FLAG = re.compile("--(min|opt|max)Shapes=(.*)")


def build_for_example(
    exported: Path, engine: AnyPath, example: Mapping[str, Tensor], **options: Any
) -> BuildReport:
    """The engine is also run on the example, unless the options say otherwise."""
    declared = onnx.load(exported, load_external_data=False).graph.input
    taken = {it.name: example[it.name] for it in declared if it.name in example}
    dynamic = [
        it.name for it in declared if any(axis.dim_param for axis in it.type.tensor_type.shape.dim)
    ]
    own: dict[str, Any] = {
        "opt_shapes": {name: _nearest_shape(name, taken[name], options) for name in dynamic}
    }
    if all(tuple(taken[name].shape) == shape for name, shape in own["opt_shapes"].items()):
        own["inputs"] = exported.with_name("inputs.npz")
        save_arrays(own["inputs"], taken)
    return build(exported, engine, **own | options)


def tuned_for_example(
    report: Report, example: Mapping[str, Tensor], given: Mapping[str, Any]
) -> Report:
    """The command knows no example. So in its line for trtexec, that becomes the usual shape, and
    an end of the profile that the user has not `given` reaches as far."""
    words = shlex.split(report.next_command)
    found = [SHAPES_FLAG.match(it) for it in words]
    flags = {it[1]: _parsed(it[2]) for it in found if it}
    if len(flags) < 3:
        return report
    for name in flags["opt"].keys() & example.keys():
        usual = flags["opt"][name] = _nearest_shape(name, example[name], given)
        flags["min"][name] = tuple(map(min, flags["min"][name], usual))
        flags["max"][name] = tuple(map(max, flags["max"][name], usual))
    line = shlex.join(
        f"--{flag[1]}Shapes={spelled(flags[flag[1]])}" if flag else word
        for word, flag in zip(words, found, strict=True)
    )
    text = str(report).replace(report.next_command, line)
    return replace(report, next_command=line, text=text)


def save_arrays(path: Path, tensors: Mapping[str, Tensor]) -> None:
    """As `numpy.savez` does, which would take the name `file` for its own parameter."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, tensor in tensors.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, tensor.numpy(force=True))


def _parsed(shapes: str) -> dict[str, tuple[int, ...]]:
    pairs = (it.rpartition(":") for it in shapes.split(",") if it)
    return {name: tuple(int(it) for it in shape.split("x") if it) for name, _, shape in pairs}


def _nearest_shape(name: str, tensor: Tensor, bounds: Mapping[str, Any]) -> tuple[int, ...]:
    """The tensor's shape, within `min_shapes` and `max_shapes`."""
    least, most = (
        (bounds.get(end) or {}).get(name, tensor.shape) for end in ("min_shapes", "max_shapes")
    )
    return tuple(
        low if length < low else min(length, high)
        for length, low, high in zip(tensor.shape, least, most, strict=False)
    )
