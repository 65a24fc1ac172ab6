"""What the call stack and the user's files say about the call that is being made."""

import ast
import functools
import linecache
import mmap
import os
import sys
import warnings
from collections.abc import Iterator
from types import FrameType
from typing import Any

import torch

FRAMEWORK = tuple(os.path.dirname(it) + os.sep for it in (torch.__file__, __file__))
RELAYS = ("<trtmend>", warnings.formatwarning.__code__.co_filename)


def user_line() -> str:
    """The innermost line that is neither PyTorch's nor ours, as a traceback shows it."""
    for frame in _frames():
        path, line = frame.f_code.co_filename, frame.f_lineno
        if not path.startswith((*FRAMEWORK, *RELAYS)):
            code = linecache.getline(path, line).strip()
            return f"{path}:{line}, in {frame.f_code.co_name}:\n    {code}"
    return "an unknown line"


def is_in_guard() -> bool:
    """Whether the call serves only to raise: in an `assert`, or the test of an `if` that raises."""
    plumbing = (FRAMEWORK[1], torch._tensor.__file__, torch.overrides.__file__, *RELAYS)
    frame = next(it for it in _frames() if not it.f_code.co_filename.startswith(plumbing))
    return frame.f_lineno in _guard_lines("".join(linecache.getlines(frame.f_code.co_filename)))


def extension_name(function: Any) -> str | None:
    """The full name of a compiled function, if it is one that can be handed a tensor's memory."""
    module = getattr(function, "__module__", None) or ""
    if function.__name__ == "_to_dlpack" or _is_torch_extension(module):
        return f"{module}.{function.__name__}"
    return None


def _frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back


@functools.lru_cache(maxsize=16)
def _guard_lines(source: str) -> set[int]:
    try:
        nodes = ast.walk(ast.parse(source))
    except SyntaxError:  # A notebook's cell need not be Python.
        return set()
    tests = [
        node.test
        for node in nodes
        if isinstance(node, ast.Assert)
        or (isinstance(node, ast.If) and isinstance(node.body[-1], ast.Raise))
    ]
    return {line for it in tests for line in range(it.lineno, (it.end_lineno or it.lineno) + 1)}


@functools.cache
def _is_torch_extension(module: str) -> bool:
    if not module or module.partition(".")[0] in ("torch", "functorch"):
        return False
    if module not in sys.modules:  # As with what torch.utils.cpp_extension.load returns.
        return "." not in module or _is_torch_extension(module.rpartition(".")[0])
    path = getattr(sys.modules[module], "__file__", None) or ""
    if not path.endswith(".so"):
        return False
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(b"libtorch_python.so") >= 0
