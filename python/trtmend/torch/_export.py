"""Exports, fixes and verifies."""

import os
import tempfile
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.parameter import is_lazy

from .._command import AnyPath, Plugins, Shapes, contracts_in, fix
from .._report import Engine, Error, Report
from ._attempt import Written, attempt
from ._call import Call, Model, copies
from ._contract import Contract
from ._dependence import inputs_of_outputs
from ._dynamo import Dynamo
from ._engine import build_for_example, save_arrays, tuned_for_example
from ._errors import CannotVerifyError, ExporterError, ExportError
from ._exporters import Exporter, is_scripted
from ._judge import Judge
from ._profile import Profile, axes_of
from ._program import Program
from ._runtime import Runtime
from ._snapshot import Snapshot, public_keys
from ._substitutes import Substitutes
from ._torchscript import TorchScript
from ._verify import Verifier
from ._watch import Watch

# The exporters keep global state, and so do our patches.
_one_at_a_time = threading.RLock()

WRAPPER = """\
    class Wrapper(torch.nn.Module):
        def __init__(self, model):
            super().__init__()
            self.model = model

        def forward(self, data):
            self.model.set_input(data)  # Or however the model gets its data.
            return self.model()"""


@dataclass(frozen=True)
class ExportReport(Report):
    """The report of `trtmend.fix` or `trtmend.build`, and what the export found."""

    verified: bool
    """Whether the file agreed with PyTorch, also on inputs other than the example."""
    verification: str
    """What was compared and what was not, or why nothing could be."""
    dynamo: bool = False
    """Whether the dynamo exporter wrote the file."""
    state: dict[str, str] = field(default_factory=dict)
    """Each input that carries state, and the output that it is fed from in the next frame."""
    state_path: str | None = None
    """The `.npz` file with the first value of each of those inputs."""
    engine: Engine | None = None
    """What the builder did, if an engine was asked for."""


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
    libraries: Mapping[str, str] | None = None,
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
        target, plugins, min_shapes, max_shapes, mappings, operators: As for `trtmend.fix`.
        libraries: For each module of yours that is a copy of a known library, that library's name.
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
    example = Call.of(model, args, kwargs)
    if len(input_names := list(input_names or [])) > len(example.names):
        raise Error(f"There are more input_names than the tensors {', '.join(example.names)}.")
    job = _Job(
        model,
        example,
        names=[*input_names, *example.names[len(input_names) :]],
        others=_other_inputs(model, example, verify_inputs) if verify else None,
        tolerance=tolerance,
        trust_trace=trust_trace,
        libraries=libraries or {},
        exporting=options,
        fixing={
            "target": target or (None if engine is None else "auto"),
            "plugins": plugins,
            "min_shapes": min_shapes,
            "max_shapes": max_shapes,
            "mappings": mappings,
            "operators": operators,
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
    if report.blockers:
        lines = outcome.exporter.node_lines
        blockers = "\n".join(
            f"{it}\n  It comes from {lines[it.node]}" if it.node and it.node in lines else str(it)
            for it in report.blockers
        )
        warnings.warn(f"{destination} has blockers for {report.target}:\n{blockers}", stacklevel=2)
    return report


@dataclass(frozen=True)
class _Outcome:
    exporter: Exporter
    written: Written
    assumptions: list[str]
    verified: bool
    verification: str
    remark: str = ""


@dataclass
class _Job:
    model: Model
    example: Call
    names: list[str]
    others: list[list[Tensor]] | None
    """The user's further inputs, or None if nothing is to be verified."""
    tolerance: float | None
    trust_trace: bool
    libraries: Mapping[str, str]
    exporting: dict[str, Any]
    fixing: dict[str, Any]

    def first_that_works(
        self, kinds: list[type[Exporter]], folder: Path, chosen: bool | None
    ) -> _Outcome:
        outside = [Contract(it) for it in contracts_in(self.fixing["operators"])]
        substitutes = Substitutes(self.libraries, outside)
        self._materialize()
        # A second try writes as many files as the first would have.
        options = {"external_data": kinds[0] is Dynamo} | self.exporting
        snapshot, failures = Snapshot(self.model), list[ExportError]()
        for kind in kinds:
            watch = Watch(self.trust_trace)
            exporter = kind(self.model, snapshot, watch, substitutes, options)
            try:
                outcome = self._try(exporter, Path(folder, f"{kind.__name__}.onnx"))
            except ExportError as error:
                failures.append(error)
                may_retry = chosen is None and not (self.trust_trace or exporter.is_irreplaceable)
                if isinstance(error, ExporterError) and may_retry:
                    continue
                break
            for failure in failures:
                cause = " ".join(str(failure).split("\n")[:2])
                remark = f"The file is from {kind.name}, as {kinds[0].name} failed: {cause}"
                return replace(outcome, remark=remark)
            return outcome
        first, *later = failures
        for failure in later:
            cause = "\n".join(str(failure).split("\n")[:3])
            how = "in the same way." if cause in str(first) else f"too: {cause}"
            first.args = (f"{first}\n\nThen {kinds[1].name} was tried, and failed {how}",)
        raise first

    def _materialize(self) -> None:
        """A lazy layer would get other weights in each run."""
        layers = self.model if isinstance(self.model, torch.nn.Module) else None
        if layers is not None and any(map(is_lazy, layers.parameters())):
            self.example.run(self.model, copies(self.example.tensors))

    def _try(self, exporter: Exporter, path: Path) -> _Outcome:
        axes = axes_of(self.model, self.example, self.names, self.exporting)
        bounds = self.fixing["min_shapes"], self.fixing["max_shapes"]
        profile = Profile(self.example.tensors, self.names, axes, *bounds)
        program = Program(self.model, self.example, exporter.snapshot)
        written = attempt(exporter, program, profile, self.names, path)
        dependence = inputs_of_outputs(path)
        self._check_inputs_are_used(written, dependence)
        assumptions = [*exporter.substitutes.assumptions, *exporter.watch.assumptions]
        outcome = _Outcome(exporter, written, assumptions, False, "Not verified, as verify=False.")
        if self.others is None:
            return outcome
        # On a file of its own, so that a wrong one never takes the place of the user's.
        fix(path, trial := path.with_name("fixed.onnx"), **self.fixing)
        try:
            runtime = Runtime(trial, path, self.fixing["operators"])
            judge = Judge(
                written.program, runtime, written.inputs, self.tolerance, exporter.substitutes
            )
            summary = Verifier(judge, profile, dependence).verify(self.others)
        except CannotVerifyError as error:
            return replace(outcome, verification=f"Not verified: {error}")
        return replace(outcome, verified=True, verification=f"Verified: {summary}")

    def _check_inputs_are_used(
        self, written: Written, dependence: Mapping[str, frozenset[str]]
    ) -> None:
        used = frozenset[str]().union(*dependence.values())
        tensors = zip(self.names, self.example.tensors, strict=True)
        unused = {id(tensor): name for name, tensor in tensors if name not in used}
        places = written.program.snapshot.places
        causes = [
            f"No output depends on the input {unused[id(it)]}, but the model holds that tensor as "
            f"`{'.'.join(public_keys(path))}`, so it would become a weight"
            for path, it in places.items()
            if id(it) in unused
        ]
        causes += (
            [] if used else ["No output depends on any input, so the file would be a constant"]
        )
        if causes:
            raise ExportError(
                f"{causes[0]}. If the model gets its data in another way than through the "
                f"arguments of `forward`, export a wrapper:\n\n{WRAPPER}"
            )

    def finish(
        self, outcome: _Outcome, path: Path, engine: AnyPath | None, building: Mapping[str, Any]
    ) -> ExportReport:
        written = outcome.written
        inputs = dict(zip(written.inputs, written.program.inputs, strict=True))
        report = tuned_for_example(fix(written.path, path, **self.fixing), inputs, self.fixing)
        if engine is not None:
            options = self.fixing | {"onnx": path, **building}
            report = build_for_example(written.path, engine, inputs, **options)
        notes = [f"The export assumed: {it}" for it in outcome.assumptions]
        notes += [outcome.remark] if outcome.remark else []
        state_path = str(path.with_suffix(".state.npz")) if written.state else None
        if state_path:
            save_arrays(Path(state_path), {name: inputs[name] for name in written.state})
            pairs = ", ".join(f"{output} as {name}" for name, output in written.state.items())
            notes.append(
                f"The model keeps state. Start from {state_path}, and after each frame feed "
                f"{pairs}."
            )
        fields: dict[str, Any] = vars(report) | {
            "assumptions": outcome.assumptions + report.assumptions,
            "text": "\n".join([str(report), "", *notes, outcome.verification]),
        }
        return ExportReport(
            **fields,
            verified=outcome.verified,
            verification=outcome.verification,
            dynamo=isinstance(outcome.exporter, Dynamo),
            state=written.state,
            state_path=state_path,
        )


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
