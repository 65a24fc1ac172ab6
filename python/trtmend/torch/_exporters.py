"""Runs either of PyTorch's exporters, with a watch on the model."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.jit._trace import TracerWarning, trace  # PyTorch 2.16 has no torch.jit.trace.

from . import _functional
from ._autograd import Inliner
from ._call import Call, Model, outputs_in
from ._redirect import redirected
from ._source import is_in_guard, user_line
from ._watch import Watch


def is_scripted(model: Model) -> bool:
    """Wholly or in part."""
    layers = model.modules() if isinstance(model, torch.nn.Module) else [model]
    return any(isinstance(it, torch.jit.ScriptModule | torch.jit.ScriptFunction) for it in layers)


def with_torchscript(model: Model, call: Call, path: Path, watch: Watch, **options: Any) -> None:
    inliner = Inliner()

    def run(inputs: Sequence[Tensor]) -> list[Tensor]:
        return inliner.inline(watch.run(lambda: call.with_tensors(inputs).run(model), inputs))

    options["autograd_inlining"] = False
    flat: Any = _Flat(model, run)
    inputs = tuple(call.copy().tensors)
    with (
        inliner.recording(),
        redirected(_functional.HANDLERS, model),
        _noting_tracer_warnings(watch.python_lengths),
    ):
        if is_scripted(model):  # The exporter's own tracer cannot call a scripted submodule.
            flat = trace(flat, inputs, check_trace=False)
        torch.onnx.export(flat, inputs, str(path), dynamo=False, **options)


def with_dynamo(model: Any, call: Call, path: Path, watch: Watch, **options: Any) -> None:
    # An extension may crash on the exporter's tensors, which have no memory. So rehearse.
    rehearsal = call.copy()
    watch.run(lambda: rehearsal.run(model), rehearsal.tensors)

    # The optimizer drops `+ 1e-8`, and `fix` does its folding anyway.
    options = {"optimize": False, "verbose": False} | options
    call = call.copy()
    # PyTorch 2.8 fails on an output that is None.
    with model.register_forward_hook(lambda _, __, result: tuple(outputs_in(result))):
        program = torch.onnx.export(
            model, call.args, path, kwargs=call.kwargs, dynamo=True, **options
        )
    # It also falls back on a draft, which goes by the example's values.
    if "Draft" in str(getattr(program, "_capture_strategy", "")):
        watch.suspect("torch.export could only make a draft, as when the model branches on values")


@contextmanager
def _noting_tracer_warnings(lines: set[str]) -> Iterator[None]:
    """They would all point at our watch. Most are harmless, and verification tells which."""
    show = warnings.showwarning

    def note(message: Any, category: Any, *rest: Any, **keywords: Any) -> None:
        if category is not TracerWarning:
            show(message, category, *rest, **keywords)
        elif not str(message).startswith("torch.") and not is_in_guard():
            lines.add(user_line())

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.simplefilter("always", TracerWarning)
        warnings.showwarning = note
        yield


class _Flat(torch.nn.Module):
    """Takes and gives only tensors. The tracer would turn numbers and flags into inputs."""

    def __init__(self, model: Model, run: Callable[[Sequence[Tensor]], list[Tensor]]) -> None:
        super().__init__()
        self.run = run
        if is_scripted(model):
            self.model = model
        elif isinstance(model, torch.nn.Module):  # Shared, so that weights keep their names.
            for registry in ("_modules", "_parameters", "_buffers"):
                vars(self)[registry] = vars(model)[registry]
        self.training = False

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.run(inputs))
