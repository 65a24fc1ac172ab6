"""PyTorch's dynamo exporter, which runs the model on tensors that have shapes but no values."""

import io
import logging
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ._call import copies
from ._errors import ExporterError
from ._exporters import Exporter, Flat, Run
from ._failure import line_in_stack
from ._profile import Profile
from ._program import Program
from ._source import Line
from ._spellings import Spellings
from ._symbols import Symbols
from ._torchscript import TorchScript
from ._watch import Watch

ASKS_FOR_EXPORTER = re.compile("tracing|exporting|compiling")
"""Such a line may do nothing under the tracer, and something here."""


class Dynamo(Exporter):
    name = "the dynamo exporter"

    def _rehearse(self, run: Run, inputs: list[Tensor]) -> list[Tensor]:
        """Eagerly: an extension may crash on the exporter's tensors, which have no memory."""
        return self.watch.run(lambda: run(inputs), inputs)

    def write(self, program: Program, profile: Profile, path: Path, **names: Any) -> list[Line]:
        with self.snapshot.restoring():  # What the first rehearsal has left elsewhere shows now.
            self.rehearse(program, program.inputs)
        symbols = Symbols(profile)
        try:
            exported = self._export(program, profile, symbols, names)
        except Exception:
            if lines := list(symbols.lines_that_vary(has_failed=True)):
                return lines
            raise
        inputs = exported.model.graph.inputs
        static = [it for it in profile.axes if isinstance(inputs[it.position].shape[it.axis], int)]
        profile.forget_static([it for it in static if it.may_be_static])
        if lines := list(symbols.lines_that_vary(has_failed=False)):
            idle = self._idle_branches(program, profile)
            lines = [it for it in lines if it not in idle or ASKS_FOR_EXPORTER.search(it.code)]
        for it in profile.ranges if not lines else ():
            if it.least < it.most and any(axis in static for axis in it.axes):
                raise ExporterError(
                    f"The dynamo exporter fixed the dynamic axis {it.name} at the example's "
                    "length, since the model works for no other. Make it static, or look for a "
                    "constant that should come from a shape."
                )
        self._remove_source(exported.model)
        exported.save(
            path,
            include_initializers=self.options.get("export_params", True),
            keep_initializers_as_inputs=self.options.get("keep_initializers_as_inputs", False),
            external_data=self.options["external_data"],
        )
        return lines

    def _idle_branches(self, program: Program, profile: Profile) -> set[Line]:
        """Only the tracer can be sent down the other side of a branch."""
        tracing = TorchScript(self.model, self.snapshot, Watch(True), self.substitutes, {})
        tracing.watch.codes, tracing.freed_lines = self.watch.codes, self.freed_lines
        try:
            return tracing.idle_branches(program, profile)
        except Exception:
            return set()

    def _export(self, program: Program, profile: Profile, symbols: Symbols, names: Any) -> Any:
        failures: list[Exception] = []

        def run(inputs: Sequence[Tensor]) -> list[Tensor]:
            # PyTorch would try again in strict mode, which cannot run our patches, or make a
            # draft, which goes by the example's values.
            if failures:
                raise failures[0]
            try:
                with symbols.noting(inputs), Spellings(opset=None):
                    outputs = program(inputs)
                # One value has one name, so the exporter would rename an input that is returned.
                return [
                    it.clone() if any(it is other for other in (*inputs, *outputs[:at])) else it
                    for at, it in enumerate(outputs)
                ]
            except Exception as error:
                failures.append(error)
                raise

        inputs = copies(program.inputs)
        shapes: list[dict[int, Any]] = [{} for _ in inputs]
        for it in profile.axes:
            shapes[it.position][it.axis] = it.declared
        # The optimizer drops `+ 1e-8`, and `fix` does its folding anyway.
        options = {"optimize": False, **self.options, **names, "verbose": False}
        options["dynamic_axes"] = None
        options["dynamic_shapes"] = (tuple(it or None for it in shapes),) if profile.axes else None
        with self.snapshot.restoring(), self._patched(), _quiet():
            try:
                return torch.onnx.export(
                    Flat(self.model, run), tuple(inputs), dynamo=True, **options
                )
            except Exception:
                if failures:
                    raise failures[0] from failures[0].__cause__
                raise

    def _remove_source(self, model: Any) -> None:
        """The exporter notes paths and lines of the user's source on nearly everything."""
        import onnx_ir

        graphs = [model.graph, *model.functions.values()]
        nodes = [it for graph in graphs for it in onnx_ir.traversal.RecursiveGraphIterator(graph)]
        for node in nodes:
            if line := line_in_stack(node.metadata_props.get("pkg.torch.onnx.stack_trace", "")):
                self.node_lines[node.name or ""] = line
        values = [it for node in nodes for it in (*node.inputs, *node.outputs) if it is not None]
        owners = [it.graph for it in nodes if it.graph is not None]
        for it in (model, *graphs, *owners, *nodes, *values, *model.graph.inputs):
            it.metadata_props.clear()
            it.doc_string = None


@contextmanager
def _quiet() -> Iterator[None]:
    """It logs its progress, and prints the graph on a failure."""
    level = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(), redirect_stderr(io.StringIO()):
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(level)
