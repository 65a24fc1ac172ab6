"""Finds what a streaming model keeps from one frame to the next.

Whatever a call changes in the model is a candidate. It is state if the next call's results depend
on it. A model that is given that state afresh must then compute what the running model does.
"""

import dis
import re
import weakref
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from ._call import copies
from ._compare import are_close
from ._errors import ExportError
from ._exporters import Exporter
from ._inputs import perturbed, resized
from ._profile import Profile
from ._program import Program, State
from ._snapshot import REGISTRIES, public_keys
from ._source import NOWHERE, Line
from ._tree import Path, map_tensors, tensors_in

BY_HAND = "make it an argument and a result of `forward`"
FIXED_SIZE = f"Keep a fixed number of tensors of fixed shapes from the start, or {BY_HAND}"
ONLY_UPDATES = re.compile(r"[-+*/]=|\.(append|appendleft|extend|clear)\(")


def with_state(
    program: Program, changes: dict[Path, Any], exporter: Exporter, profile: Profile
) -> Program:
    """`changes` are those of one call. Raises `ExportError` for state that a file cannot carry."""
    snapshot = program.snapshot
    if not changes:
        return program
    written = [path for path, it in changes.items() if it is snapshot.places.get(path, ())]
    program = replace(program, written=[it for it in written if isinstance(changes[it], Tensor)])
    other = perturbed(program.example.tensors, seed=3)
    try:
        search = _Search(program, exporter, other)
    except ExportError:
        raise
    except Exception:  # Only the model knows which inputs are valid.
        search = _Search(program, exporter, program.example.tensors)
    program = replace(program, state=search.state())
    if program.state.first:
        search.check_sizes(program.state, profile)
    return program


