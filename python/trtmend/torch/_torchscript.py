"""PyTorch's TorchScript exporter, which traces one run of the model."""

import io
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.jit._trace import TracerWarning, trace  # PyTorch 2.16 has no torch.jit.trace.

from .._report import Error
from . import _functional
from ._autograd import Inliner
from ._call import copies
from ._exporters import Exporter, Flat, Run, is_scripted
from ._fixed_lengths import formula_of, reads_that_vary
from ._inputs import resized
from ._lengths import Lengths, Read
from ._profile import Profile, Sizes
from ._program import Program
from ._redirect import redirected
from ._source import Line, is_in_guard
from ._spellings import Spellings
from ._stale_views import StaleViews
from ._tracer import fingerprint, no_graphs_printed

MOST_TESTS_REVERSED = 8


class _Traced(BaseException):
    """Ends an export as soon as the model has run."""


class TorchScript(Exporter):
    name = "the TorchScript exporter"
    _reads: Sequence[Read] = ()
    _reversed: Collection[int] = ()

    def write(self, program: Program, profile: Profile, path: Path, **names: Any) -> list[Line]:
        try:
            self._write(program, profile, path, names)
        except Error:
            raise
        except Exception:  # A fixed length is the better explanation, and may have a cure.
            if lines := self._fixed_lengths(program, profile):
                return lines
            raise
        return self._fixed_lengths(program, profile)

    def _write(self, program: Program, profile: Profile, path: Path, names: Any) -> None:
        given = self.options.get("dynamic_axes") or {}
        axes = {name: it for name, it in given.items() if name in names["output_names"]}
        for it in profile.axes:
            axes.setdefault(names["input_names"][it.position], {})[it.axis] = it.name
        inliner = Inliner()

        def run(inputs: Sequence[Tensor]) -> list[Tensor]:
            return inliner.inline(self._watched(program, inputs))

        self.watch.begin(self.snapshot.tensors, {})
        with self.snapshot.restoring(), self._patched():
            self._export(
                run, copies(program.inputs), str(path), inliner, dynamic_axes=axes, **names
            )

    def idle_branches(self, program: Program, profile: Profile) -> set[Line]:
        """The lines whose tests of a length can go either way, to no effect."""
        self._trace(program, program.example.tensors)
        reads = self._reads
        varying = self._varying(program, profile)
        return {reads[it].line for it in varying} - set(self._that_matter(program, reads, varying))

    def _fixed_lengths(self, program: Program, profile: Profile) -> list[Line]:
        """Of the trace that has just been made."""
        reads = self._reads
        return self._that_matter(program, reads, self._varying(program, profile))

    def _varying(self, program: Program, profile: Profile) -> list[int]:
        example = program.example.tensors
        reads, others = self._reads, dict[Sizes, Sequence[Read]]()
        for _, candidates in profile.trials() if reads else ():
            shapes = ((it, resized(example, profile.shapes_at(it))) for it in candidates)
            for sizes, inputs in ((sizes, it) for sizes, each in shapes for it in each):
                with suppress(Exception):  # Only the model knows which sizes are valid.
                    self._trace(program, inputs)
                    others[sizes] = self._reads
                    break
        return list(reads_that_vary(reads, others, profile))

    def _that_matter(
        self, program: Program, reads: Sequence[Read], varying: list[int]
    ) -> list[Line]:
        """A test does not, if the trace is the same with the other answer: `n > 1 and not mask`."""
        tests: dict[object, list[int]] = {}
        for number in varying:
            if isinstance(reads[number].value, bool):
                tests.setdefault((reads[number].line, formula_of(reads[number])), []).append(number)

        def outcome(reversed_reads: Collection[int]) -> object:
            self._reversed, error = reversed_reads, self.watch.error
            try:
                made = self._trace(program, program.example.tensors, is_compared=True)
                return made, [it.line for it in self._reads]
            except Exception:
                return object()
            finally:
                self._reversed, self.watch.error = (), error

        idle = set[int]()
        if 0 < len(tests) <= MOST_TESTS_REVERSED:
            usual = outcome(())
            harmless = [it for it in tests.values() if outcome(it) == usual]
            together = {number for it in harmless for number in it}
            if len(harmless) < 2 or outcome(together) == usual:
                idle = together
        return list(dict.fromkeys(reads[it].line for it in varying if it not in idle))

    def _trace(self, program: Program, inputs: Sequence[Tensor], is_compared: bool = False) -> Any:
        """Gives its fingerprint, if it `is_compared`."""
        fingerprints = []

        def run(traced: Sequence[Tensor]) -> list[Tensor]:
            outputs = program(traced)
            fingerprints.extend([fingerprint(outputs)] if is_compared else [])
            return outputs

        with self.snapshot.restoring():
            self.rehearse(run, [*inputs, *program.state.first.values()])
        return fingerprints

    def _rehearse(self, run: Run, inputs: list[Tensor]) -> list[Tensor]:
        outputs: list[Tensor] = []

        def run_once(traced: Sequence[Tensor]) -> list[Tensor]:
            outputs.extend(self._watched(run, traced))
            raise _Traced

        with suppress(_Traced):
            self._export(run_once, inputs, io.BytesIO(), Inliner(), dynamic_axes=None)
        return outputs

    def _watched(self, run: Run, inputs: Sequence[Tensor]) -> list[Tensor]:
        lengths = Lengths(self.watch, self._reversed)
        self._reads = lengths.reads

        def model() -> list[Tensor]:
            with lengths, StaleViews() as views, Spellings(self.options.get("opset_version")):
                outputs = run(inputs)
            views.check(outputs)
            return outputs

        with _noting_tracer_warnings(lengths):
            return self.watch.run(model, inputs)

    def _export(self, run: Run, inputs: Any, file: Any, inliner: Inliner, **options: Any) -> None:
        options = {**self.options, **options, "verbose": False, "autograd_inlining": False}
        options.pop("dynamic_shapes", None)
        flat: Any = Flat(self.model, run)
        is_caching = torch.is_autocast_cache_enabled()
        try:
            with (
                inliner.recording(),
                redirected(_functional.HANDLERS, self.model),
                no_graphs_printed(),
                warnings.catch_warnings(),
            ):
                warnings.simplefilter("ignore", DeprecationWarning)
                warnings.filterwarnings("ignore", module=r"torch\.(onnx|jit)")
                if is_scripted(self.model):  # The exporter's tracer cannot call a scripted module.
                    flat = trace(flat, tuple(inputs), check_trace=False)
                torch.onnx.export(flat, tuple(inputs), file, dynamo=False, **options)
        finally:
            torch.set_autocast_cache_enabled(is_caching)
            self.is_irreplaceable |= inliner.has_met_symbolic


@contextmanager
def _noting_tracer_warnings(lengths: Lengths) -> Iterator[None]:
    """They would all point at our watch, and `lengths` can tell which of them matter."""
    show = warnings.showwarning

    def note(message: Any, category: Any, *rest: Any, **keywords: Any) -> None:
        if category is not TracerWarning:
            show(message, category, *rest, **keywords)
        elif not is_in_guard():
            lengths.note_warning()

    with warnings.catch_warnings():
        warnings.simplefilter("always", TracerWarning)
        warnings.showwarning = note
        yield
