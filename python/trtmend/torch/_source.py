"""What the call stack and the user's files say about the call that is being made."""

import ast
import functools
import linecache
import mmap
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, NamedTuple

import torch

FRAMEWORK = tuple(os.path.dirname(it) + os.sep for it in (torch.__file__, __file__))
RELAYS = ("<trtmend>", warnings.formatwarning.__code__.co_filename)
STANDARD_LIBRARY = os.path.dirname(ast.__file__) + os.sep
CHECKS = {"_assert", "_check", "_check_value"}
WRITES_TEXT = {"print", "str", "repr", "format", "debug", "info", "warn", "warning"}


class Line(NamedTuple):
    """It prints as in a traceback."""

    path: str
    number: int
    function: str

    @staticmethod
    def of(frame: FrameType) -> "Line":
        return Line(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name)

    @property
    def code(self) -> str:
        return linecache.getline(self.path, self.number).strip()

    def __str__(self) -> str:
        if not self.path:
            return "an unknown line"
        return f"{self.path}:{self.number}, in {self.function}:\n    {self.code}"


NOWHERE = Line("", 0, "")


def is_users(path: str) -> bool:
    is_pythons = path.startswith(STANDARD_LIBRARY) and "-packages" not in path
    return not is_pythons and not path.startswith((*FRAMEWORK, *RELAYS))


def user_frame() -> FrameType | None:
    """The innermost one that is neither PyTorch's nor ours."""
    return next((it for it in _frames() if is_users(it.f_code.co_filename)), None)


def user_line() -> Line:
    return Line.of(frame) if (frame := user_frame()) else NOWHERE


def is_in_guard() -> bool:
    """Whether the call serves only to raise: in an `assert`, or the test of an `if` that raises."""
    plumbing = (FRAMEWORK[1], torch._tensor.__file__, torch.overrides.__file__, *RELAYS)
    frame = next(it for it in _frames() if not it.f_code.co_filename.startswith(plumbing))
    return _is_within(Line.of(frame), _guards)


def is_in_text(line: Line) -> bool:
    """Whether the line makes text, as for a log or for the key of a cache."""
    return _is_within(line, _texts)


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


def _is_within(line: Line, find: Callable[[ast.AST], ast.expr | None]) -> bool:
    return line.number in _lines_of("".join(linecache.getlines(line.path)), find)


@functools.lru_cache(maxsize=128)
def _lines_of(source: str, find: Callable[[ast.AST], ast.expr | None]) -> set[int]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            found = [it for it in map(find, ast.walk(ast.parse(source))) if it]
    except SyntaxError:  # A notebook's cell need not be Python.
        return set()
    return {line for it in found for line in range(it.lineno, (it.end_lineno or it.lineno) + 1)}


def _guards(node: ast.AST) -> ast.expr | None:
    if isinstance(node, ast.If) and isinstance(node.body[-1], ast.Raise):
        return node.test
    if isinstance(node, ast.Call) and _called(node) in CHECKS:
        return node
    return node.test if isinstance(node, ast.Assert) else None


def _texts(node: ast.AST) -> ast.expr | None:
    if isinstance(node, ast.Call) and _called(node) in WRITES_TEXT:
        return node
    return node if isinstance(node, ast.JoinedStr) else None


def _called(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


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
