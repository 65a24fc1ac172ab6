"""Exports, fixes and verifies."""

import functools
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch.utils import _pytree as pytree

from .._command import AnyPath, Plugins, Shapes, contracts_in, fix
from .._report import Engine, Error, Report
from ._call import Call, Model
from ._contract import Contract
from ._engine import build_for_example
from ._errors import ExportError, VerificationError
from ._exporters import is_scripted, with_dynamo, with_torchscript
from ._libraries import export_handlers
from ._placeholder import placeholder_handlers
from ._redirect import redirected
from ._verify import CannotVerifyError, Verifier
from ._watch import Watch

# The exporters keep global state, and so do our patches.
_one_at_a_time = threading.RLock()


@dataclass(frozen=True)
class ExportReport(Report):
    """The report of `trtmend.fix`, and the outcome of the verification."""

    verified: bool
    """Whether the file agreed with PyTorch, also on inputs other than the example."""
    verification: str
    """What was compared, or why nothing could be."""
    engine: Engine | None = None
    """What the builder did, if an engine was asked for."""


def export(
    model: Model,
    args: Any,
    path: AnyPath,
    *,
    kwargs: Mapping[str, Any] | None = None,
    input_names: Sequence[str] | None = None,
    dynamo: bool | None = None,
    target: str | None = None,
    plugins: Plugins | None = None,
    min_shapes: Shapes | None = None,
    max_shapes: Shapes | None = None,
    mappings: Sequence[str] = (),
    operators: Sequence[AnyPath] = (),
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
    written with a warning, and the report says so.

    Args:
        args, kwargs: The example. Its tensors become the inputs, and all else is constant.
        input_names: By default, the names of the parameters of `forward`.
        dynamo: By default only with `dynamic_shapes`, and never for a scripted module.
        target, plugins, min_shapes, max_shapes, mappings, operators: As for `trtmend.fix`.
        verify: Whether to compare the file, in ONNX Runtime, with eager PyTorch.
        verify_inputs: Further values of `args` to compare on, each with any keyword arguments as a
            last dict. By default the example is perturbed, and its dynamic axes doubled.
        tolerance: The error allowed in a float, relative to its size plus the output's median
            size. By default 1e-3, or 2e-2 with float16.
        trust_trace: Accepts a model that reads its input's values in Python or calls an extension.
        engine: Where to write an engine too. The target is then the installed TensorRT's.
        build_options: For `trtmend.build`, such as `timeout`.
        options: For `torch.onnx.export`, such as `output_names`, `dynamic_axes`, `dynamic_shapes`.

    Raises:
        ExportError: The model cannot be exported faithfully.
        VerificationError: The file and PyTorch disagree.
    """
    example = Call.of(model, args, kwargs)
    others = _other_calls(model, example, verify_inputs)
    names = _input_names(example, input_names or [], options)
    has_shapes = options.get("dynamic_shapes") is not None
    uses_dynamo = (has_shapes if dynamo is None else dynamo) and not is_scripted(model)
    if has_shapes and not uses_dynamo:
        raise Error("The TorchScript exporter takes no dynamic_shapes, so give dynamic_axes.")
    exporter = with_dynamo if uses_dynamo else with_torchscript
    shared: dict[str, Any] = {
        "target": target or (None if engine is None else "auto"),
        "plugins": plugins,
        "min_shapes": min_shapes,
        "max_shapes": max_shapes,
        "mappings": mappings,
        "operators": operators,
        "python": (build_options or {}).get("python"),
    }
    fix_to: Callable[..., Report] = functools.partial(fix, **shared)
    outside = [Contract(it) for it in contracts_in(operators)]

    watch, assumptions = Watch(trust_trace), list[str]()
    verified, verification = False, "Not verified, as verify=False."
    with (
        _one_at_a_time,
        _evaluating(model),
        tempfile.TemporaryDirectory(prefix=".trtmend-", dir=Path(path).parent) as folder,
    ):
        exported = Path(folder, "exported.onnx")
        handlers = export_handlers(assumptions.append) | placeholder_handlers(outside)
        with _explained(), redirected(handlers, model):
            exporter(model, example, exported, watch, input_names=names, **options)
        if verify:  # On a file of its own, so that a wrong one never takes the place of `path`.
            trial = Path(folder, "fixed.onnx")
            fix_to(exported, trial)
            limits = _max_lengths(options.get("dynamic_shapes"))
            verifier = Verifier(
                model, example, names, tolerance, max_shapes or {}, limits, operators
            )
            try:
                verified, verification = True, f"Verified: {verifier.verify(trial, others)}"
            except CannotVerifyError as error:
                verification = f"Not verified: {error}"
            except VerificationError as error:
                raise VerificationError(f"{error}{_suspects(watch)}") from error.__cause__
        report = fix_to(exported, path)
        if engine is not None:
            inputs = dict(zip(names, example.tensors, strict=True))
            building = shared | {"onnx": path, **(build_options or {})}
            report = build_for_example(exported, engine, inputs, **building)

    if not verified:
        verification += _suspects(watch)
    if verify and not verified:
        warnings.warn(verification, stacklevel=2)
    if report.blockers:
        blockers = "\n".join(map(str, report.blockers))
        warnings.warn(f"{path} has blockers for {report.target}:\n{blockers}", stacklevel=2)
    own = [*dict.fromkeys(assumptions + watch.assumptions)]
    text = "\n".join([str(report), "", *(f"The export assumed: {it}" for it in own), verification])
    fields: dict[str, Any] = vars(report) | {"assumptions": own + report.assumptions, "text": text}
    return ExportReport(**fields, verified=verified, verification=verification)


def _other_calls(model: Model, example: Call, verify_inputs: Sequence[Any]) -> list[Call]:
    if not isinstance(verify_inputs, Sequence):
        raise Error("verify_inputs must be a list, of further values of `args`.")
    calls = [Call.of(model, it) for it in verify_inputs]
    if any(it.names != example.names for it in calls):
        raise Error(f"Each of verify_inputs must have the tensors {', '.join(example.names)}.")
    return calls


def _input_names(example: Call, given: Sequence[str], options: Mapping[str, Any]) -> list[str]:
    if len(given) > len(example.names):
        raise Error(f"There are more input_names than the tensors {', '.join(example.names)}.")
    names = [*given, *example.names[len(given) :]]
    # The exporter would only warn, and leave the axes static.
    known = [*names, *(options.get("output_names") or [])]
    if unknown := [it for it in options.get("dynamic_axes") or [] if it not in known]:
        raise Error(f"dynamic_axes names {unknown[0]}, which is not one of {', '.join(known)}.")
    return names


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


@contextmanager
def _explained() -> Iterator[None]:
    """Unwraps our own errors from the exporter's, and adds the remedy to those."""
    try:
        yield
    except torch.onnx.OnnxExporterError as error:
        cause: BaseException = error
        while not isinstance(cause, ExportError) and cause.__cause__:
            cause = cause.__cause__
        if isinstance(cause, ExportError):
            raise cause from None
        summary = str(cause).strip().partition("\n")[0]
        raise ExportError(
            f"PyTorch's exporter failed: {summary}\nThe other exporter (see `dynamo`) or a newer "
            "opset_version may succeed. A custom operator needs trtmend.torch.placeholder."
        ) from error


def _suspects(watch: Watch) -> str:
    return "".join(
        f"\nThe trace took a length as constant at {it}" for it in sorted(watch.python_lengths)[:5]
    )


def _max_lengths(dynamic_shapes: Any) -> dict[str, float]:
    dims = [it for it in pytree.tree_leaves(dynamic_shapes) if hasattr(it, "__name__")]
    return {dim.__name__: float(dim.max) for dim in dims}
