"""Compares the file with eager PyTorch on one set of inputs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from ._call import copies
from ._compare import Array, Difference, arrays, difference, errors_of
from ._decisions import Decisions
from ._errors import CannotVerifyError
from ._inputs import jiggled
from ._program import Program
from ._redirect import redirected
from ._runtime import Runtime
from ._source import Line
from ._substitutes import Substitutes

TOLERANCE, HALF_TOLERANCE = 1e-3, 2e-2
RERUNS_IF_RANDOM = 8
ROUNDING_SPREAD = 10
"""Another way to round may change a result this much more than the inputs' last digit does."""


class RejectedError(Exception):
    """PyTorch does not take the inputs."""


class InconclusiveError(Exception):
    """PyTorch has no one answer to compare with."""


class MismatchError(Exception):
    def __init__(self, description: str, is_not_finite: bool = False) -> None:
        super().__init__(description)
        self.is_not_finite = is_not_finite


@dataclass
class Judge:
    program: Program
    runtime: Runtime
    input_names: Sequence[str]
    tolerance: float | None
    substitutes: Substitutes

    worst: float = 0.0
    decides: bool = False
    """Whether the model turns floats into indices, masks or whole numbers."""
    has_near_ties: bool = False
    random: set[str] = field(default_factory=set)
    """The outputs that differ from run to run."""
    draws: set[Line] = field(default_factory=set)
    _has_half: bool = False

    def eager(
        self,
        run: Callable[[], list[Tensor]],
        decisions: Decisions | None = None,
        has_ties: bool = False,
    ) -> list[Array]:
        decisions = decisions or Decisions()
        with (
            self.program.snapshot.restoring(),
            redirected(self.substitutes.for_reference(has_ties), self.program.model),
            torch.backends.cudnn.flags(enabled=False),  # It would round to TF32.
        ):
            with decisions.following():
                outputs = run()
            result = arrays(copies(outputs))
        self.decides |= decisions.has_decided
        self.draws |= decisions.draws
        self._has_half |= decisions.has_half
        return result

    def compare(self, inputs: Sequence[Tensor], is_made_up: bool, has_ties: bool) -> list[Array]:
        """Gives the file's outputs, if they are right."""
        feed = dict(zip(self.input_names, arrays(inputs), strict=True))
        self._has_half |= any(it.dtype == "float16" for it in feed.values())
        seed = torch.get_rng_state()
        try:
            expected = self._expected(inputs)
        except CannotVerifyError:
            raise
        except Exception as error:
            if not is_made_up:
                raise
            raise RejectedError(repr(error).partition("\\n")[0][:200]) from error
        draws = not torch.equal(seed, torch.get_rng_state())
        if len(self.runtime.outputs) != len(expected) or not feed.keys() >= {*self.runtime.inputs}:
            raise CannotVerifyError("the file's inputs or outputs are not the model's tensors.")
        has_nan = is_made_up and any(it.dtype.kind == "f" and np.isnan(it).any() for it in expected)
        try:
            actual = self.runtime.run(feed)
        except Exception as error:
            raise MismatchError(f"ONNX Runtime fails where PyTorch does not: {error}") from error

        for _ in range(RERUNS_IF_RANDOM if draws else 1):
            if self._differences(actual, expected):
                self.random.update(self._differences(self._expected(inputs), expected))
        if self._differences(actual, expected):
            actual, deciding = self.runtime.run_opened(feed)
            given, replay = copies(inputs), Decisions(deciding, self.allowed)
            expected = self.eager(lambda: self.program(given), replay, has_ties)
            del deciding, replay
            self.has_near_ties |= not self._differences(actual, expected)
        if found := self._differences(actual, expected):
            if has_nan:
                raise InconclusiveError("PyTorch gives NaN")
            self._check_conditioning(inputs, found)
            name, first = next(iter(found.items()))
            raise MismatchError(f"output `{name}` {first.description}.", first.is_not_finite)
        for name, got, wanted in zip(self.runtime.outputs, actual, expected, strict=True):
            if name not in self.random:
                self.worst = max(self.worst, float(errors_of(got, wanted).max(initial=0)))
        return actual

    @property
    def allowed(self) -> float:
        if self.tolerance is not None:
            return self.tolerance
        return HALF_TOLERANCE if self._has_half else TOLERANCE

    def _expected(self, inputs: Sequence[Tensor]) -> list[Array]:
        given = copies(inputs)
        return self.eager(lambda: self.program(given))

    def _differences(self, actual: list[Array], expected: list[Array]) -> dict[str, Difference]:
        triples = zip(self.runtime.outputs, actual, expected, strict=True)
        found = {
            name: difference(got, wanted, self.allowed)
            for name, got, wanted in triples
            if name not in self.random
        }
        return {name: it for name, it in found.items() if it}

    def _check_conditioning(self, inputs: Sequence[Tensor], found: dict[str, Difference]) -> None:
        try:
            moved, usual = self._expected(jiggled(inputs)), self._expected(inputs)
        except Exception:
            return
        for name, got, wanted in zip(self.runtime.outputs, moved, usual, strict=True):
            if name not in found:
                continue
            own = difference(got, wanted, self.allowed / ROUNDING_SPREAD)
            if not own or not np.isfinite(found[name].count):
                return
            if found[name].error > ROUNDING_SPREAD * own.error or found[name].count > own.count:
                return
        raise InconclusiveError(
            f"PyTorch's own `{next(iter(found))}` changes as much with the inputs' last digit"
        )
