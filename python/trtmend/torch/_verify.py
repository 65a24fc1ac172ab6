"""Holds the fixed file to eager PyTorch, on the example and on what the example would hide."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from ._call import copies
from ._compare import Array, difference
from ._errors import CannotVerifyError, VerificationError
from ._inputs import TIES, perturbed, provoking, resized
from ._judge import InconclusiveError, Judge, MismatchError, RejectedError
from ._profile import Profile

EXAMPLE = "the example"
FRAMES = 5

Trial = tuple[str, list[Tensor]]


@dataclass
class Verifier:
    judge: Judge
    profile: Profile
    dependence: Mapping[str, frozenset[str]]
    """The inputs of each output."""

    passed: list[str] = field(default_factory=list)
    untried: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    """Each keeps the file from being called verified."""
    _state: list[Tensor] = field(default_factory=list)
    _with_values: dict[str, int] = field(default_factory=dict)
    """For each output, in how many comparisons it had a finite value."""
    _varied: set[int] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.example = self.judge.program.example.tensors
        self._state = list(self.judge.program.state.first.values())

    def verify(self, given: Sequence[list[Tensor]]) -> str:
        """Says what was compared. Raises `VerificationError` or `CannotVerifyError`."""
        self._try([(EXAMPLE, self.example)], is_made_up=False)
        for number, inputs in enumerate(given):
            self._try([(f"verify_inputs[{number}]", inputs)], is_made_up=False)
        if self._state:
            self._stream(given)
        try:
            for alternatives in self._made_up():
                self._try(alternatives, is_made_up=True)
        except VerificationError as error:
            if not given:
                raise VerificationError(
                    f"{error}\nIf the model never gets such inputs, pass real ones as "
                    "verify_inputs: the file is then written, with a warning."
                ) from error.__cause__
            self.doubts.append(f"it is right for your inputs, but not for all. {error}")
        return self._conclusion()

    def _made_up(self) -> Iterator[Iterable[Trial]]:
        """Of each group of alternatives, the first that PyTorch takes is compared."""
        example, profile = self.example, self.profile
        yield [("perturbed inputs", perturbed(example, 0, moves)) for moves in (True, False)]
        yield from ([it] for it in provoking(example, self.judge.decides))
        for label, candidates in profile.trials():
            yield (
                (f"{label} ({profile.describe(sizes)})", inputs)
                for sizes in candidates
                for inputs in resized(example, profile.shapes_at(sizes))
            )

    def _try(self, alternatives: Iterable[Trial], is_made_up: bool) -> list[Array] | None:
        rejection = None
        for label, inputs in alternatives:
            pairs = enumerate(zip(inputs, self.example, strict=True))
            varied = {position for position, pair in pairs if not torch.equal(*pair)}
            if not varied and label != EXAMPLE and not self._state:
                continue
            try:
                outputs = self.judge.compare([*inputs, *self._state], is_made_up, label == TIES)
            except RejectedError as error:
                rejection = rejection or f"PyTorch does not take {label} ({error})."
                continue
            except InconclusiveError as error:
                (self.untried if is_made_up else self.doubts).append(f"On {label}, {error}.")
                return None
            except MismatchError as error:
                raise VerificationError(
                    f"On {label}, {error}\n{self._cause(label, error, inputs)}"
                ) from error.__cause__
            self.passed.append(label)
            self._varied |= varied
            for name, values in zip(self.judge.runtime.outputs, outputs, strict=True):
                has_value = bool(np.isfinite(values).any())
                self._with_values[name] = self._with_values.get(name, 0) + has_value
                if label == EXAMPLE and values.size and not has_value:
                    self.doubts.append(f"`{name}` has no finite value, in PyTorch either.")
            return outputs
        self.untried += [rejection] if rejection else []
        return None

    def _stream(self, given: Sequence[list[Tensor]]) -> None:
        """The file gets its own state back, and must keep up with a model that is left running."""
        program, count = self.judge.program, len(self._state)
        frames, results = list[list[Tensor]](), list[list[Array]]()
        for number in range(FRAMES):
            choices = (
                [given[number % len(given)]] if given else [perturbed(self.example, 9 + number)]
            )
            for inputs in [*choices, self.example]:
                if outputs := self._try([(f"frame {number + 1}", inputs)], is_made_up=True):
                    break
            else:
                self.doubts.append(f"frame {number + 1} could not be compared.")
                return
            frames.append(inputs)
            results.append(outputs[:-count])
            pairs = zip(outputs[-count:], self._state, strict=True)
            self._state = [torch.from_numpy(it).to(old.device) for it, old in pairs]
        self.passed[-FRAMES:] = [f"{FRAMES} frames in a row"]

        def run() -> list[Tensor]:
            return [it for frame in frames for it in copies(program.as_written(copies(frame)))]

        running, names = iter(self.judge.eager(run)), self.judge.runtime.outputs
        for number, outputs in enumerate(results):
            for name, got, wanted in zip(names, outputs, running, strict=False):
                found = difference(got, wanted, self.judge.allowed)
                if found and name not in self.judge.random:
                    message = f"in frame {number + 1}, output `{name}` {found.description}."
                    if not self.judge.has_near_ties:
                        raise VerificationError(
                            f"With the state fed back, {message}\nLikely cause: the model keeps "
                            "more from frame to frame than the tensors in its attributes."
                        )
                    self.doubts.append(f"after a near tie, {message}")
                    return

    def _cause(self, label: str, mismatch: MismatchError, inputs: Sequence[Tensor]) -> str:
        causes = []
        if mismatch.is_not_finite:
            causes.append("a small constant such as `+ 1e-8` was dropped, as optimize=True does")
        if label == EXAMPLE and self.judge.program.capacities.counts:
            causes.append(
                "the model reads the rows of a sparse layer with a stride, which in the file are "
                "sorted and end in spare rows. Read them through `dense()` or an inverse layer"
            )
        if label == EXAMPLE:
            causes.append(
                "a placeholder or `symbolic` does not compute what its function does, a library's "
                "CPU code differs from its CUDA, or the exporter mistranslated an operator"
            )
        elif [it.shape for it in inputs] != [it.shape for it in self.example]:
            causes.append(
                "a length of the example was baked into a constant, as by a `squeeze()` or a "
                "cache. If the model never gets these sizes, say so with min_shapes and max_shapes"
            )
        else:
            causes.append(
                "a value, a length or a branch of the example was baked into a constant, or the "
                "exporter's translation of an operator does not hold for such inputs"
            )
        return f"Likely cause: {'; or '.join(causes)}.{self._unused()}"

    def _unused(self) -> str:
        used = frozenset[str]().union(*self.dependence.values())
        unused = [it for it in self.judge.input_names if it not in used]
        return f" The file does not use {', '.join(unused)}." if unused else ""

    def _conclusion(self) -> str:
        judge, doubts = self.judge, self.doubts
        if self.passed == [EXAMPLE]:
            doubts.append("it agrees on the example only. Pass verify_inputs.")
        for name in judge.runtime.outputs:
            if name in judge.random:
                doubts.append(f"PyTorch's own `{name}` differs from run to run.")
            elif not self.dependence[name]:
                doubts.append(f"`{name}` depends on no input.")
            elif self._with_values.get(name, 0) < 2 and not doubts:
                doubts.append(
                    f"`{name}` is empty or not finite on nearly all inputs. Pass verify_inputs."
                )
        for line in sorted(judge.draws)[:1] if judge.random else ():
            doubts.append(
                f"It draws random numbers at {line}\nUse fixed ones, or make them an input. A "
                "sampling loop that starts at point 0 also becomes one plugin node."
            )
        remarks = list(self.untried)
        if self.profile.is_cut_short:
            remarks.append("Larger sizes were not tried, as they would take too much memory.")
        names = judge.input_names[: len(self.example)]
        if fixed := [it for at, it in enumerate(names) if at not in self._varied]:
            remarks.append(f"No other values were tried for {', '.join(fixed)}.")
        if judge.has_near_ties:
            remarks.append("Some ties fell differently, and there PyTorch followed the file.")
        if judge.substitutes.stand_ins:
            names = sorted(judge.substitutes.stand_ins)
            remarks.append(f"On the CPU, trtmend.torch.ops stood in for {', '.join(names)}.")
        summary = (
            f"ONNX Runtime is within {judge.worst:.1g} of PyTorch on {', '.join(self.passed)}."
        )
        if doubts:
            compared = self.passed and len(judge.random) < len(judge.runtime.outputs)
            rest = [f"Apart from that, {summary}"] if compared else []
            raise CannotVerifyError(" ".join([*doubts, *rest, *remarks]) + self._unused())
        return " ".join([summary, *remarks]) + self._unused()
