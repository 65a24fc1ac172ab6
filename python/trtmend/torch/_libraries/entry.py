from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

Sizes = int | Sequence[int]


@dataclass(frozen=True)
class Entry:
    """A library's function or autograd Function."""

    module: str
    name: str
    equivalent: Callable[..., Any]
    """Takes the same arguments, and gives what the library does on CUDA."""
    runs_on_cpu: bool = False
    """Whether the library gives that on the CPU too. Some end the process if they are asked to."""

    def __str__(self) -> str:
        return f"{self.module}.{self.name}"


class UnsupportedError(Exception):
    """Names the arguments for which there is no equivalent."""
