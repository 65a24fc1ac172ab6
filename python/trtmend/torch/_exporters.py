"""What the two exporters have in common: they run a program, with a watch on it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ._call import Model, copies
from ._free_lengths import freed
from ._profile import Profile
from ._program import Program
from ._redirect import redirected
from ._sample_counts import SampleCounts
from ._snapshot import REGISTRIES, Snapshot
from ._source import Line
from ._spellings.attention import masked_attention
from ._substitutes import Substitutes
from ._watch import Watch

Run = Callable[[Sequence[Tensor]], list[Tensor]]


class Exporter(ABC):
    name: str

    def __init__(
        self,
        model: Model,
        snapshot: Snapshot,
        watch: Watch,
        substitutes: Substitutes,
        options: Mapping[str, Any],
    ) -> None:
        self.model, self.snapshot, self.watch = model, snapshot, watch
        self.substitutes, self.options = substitutes, options
        self.freed_lines: Collection[Line] = ()
        self.sample_counts = SampleCounts()
        self.node_lines: dict[str, Line] = {}
        """Where the nodes of the file come from, as far as that is known."""
        self.is_irreplaceable = False
        """Whether the other exporter would pass over something that the user has declared."""

    def rehearse(
        self, run: Run, inputs: Sequence[Tensor], sources: Mapping[Hashable, Tensor] | None = None
    ) -> list[Tensor]:
        """Runs as the export will, but writes nothing. Random numbers are the same each time."""
        self.watch.begin(self.snapshot.tensors, sources or {})
        with self._patched(), torch.random.fork_rng(self._devices(inputs)):
            return self._rehearse(run, copies(inputs))

    @abstractmethod
    def write(self, program: Program, profile: Profile, path: Path, **names: Any) -> list[Line]:
        """Gives the lines at which a length was fixed that can vary. There may then be no file."""

    @abstractmethod
    def _rehearse(self, run: Run, inputs: list[Tensor]) -> list[Tensor]: ...

    @contextmanager
    def _patched(self) -> Iterator[None]:
        handlers = self.substitutes.for_export()
        with (
            redirected(handlers, self.model),
            freed(self.freed_lines, self.watch.codes),
            self.sample_counts.following(self.model),
            self.substitutes.cloud_counts.following(),
            masked_attention(),
        ):
            yield

    @staticmethod
    def _devices(inputs: Sequence[Tensor]) -> list[torch.device]:
        return list({it.device for it in inputs if it.is_cuda})


class Flat(torch.nn.Module):
    """Takes and gives only tensors. The tracer would turn numbers and flags into inputs."""

    def __init__(self, model: Model, run: Run) -> None:
        super().__init__()
        self.run = run
        if is_scripted(model):
            self.model = model
        elif isinstance(model, torch.nn.Module):  # Shared, so that weights keep their names.
            for registry in (*REGISTRIES, "_non_persistent_buffers_set"):
                vars(self)[registry] = vars(model)[registry]
        self.training = False

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.run(inputs))


def is_scripted(model: Model) -> bool:
    """Wholly or in part."""
    layers = model.modules() if isinstance(model, torch.nn.Module) else [model]
    return any(isinstance(it, torch.jit.ScriptModule | torch.jit.ScriptFunction) for it in layers)
