"""`export` and its options."""

import os
import tempfile
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor

from .._command import AnyPath, Plugins, Precision, Shapes
from .._report import Error
from ._call import Call, Model
from ._dynamo import Dynamo
from ._exporters import Exporter, is_scripted
from ._job import ExportReport, Job
from ._torchscript import TorchScript

# The exporters keep global state, and so do our patches.
_one_at_a_time = threading.RLock()


def export(
    model: Model,
    args: Any = (),
    path: AnyPath | None = None,
    *,
    f: AnyPath | None = None,
    kwargs: Mapping[str, Any] | None = None,
    input_names: Sequence[str] | None = None,
    dynamo: bool | None = None,
    target: str | None = None,
    plugins: Plugins | None = None,
    min_shapes: Shapes | None = None,
    max_shapes: Shapes | None = None,
    mappings: Sequence[str] = (),
    operators: Sequence[AnyPath] = (),
    disable: Sequence[str] = (),
    precision: Precision | None = None,
    keep_float32: Sequence[str] = (),
    precision_tolerance: float | None = None,
    libraries: Mapping[str, str] | None = None,
    capacities: Sequence[int] | Literal["measured"] = (),
    verify: bool = True,
    verify_inputs: Sequence[Any] = (),
    tolerance: float | None = None,
    trust_trace: bool = False,
    engine: AnyPath | None = None,
    build_options: Mapping[str, Any] | None = None,
    **options: Any,
) -> ExportReport:
    """Exports the model in eval mode, fixes it for `target`, verifies it, and writes it to `path`.

    On an error nothing is written. If blockers remain or verification is not possible, the file is
    written with a warning, and the report says so. The model is left as it was.

    Args:
        args, kwargs: The example. Its tensors become the inputs, and all else is constant.
        f: `torch.onnx.export`'s name for `path`.
        input_names: By default, the names of the parameters of `forward`.
        dynamo: By default TorchScript's exporter goes first, or dynamo with `dynamic_shapes`, and
            the other is tried if that fails.
        target, plugins, min_shapes, max_shapes, mappings, operators, disable: As for `trtmend.fix`.
        precision, keep_float32, precision_tolerance: As for `trtmend.fix`, where the last is
            `tolerance`. The error is measured on the example and `verify_inputs`.
        libraries: For each module of yours that is a copy of a known library, that library's name.
        capacities: For each sparse layer that makes new sites, how many it has room for; or
            "measured", on the example and `verify_inputs`. The model then gains the output
            `overflow`. By default there is room for all that can occur.
        verify: Whether to compare the file, in ONNX Runtime, with eager PyTorch.
        verify_inputs: Further values of `args` to compare on, each with any keyword arguments as a
            last dict.
        tolerance: The error allowed in a float, relative to its size plus the output's median
            size. By default 1e-3, or 2e-2 with float16.
        trust_trace: Accepts a model that reads its input's values or a varying length in Python,
            or calls an extension.
        engine: Where to write an engine too. The target is then the installed TensorRT's.
        build_options: For `trtmend.build`, such as `timeout`.
        options: For `torch.onnx.export`, such as `output_names`, `dynamic_axes`, `dynamic_shapes`.

    Raises:
        ExportError: The model cannot be exported faithfully.
        VerificationError: The file and PyTorch disagree.
    """
    destination = path if f is None else f
    if not isinstance(destination, str | os.PathLike) or None not in (path, f):
        raise Error("export needs one path to write to, as `path` or as `f`.")
    if capacities != "measured" and not all(isinstance(it, int) and it > 0 for it in capacities):
        raise Error('capacities must be a list of positive integers, or "measured".')
    example = Call.of(model, args, kwargs)
    if len(input_names := list(input_names or [])) > len(example.names):
        raise Error(f"There are more input_names than the tensors {', '.join(example.names)}.")
    job = Job(
        model,
        example,
        names=[*input_names, *example.names[len(input_names) :]],
        verifies=verify,
        samples=_other_inputs(model, example, verify_inputs),
        capacities=capacities,
        tolerance=tolerance,
        trust_trace=trust_trace,
        libraries=libraries or {},
        exporting=options,
        narrowing={
            "precision": precision,
            "keep_float32": keep_float32,
            "tolerance": precision_tolerance,
        },
        fixing={
            "target": target or (None if engine is None else "auto"),
            "plugins": plugins,
            "min_shapes": min_shapes,
            "max_shapes": max_shapes,
            "mappings": mappings,
            "operators": operators,
            "disable": disable,
            "python": (build_options or {}).get("python"),
        },
    )
    folder = Path(destination).parent
    if not folder.is_dir():
        raise Error(f"There is no folder {folder} to write to.")
    with (
        _one_at_a_time,
        _evaluating(model),
        tempfile.TemporaryDirectory(prefix=".trtmend-", dir=folder) as scratch,
    ):
        outcome = job.first_that_works(_exporters(model, dynamo, options), Path(scratch), dynamo)
        report = job.finish(outcome, Path(destination), engine, build_options or {})

    if verify and not report.verified:
        warnings.warn(report.verification, stacklevel=2)
    lines = outcome.exporter.node_lines
    near_misses = [it for it in report.warnings if it.check == "near-miss"]
    for findings, what in (
        (near_misses, "keeps plain PyTorch that is nearly one of our operators"),
        (report.blockers, f"has blockers for {report.target}"),
    ):
        told = [
            f"{it}\n  It comes from {lines[it.node]}" if it.node and it.node in lines else str(it)
            for it in findings
        ]
        if told:
            warnings.warn("\n".join([f"{destination} {what}:", *told]), stacklevel=2)
    return report


def _exporters(
    model: Model, dynamo: bool | None, options: Mapping[str, Any]
) -> list[type[Exporter]]:
    if is_scripted(model):
        return [TorchScript]
    prefers_dynamo = options.get("dynamic_shapes") is not None if dynamo is None else dynamo
    return [Dynamo, TorchScript] if prefers_dynamo else [TorchScript, Dynamo]


def _other_inputs(model: Model, example: Call, verify_inputs: Sequence[Any]) -> list[list[Tensor]]:
    if not isinstance(verify_inputs, Sequence):
        raise Error("verify_inputs must be a list, of further values of `args`.")
    calls = [Call.of(model, it) for it in verify_inputs]
    if any(sorted(it.names) != sorted(example.names) for it in calls):
        raise Error(f"Each of verify_inputs must have the tensors {', '.join(example.names)}.")
    named = [dict(zip(it.names, it.tensors, strict=True)) for it in calls]
    return [[it[name] for name in example.names] for it in named]


@contextmanager
def _evaluating(model: Model) -> Iterator[None]:
    layers = list(model.modules()) if isinstance(model, torch.nn.Module) else []
    # A frozen module has no mode.
    modes = {it: it.training for it in layers if hasattr(it, "training")}
    try:
        if any(modes.values()):
            layers[0].eval()
        with torch.no_grad():
            yield
    finally:
        for layer, mode in modes.items():
            layer.training = mode
