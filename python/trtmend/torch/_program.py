"""The model as the file has it: a function from tensors to tensors, with no memory."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

from ._call import Call, Model
from ._capacities import Capacities
from ._cloud_counts import guarded
from ._snapshot import Snapshot
from ._tree import Path, map_tensors


@dataclass(frozen=True)
class State:
    """The tensors that one call of the model leaves for the next."""

    first: dict[Path, Tensor] = field(default_factory=dict)
    """What each is before the first call."""
    containers: dict[Path, Any] = field(default_factory=dict)
    """What the model must be given to hold them, where it makes that only in its first call."""


@dataclass
class Program:
    model: Model
    example: Call
    snapshot: Snapshot
    capacities: Capacities
    state: State = field(default_factory=State)
    written: Sequence[Path] | None = None
    """The tensors that the model writes into, or None if it changes nothing at all."""
    output_paths: Sequence[Path] = ()
    """Of the last call's results, without the state."""

    @property
    def inputs(self) -> list[Tensor]:
        return [*self.example.tensors, *self.state.first.values()]

    def as_written(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        """One call of the model, which keeps its state to itself."""
        with self.capacities.following():
            outputs = self.example.run(self.model, tensors)
        if self.capacities.limits:
            outputs["overflow",] = self.capacities.overflow()
        self.output_paths = list(outputs)
        return list(outputs.values())

    def __call__(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        """The state comes after the inputs, and the next state after the outputs."""
        count, snapshot = len(tensors) - len(self.state.first), self.snapshot
        # torch.export objects to a model that is not as it was when `forward` returns.
        undoing = None if self.written is None else Snapshot(self.model, values=False)
        with undoing.restoring() if undoing else nullcontext():
            for path in self.written or ():
                snapshot.put(path, snapshot.get(path).clone())
            for path, container in self.state.containers.items():
                snapshot.put(path, map_tensors(Tensor.clone, container))
            for path, tensor in zip(self.state.first, tensors[count:], strict=True):
                snapshot.put(path, tensor.clone())
            outputs = guarded(self.as_written(tensors[:count]))
            return [*outputs, *map(snapshot.get, self.state.first)]
