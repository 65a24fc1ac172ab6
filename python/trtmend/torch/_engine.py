"""From an exported file to an engine."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from torch import Tensor

from .._command import AnyPath, build
from .._report import BuildReport


def build_for_example(
    exported: Path, engine: AnyPath, example: Mapping[str, Tensor], **options: Any
) -> BuildReport:
    """Tunes the engine for the example, and runs it on that, unless the options say otherwise."""
    declared = onnx.load(exported, load_external_data=False).graph.input
    taken = {it.name: example[it.name] for it in declared if it.name in example}
    dynamic = [
        it.name for it in declared if any(axis.dim_param for axis in it.type.tensor_type.shape.dim)
    ]
    own: dict[str, Any] = {
        "opt_shapes": {name: nearest_shape(name, taken[name], options) for name in dynamic}
    }
    if all(tuple(taken[name].shape) == shape for name, shape in own["opt_shapes"].items()):
        own["inputs"] = exported.with_name("inputs.npz")
        arrays: dict[str, Any] = {name: it.numpy(force=True) for name, it in taken.items()}
        np.savez(own["inputs"], **arrays)
    return build(exported, engine, **own | options)


def nearest_shape(name: str, tensor: Tensor, bounds: Mapping[str, Any]) -> tuple[int, ...]:
    """The tensor's shape, within `min_shapes` and `max_shapes`."""
    least, most = (
        (bounds.get(end) or {}).get(name, tensor.shape) for end in ("min_shapes", "max_shapes")
    )
    return tuple(
        low if length < low else min(length, high)
        for length, low, high in zip(tensor.shape, least, most, strict=True)
    )