class _Search:
    def __init__(self, program: Program, exporter: Exporter, opening: Sequence[Tensor]) -> None:
        self.program, self.exporter, self.snapshot = program, exporter, program.snapshot
        self.frames = [opening, program.example.tensors, opening]
        self.outputs: list[list[Tensor]] = []
        self.after: list[dict[Path, Any]] = []
        """What each frame has left changed."""
        self.read: set[Path] = set()
        self.from_inputs: set[Path] = set()
        self.reads: dict[Any, Line] = {}
        with self.snapshot.restoring():
            self._run_frames()
            self.containers = {
                path: map_tensors(torch.zeros_like, self.snapshot.get(path))
                for path in dict.fromkeys(map(self._made_with, self.read))
                if path
            }

    def _run_frames(self) -> None:
        watch, sources = self.exporter.watch, dict[Any, Tensor]()
        read, flows = set[Any](), dict[Any, set[Any]]()
        watch.read_in_python = frozenset()
        for frame in self.frames:
            outputs = self.exporter.rehearse(self.program.as_written, frame, sources)
            read |= watch.origins(outputs) | watch.read_in_python
            self.reads = watch.first_reads | self.reads
            changes = self.snapshot.changes()
            sources = {path: it for path, it in changes.items() if isinstance(it, Tensor)}
            for path, tensor in sources.items():
                flows.setdefault(path, set()).update(watch.origins([tensor]))
                if watch.is_dependent([tensor]):
                    self.from_inputs.add(path)
            self.outputs.append(copies(outputs))
            self.after.append({path: _copy(it) for path, it in changes.items()})
        while more := {it for path in read for it in flows.get(path, ())} - read:
            read |= more
        self.read = read & flows.keys()

    def state(self) -> State:
        first, _, last = self.after
        moving = {it for it in last if not _is_same(first.get(it, ()), last[it])}
        moving |= {it for it in last if not _is_same(self.after[1].get(it, ()), last[it])}
        self._check_counters(it for it in last if it in moving)
        # What stays the same is a cache, unless the first frame shows that it is not.
        needed = [it for it in last if it in self.read and it in moving | self.from_inputs]
        settled = [it for it in last if it in self.read and self._is_held(it)]
        state = self._state_of(needed)
        if self._differs(state, frame=1):
            state = self._state_of([*dict.fromkeys(needed + settled)])
        for path in state.containers if self._differs(state, frame=0) else ():
            self._refuse(
                path,
                "has no tensor before the first frame, which takes another branch",
                "Give it a first value for which no branch is needed, as with `register_buffer`",
            )
        if self._differs(state, frame=1):
            suspects = [it for it in first if it not in state.first]
            flags = [it for it in suspects if not isinstance(first[it], Tensor)]
            self._refuse(
                (flags or suspects or list(first))[0],
                "makes the second frame differ from the first, and a file cannot carry it",
                "Keep it in a tensor that needs no `if`, or run one frame before the export if "
                "only the later frames matter",
            )
        return state

    def check_sizes(self, state: State, profile: Profile) -> None:
        for _, candidates in profile.trials():
            inputs = next(resized(self.frames[0], profile.shapes_at(candidates[0])))
            with self.snapshot.restoring():
                try:
                    self.exporter.rehearse(self.program.as_written, inputs)
                except Exception:
                    continue
                shapes = {it: getattr(self.snapshot.get(it), "shape", None) for it in state.first}
            for path, shape in shapes.items():
                if shape != state.first[path].shape:
                    self._refuse(
                        path, "has a shape that follows a dynamic axis", BY_HAND.capitalize()
                    )

    def _is_held(self, path: Path) -> bool:
        return isinstance(self.snapshot.places.get(path), Tensor)

    def _made_with(self, path: Path) -> Path:
        """The attribute or item that the first frame made to hold the path, if it made one."""
        if self._is_held(path):
            return ()
        prefixes = [path[:length] for length in range(2, len(path) + 1)]
        for prefix in prefixes:
            if prefix in self.snapshot.places:
                return prefix
        for prefix in prefixes:
            is_layer = isinstance(self.snapshot.get(prefix), torch.nn.Module)
            if not is_layer and prefix[-1] not in REGISTRIES:
                return prefix
        return path

    def _state_of(self, paths: Sequence[Path]) -> State:
        first = {}
        for path in paths:
            values: list[Any] = [it.get(path, self.snapshot.places.get(path)) for it in self.after]
            if not all(isinstance(it, Tensor) for it in values):
                self._refuse(path, "is part of a collection that grows", FIXED_SIZE)
            is_held = self._is_held(path)
            first[path] = self.snapshot.places[path] if is_held else torch.zeros_like(values[0])
            layouts = dict.fromkeys(f"{it.dtype} {[*it.shape]}" for it in (first[path], *values))
            if len(layouts) > 1:
                self._refuse(path, f"changes from {' to '.join(layouts)}", FIXED_SIZE)
        containers = {
            made: it
            for made, it in self.containers.items()
            if any(path[: len(made)] == made for path in paths)
        }
        return State(dict(zip(first, copies([*first.values()]), strict=True)), containers)

    def _differs(self, state: State, frame: int) -> bool:
        """Whether a fresh model that is given the state computes other than the running one."""
        before = self.after[frame - 1] if frame else {}
        given = [*self.frames[frame], *(before.get(path, it) for path, it in state.first.items())]
        after = [self.after[frame].get(path, it) for path, it in state.first.items()]
        with self.snapshot.restoring():
            try:
                outputs = self.exporter.rehearse(replace(self.program, state=state), given)
            except ExportError:
                raise
            except Exception:
                return True
        return not are_close(outputs, [*self.outputs[frame], *after])

    def _check_counters(self, moving: Iterable[Path]) -> None:
        """A number or a list that keeps changing may decide a branch in any later frame."""
        for path in moving:
            if isinstance(self.after[-1][path], Tensor) and path in self.after[0]:
                continue
            for line in self._lines_with(path):
                if not ONLY_UPDATES.search(line.code) and not self._assigns(line, path):
                    is_new = path not in self.after[0]
                    self.exporter.watch.doubt(
                        f"`{self._spelled(path)}` {'grows' if is_new else 'changes'} with every "
                        f"frame, and is read at {line}",
                        "The export would freeze it. "
                        + (FIXED_SIZE if is_new else f"Keep it in a tensor, or {BY_HAND}"),
                    )

    def _lines_with(self, path: Path) -> Iterator[Line]:
        name = self._name(path)
        for code in self.exporter.watch.codes:
            if name not in code.co_names and name not in code.co_consts:
                continue
            starts, number = dict(dis.findlinestarts(code)), 0
            for instruction in dis.get_instructions(code):
                number = starts.get(instruction.offset) or number
                if "FAST" not in instruction.opname and str(instruction.argval) == name:
                    yield Line(code.co_filename, number, code.co_name)

    def _assigns(self, line: Line, path: Path) -> bool:
        return bool(
            re.match(rf"[\w.\[\"']*{re.escape(self._name(path))}[\]\"']* *=[^=]", line.code)
        )

    @staticmethod
    def _name(path: Path) -> str:
        return str([it for it in path if isinstance(it, str)][-1])

    @staticmethod
    def _spelled(path: Path) -> str:
        while not isinstance(path[-1], str):
            path = path[:-1]
        return ".".join(public_keys(path))

    def _refuse(self, path: Path, cause: str, remedy: str) -> None:
        line = next(self._lines_with(path), None) or self.reads.get(path, NOWHERE)
        raise ExportError(
            f"The model keeps `{self._spelled(path)}` from one frame to the next, which {cause}. "
            f"It is used at {line}\n{remedy}."
        )


def _copy(value: Any) -> Any:
    if isinstance(value, weakref.ref):  # A PyG `Data` that the model keeps has one to itself.
        return repr(type(value()))
    return value.detach().clone() if isinstance(value, Tensor) else repr(value)


def _is_same(value: Any, other: Any) -> bool:
    if len(tensors_in([value, other])) == 2:
        return are_close([value], [other], tolerance=0)
    return not tensors_in([value, other]) and bool(value == other)
