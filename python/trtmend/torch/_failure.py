"""Says in a few lines why an export failed, and at which of the user's lines."""

import inspect
import re
import traceback
from collections.abc import Iterator

import torch

from ._autograd import subclasses
from ._errors import ExporterError, ExportError
from ._libraries import advice_on_copy
from ._source import NOWHERE, Line, is_users

IN_TRACE = re.compile(r"^(.+)\((\d+)\): (\S+)$", re.MULTILINE)
IN_TRACEBACK = re.compile(r'File "(.+)", line (\d+), in (\S+)')
LONGEST_SUMMARY = 300


def explained(error: Exception) -> ExportError:
    """Our own error, if the exporter has only wrapped one."""
    chain = list(_causes(error))
    if own := [it for it in chain if isinstance(it, ExportError)]:
        return own[0]
    operator, line = _failing_node(chain)
    line = line or _innermost_line(chain) or NOWHERE
    return ExporterError(
        f"PyTorch's exporter failed{f' on {operator}' if operator else ''} at {line}\n"
        f"It said: {summary(chain[-1])}\nWrite that step with other operators, or try a newer "
        "opset_version. A custom operator needs trtmend.torch.placeholder."
    )


def in_custom_function(error: Exception) -> ExportError | None:
    """For a model that does not run, if that is the doing of an autograd Function."""
    functions = {
        inspect.unwrap(it.forward).__code__: it
        for it in subclasses(torch.autograd.Function)
        if inspect.isfunction(it.forward)
    }
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if function := functions.get(frame.f_code):
            return ExportError(
                f"{function.__name__} raised {summary(error)} at {_innermost_line([error])}\nIf it "
                "needs CUDA, export on a GPU and declare it with trtmend.torch.placeholder. "
                + advice_on_copy(function.__module__)
            )
    return None


def summary(error: BaseException) -> str:
    """Without the graph that PyTorch appends."""
    first = str(error).strip().partition("\n")[0].partition("[Caused by the value")[0]
    first = first.partition("Please feel free")[0].strip()
    return f"{type(error).__name__}: {first[:LONGEST_SUMMARY]}".removesuffix(": ")


def line_in_stack(stack: str) -> Line | None:
    """The user's innermost line, in a stack as either exporter records it for a node."""
    frames = IN_TRACEBACK.findall(stack)[::-1] or IN_TRACE.findall(stack)
    lines = (Line(path, int(number), function) for path, number, function in frames)
    return next((it for it in lines if is_users(it.path)), None)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _failing_node(chain: list[BaseException]) -> tuple[str, Line | None]:
    """Each exporter translates a `node` at a time, and keeps that in a local variable."""
    for error in chain:
        for frame, _ in traceback.walk_tb(error.__traceback__):
            node = frame.f_locals.get("node")
            if frame.f_code.co_name == "_run_symbolic_function" and node is not None:
                return node.kind(), line_in_stack(node.sourceRange())
            if isinstance(node, torch.fx.Node) and "onnx" in frame.f_code.co_filename:
                return str(node.target), line_in_stack(node.meta.get("stack_trace") or "")
    return "", None


def _innermost_line(chain: list[BaseException]) -> Line | None:
    for error in reversed(chain):
        for frame, number in reversed(list(traceback.walk_tb(error.__traceback__))):
            if is_users(frame.f_code.co_filename):
                return Line(frame.f_code.co_filename, number, frame.f_code.co_name)
    return None
