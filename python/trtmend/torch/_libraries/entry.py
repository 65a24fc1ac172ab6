from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Sizes = int | Sequence[int]


@dataclass(frozen=True)
class Entry:
    """A library's function, autograd Function or class of modules."""

    module: str
    name: str
    equivalent: Callable[..., Any]
    """Takes the same arguments, `self` included, and gives what the library does on CUDA."""
    runs_on_cpu: bool = False
    """Whether the library gives that on the CPU too. Some end the process if they are asked to."""
    needs_order: bool = False
    """Whether the library would misread rows or pointers out of order, which ours rejects."""
    settled: Mapping[str, Any] = field(default_factory=dict)
    """The arguments that ours takes to be these, as they would make the result random."""
    reference: Callable[..., Any] | None = None
    """Takes the library's own and its arguments, where verification cannot simply call that."""
    beside: str = ""
    """What else the module must have, where other libraries have the same names."""

    def __str__(self) -> str:
        return f"{self.module}.{self.name}"


class UnsupportedError(Exception):
    """Names the arguments for which there is no equivalent."""
