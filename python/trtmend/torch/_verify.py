"""Holds the fixed file, in ONNX Runtime, to eager PyTorch."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from .._command import AnyPath, Shapes, fix
from ._call import Call, Model
from ._compare import Array, Difference, difference, error_of
from ._errors import VerificationError
from ._inputs import doubled, perturbed
from ._libraries import reference_handlers
from ._redirect import redirected

EXAMPLE, PERTURBED, DOUBLED = "the example", "perturbed inputs", "dynamic axes of twice the length"
TOLERANCE, HALF_TOLERANCE = 1e-3, 2e-2
UNREGISTERED = "is not a registered function/op"
UNSUPPORTED = ("NOT_IMPLEMENTED", UNREGISTERED, "Unsupported model IR version")


class CannotVerifyError(Exception):
    pass


@dataclass
class Verifier:
    model: Model
    example: Call
    input_names: Sequence[str]
    tolerance: float | None
    max_shapes: Shapes
    max_lengths: dict[str, float]
    """By the name of a dynamic axis."""
    operators: Sequence[AnyPath]

    passed: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    stand_ins: set[str] = field(default_factory=set)
    worst: float = 0.0

    def verify(self, path: Path, others: Sequence[Call]) -> str:
        """Says what was compared. Raises `VerificationError` or `CannotVerifyError`."""
        session = _session(path, self.operators)
        # cuDNN would round to TF32.
        with (
            redirected(reference_handlers(self.stand_ins.add), self.model),
            torch.backends.cudnn.flags(enabled=False),
        ):
            self._compare(session, EXAMPLE, self.example, self._eager(self.example))
            trials = self._given(others) if others else self._made_up(session)
            for label, call, expected in trials:
                self._compare(session, label, call, expected)
        if self.passed == [EXAMPLE]:
            cause = " ".join(self.remarks) or "No inputs differed from it."
            raise CannotVerifyError(f"it agrees on the example only. {cause} Pass verify_inputs.")
        if self.stand_ins:
            names = ", ".join(sorted(self.stand_ins))
            self.remarks.append(f"On the CPU, trtmend.torch.ops stood in for {names}.")
        summary = f"ONNX Runtime is within {self.worst:.1g} of PyTorch on {', '.join(self.passed)}."
        return " ".join([summary, *self.remarks])

    def _given(self, others: Sequence[Call]) -> Iterator[tuple[str, Call, list[Array]]]:
        for number, call in enumerate(others):
            if self._is_new(call.tensors):
                yield f"verify_inputs[{number}]", call, self._eager(call)

    def _made_up(self, session: Any) -> Iterator[tuple[str, Call, list[Array]]]:
        tensors, axes = self.example.tensors, self._axes_to_double(session)
        attempts = {
            PERTURBED: [perturbed(tensors, 0), perturbed(tensors, 0, moves_integers=False)],
            DOUBLED: [doubled(tensors, axes)] if any(axes) else [],
        }
        for label, candidates in attempts.items():
            for call in map(self.example.with_tensors, filter(self._is_new, candidates)):
                try:
                    expected = self._eager(call)
                except Exception as error:  # Only the model knows which inputs are valid.
                    self.remarks.append(f"PyTorch does not take {label} ({error!r}).")
                else:
                    yield label, call, expected
                    break

    def _is_new(self, tensors: Sequence[Tensor]) -> bool:
        return not all(map(torch.equal, tensors, self.example.tensors))

    def _axes_to_double(self, session: Any) -> list[Collection[int]]:
        declared = {it.name: it.shape for it in session.get_inputs()}
        axes = [
            (position, axis, symbol)
            for position, name in enumerate(self.input_names)
            for axis, symbol in enumerate(declared.get(name, []))
            if not isinstance(symbol, int)
        ]
        bounded = set()
        for position, axis, symbol in axes:
            shape = self.max_shapes.get(self.input_names[position])
            limit = min(
                self.max_lengths.get(symbol, torch.inf), shape[axis] if shape else torch.inf
            )
            if 2 * self.example.tensors[position].shape[axis] > limit:
                bounded.add(symbol)
        if bounded:
            names = ", ".join(sorted(map(str, bounded)))
            self.remarks.append(f"The length of {names} was not varied: twice it is out of bounds.")
        return [
            [axis for owner, axis, symbol in axes if owner == position and symbol not in bounded]
            for position in range(len(self.input_names))
        ]

    def _eager(self, call: Call) -> list[Array]:
        return _arrays(call.copy().run(self.model))

    def _compare(self, session: Any, label: str, call: Call, expected: list[Array]) -> None:
        given = dict(zip(self.input_names, _arrays(call.tensors), strict=True))
        names = [it.name for it in session.get_outputs()]
        taken = [it.name for it in session.get_inputs()]
        if len(names) != len(expected) or not given.keys() >= set(taken):
            raise CannotVerifyError("the file's inputs or outputs are not the model's tensors.")
        unused = sorted(given.keys() - set(taken))
        try:
            actual = session.run(None, {name: given[name] for name in taken})
        except Exception as error:
            raise VerificationError(
                f"On {label}, ONNX Runtime fails where PyTorch does not: {error}\n"
                + _cause(label, Difference(""), unused)
            ) from error

        is_half = any(it.dtype == "float16" for it in [*given.values(), *expected])
        tolerance = self.tolerance
        if tolerance is None:
            tolerance = HALF_TOLERANCE if is_half else TOLERANCE
        for position, (name, got, wanted) in enumerate(zip(names, actual, expected, strict=True)):
            if found := difference(got, wanted, tolerance):
                if difference(self._eager(call)[position], wanted, tolerance):
                    raise CannotVerifyError(f"PyTorch's own `{name}` differs from run to run.")
                cause = _cause(label, found, unused)
                raise VerificationError(
                    f"On {label}, output `{name}` {found.description}.\n{cause}"
                )
            self.worst = max(self.worst, float(error_of(got, wanted).max(initial=0)))
        self.passed.append(label)


def _cause(label: str, found: Difference, unused: list[str]) -> str:
    causes = []
    if found.is_not_finite:
        causes.append("a small constant such as `+ 1e-8` was dropped, as optimize=True does")
    if label == EXAMPLE:
        causes.append(
            "a placeholder or `symbolic` does not compute what its function does, a library's CPU "
            "code differs from its CUDA, or the exporter mistranslated an operator"
        )
    else:
        baked = "a length" if label == DOUBLED else "a value, a length or a branch"
        causes.append(f"{baked} of the example was baked into a constant")
    if found.is_rare:
        causes.append("rounding tipped a near tie, as in argmax; then pass other verify_inputs")
    ignored = f" The file does not use {', '.join(unused)}." if unused else ""
    return f"Likely cause: {'; or '.join(causes)}.{ignored}"


def _arrays(tensors: Sequence[Tensor]) -> list[Array]:
    try:
        return [it.numpy(force=True) for it in tensors]
    except TypeError as error:
        raise CannotVerifyError(f"NumPy lacks a type of the model ({error}).") from error


def _session(path: Path, operators: Sequence[AnyPath]) -> Any:
    try:
        import onnxruntime
    except ImportError as error:
        raise CannotVerifyError("onnxruntime is not installed.") from error
    options = onnxruntime.SessionOptions()
    # The file is to be judged, not the optimizer.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    except Exception as error:
        if not any(it in str(error) for it in UNSUPPORTED):
            raise VerificationError(f"ONNX Runtime finds the file invalid: {error}") from error
        spelled_out = path.with_name("standard.onnx")
        if UNREGISTERED not in str(error) or path == spelled_out:
            raise CannotVerifyError(f"ONNX Runtime cannot run the file: {error}") from error
    fix(path, spelled_out, plugins="never", operators=operators)  # It has bare plugin nodes.
    return _session(spelled_out, operators)
