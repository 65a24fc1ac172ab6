"""One export: each exporter in turn until a file passes, and then the report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor
from torch.nn.parameter import is_lazy

from .._command import AnyPath, contracts_in, fix
from .._report import Engine, Report
from ._attempt import Written, attempt
from ._call import Call, Model, copies
from ._capacities import Capacities
from ._contract import Contract
from ._dependence import inputs_of_outputs
from ._dynamo import Dynamo
from ._engine import build_for_example, save_arrays, tuned_for_example
from ._errors import CannotVerifyError, ExporterError, ExportError, VerificationError
from ._exporters import Exporter
from ._judge import Judge
from ._profile import Profile, axes_of
from ._program import Program
from ._redirect import redirected
from ._runtime import Runtime
from ._snapshot import Snapshot, public_keys
from ._substitutes import Substitutes
from ._verify import Verifier
from ._watch import Watch

MATRIX_KEPT = (
    "The model keeps its matrices of distances, since Knn or BallQuery changed its results. "
    "`trtmend.torch.ops` has those two, if you want them anyway."
)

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


@dataclass(frozen=True)
class Outcome:
    exporter: Exporter
    written: Written
    assumptions: list[str]
    verified: bool
    verification: str
    apply: Sequence[str] = ()
    """The rules that `fix` is asked for, once their results have been compared."""
    remarks: Sequence[str] = ()


@dataclass
class Job:
    model: Model
    example: Call
    names: list[str]
    verifies: bool
    tolerance: float | None
    trust_trace: bool
    libraries: Mapping[str, str]
    capacities: Sequence[int] | Literal["measured"]
    samples: list[list[Tensor]]
    """The user's further inputs."""
    exporting: dict[str, Any]
    fixing: dict[str, Any]
    narrowing: dict[str, Any]
    """Further options of `fix`, for once the float32 file has been verified."""

    def first_that_works(
        self, kinds: list[type[Exporter]], folder: Path, chosen: bool | None
    ) -> Outcome:
        outside = [Contract(it) for it in contracts_in(self.fixing["operators"])]
        substitutes = Substitutes(self.model, self.libraries, outside)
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
                return replace(outcome, remarks=[*outcome.remarks, remark])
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

    def _capacities(self, exporter: Exporter) -> Capacities:
        if not isinstance(self.capacities, str):
            return Capacities(self.capacities)
        program, counts = Program(self.model, self.example, exporter.snapshot, Capacities()), []
        for frame in (self.example.tensors, *self.samples):
            with (
                exporter.snapshot.restoring(),
                redirected(exporter.substitutes.for_export(), self.model),
            ):
                program.as_written(copies(frame))
            counts.append(program.capacities.counts)
        return Capacities.around(counts)

    def _try(self, exporter: Exporter, path: Path) -> Outcome:
        axes = axes_of(self.model, self.example, self.names, self.exporting)
        bounds = self.fixing["min_shapes"], self.fixing["max_shapes"]
        profile = Profile(self.example.tensors, self.names, axes, *bounds)
        program = Program(self.model, self.example, exporter.snapshot, self._capacities(exporter))
        written = attempt(exporter, program, profile, self.names, path)
        dependence = inputs_of_outputs(path)
        self._check_inputs_are_used(written, dependence)
        assumptions = [*exporter.substitutes.assumptions, *exporter.watch.assumptions]
        outcome = Outcome(exporter, written, assumptions, False, "Not verified, as verify=False.")
        if not self.verifies:
            return outcome
        for apply in (["distance-matrix"], []):
            # On a file of its own, so that a wrong one never takes the place of the user's.
            report = fix(path, trial := path.with_name("fixed.onnx"), apply=apply, **self.fixing)
            outcome = replace(outcome, apply=apply)
            try:
                runtime = Runtime(trial, path, self.fixing["operators"])
                judge = Judge(
                    written.program, runtime, written.inputs, self.tolerance, exporter.substitutes
                )
                summary = Verifier(judge, profile, dependence).verify(self.samples)
                break
            except CannotVerifyError as error:
                return replace(outcome, verification=f"Not verified: {error}")
            except VerificationError:
                if not any(it.rule in apply for it in report.changes):
                    raise
                outcome = replace(outcome, remarks=[MATRIX_KEPT])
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

    def _samples_to_measure(self, written: Written) -> dict[str, Any]:
        if self.narrowing["precision"] in (None, "fp32"):
            return {}
        paths = []
        for number, tensors in enumerate([self.example.tensors, *self.samples]):
            paths.append(written.path.with_name(f"sample{number}.npz"))
            whole = [*tensors, *written.program.state.first.values()]
            save_arrays(paths[-1], dict(zip(written.inputs, whole, strict=True)))
        return {"inputs": paths}

    def finish(
        self, outcome: Outcome, path: Path, engine: AnyPath | None, building: Mapping[str, Any]
    ) -> ExportReport:
        written = outcome.written
        inputs = dict(zip(written.inputs, written.program.inputs, strict=True))
        narrowing = self.narrowing | self._samples_to_measure(written)
        report = fix(written.path, path, apply=outcome.apply, **self.fixing, **narrowing)
        report = tuned_for_example(report, inputs, self.fixing)
        if engine is not None:
            options = self.fixing | narrowing | {"onnx": path, **building}
            options["apply"] = [*outcome.apply, *building.get("apply", ())]
            report = build_for_example(written.path, engine, inputs, **options)
        notes = [f"The export assumed: {it}" for it in outcome.assumptions]
        notes += outcome.remarks
        if limits := written.program.capacities.limits:
            flag = written.outputs[-1 - len(written.state)]
            notes.append(
                f"The sparse layers have room for {', '.join(map(str, limits))} sites. If the "
                f"output {flag} is true, a frame had more, and the other outputs are wrong."
            )
        state_path = str(path.with_suffix(".state.npz")) if written.state else None
        if state_path:
            save_arrays(Path(state_path), {name: inputs[name] for name in written.state})
            pairs = ", ".join(f"{output} as {name}" for name, output in written.state.items())
            notes.append(
                f"The model keeps state. Start from {state_path}, and after each frame feed "
                f"{pairs}."
            )
        verification = outcome.verification
        if (narrow := report.precision) and narrow.error is not None:
            verification += (
                f" That is the float32 model. In {narrow.element}, your own inputs move each "
                f"output by up to {narrow.error:.2%} of its range."
            )
        fields: dict[str, Any] = vars(report) | {
            "assumptions": outcome.assumptions + report.assumptions,
            "text": "\n".join([str(report), "", *notes, verification]),
        }
        return ExportReport(
            **fields,
            verified=outcome.verified,
            verification=verification,
            dynamo=isinstance(outcome.exporter, Dynamo),
            state=written.state,
            state_path=state_path,
        )
