"""One exporter's try: it rehearses the model, finds its state, and writes a file."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._report import Error
from ._call import copies, output_name
from ._errors import ExporterError, ExportError
from ._exporters import Exporter
from ._failure import explained, in_custom_function
from ._inputs import resized
from ._libraries import advice_on_copy
from ._profile import MOST_BYTES, Profile
from ._program import Program
from ._redirect import redirected
from ._snapshot import public_keys
from ._source import Line
from ._state import with_state
from ._tree import distinct
from ._watch import TRUST

TRIES_TO_FREE_LENGTHS = 4
LINES_SHOWN = 5


@dataclass(frozen=True)
class Written:
    path: Path
    program: Program
    inputs: list[str]
    outputs: list[str]

    @property
    def state(self) -> dict[str, str]:
        """Each input of the state, and the output that it is fed from."""
        count = len(self.program.state.first)
        return dict(zip(self.inputs[-count:], self.outputs[-count:], strict=True)) if count else {}


def attempt(
    exporter: Exporter, program: Program, profile: Profile, inputs: Sequence[str], path: Path
) -> Written:
    try:
        program = with_state(program, _first_rehearsal(exporter, program), exporter, profile)
    except ExportError as error:
        if module := exporter.watch.extension_caller:
            error.args = (f"{error} {advice_on_copy(module)}",)
        raise
    except Exception as error:
        _raise_if_it_fails_eagerly(exporter, program)
        raise explained(error) from error
    _limit_sizes(exporter, program, profile)
    written = Written(path, program, *_names(exporter, program, inputs))
    try:
        lines = _write(exporter, written, profile)
    except Error:
        raise
    except Exception as error:
        raise explained(error) from error
    if lines and not (exporter.watch.is_trusting and path.exists()):
        raise ExporterError(_fixed_length_message(lines))
    for line in lines:
        exporter.watch.doubt(f"A length that can vary is fixed at {line}", remedy="")
    return written


def _first_rehearsal(exporter: Exporter, program: Program) -> dict[Any, Any]:
    """Gives what it changed in the model. It is repeated with the point operators that it shows."""
    plain = exporter.substitutes.plain
    while True:
        with program.snapshot.restoring(), exporter.watch.telling(plain.note):
            try:
                exporter.rehearse(program.as_written, program.example.tensors)
                changes, failure = program.snapshot.changes(), None
            except Exception as error:
                changes, failure = {}, error
        with program.snapshot.restoring():
            if plain.examine():
                exporter.watch.error = None
            elif failure:
                raise failure
            else:
                return changes


def _write(exporter: Exporter, written: Written, profile: Profile) -> list[Line]:
    def write() -> list[Line]:
        written.path.unlink(missing_ok=True)
        names = {"input_names": written.inputs, "output_names": written.outputs}
        return exporter.write(written.program, profile, written.path, **names)

    lines = write()
    if lines and exporter.sample_counts.may_vary and _limit_samples(exporter, written, profile):
        lines = write()
    for _ in range(0 if exporter.watch.is_trusting else TRIES_TO_FREE_LENGTHS):
        if set(lines) <= set(exporter.freed_lines):
            break
        exporter.freed_lines = {*exporter.freed_lines, *lines}
        try:
            lines = write()
        except Exception:  # The model needs a plain number there.
            break
    return lines


def _limit_samples(exporter: Exporter, written: Written, profile: Profile) -> bool:
    """Whether the profile has a largest input, whose sample counts are then the limits."""
    program, most = written.program, tuple(it.most for it in profile.ranges)
    if most != profile.largest:
        return False
    with suppress(Exception), program.snapshot.restoring():
        inputs = next(resized(program.example.tensors, profile.shapes_at(profile.largest)))
        exporter.rehearse(program.as_written, inputs)
        exporter.sample_counts.adopt_as_limits()
        counts = ", ".join(map(str, exporter.sample_counts.limits))
        exporter.watch.assumptions.append(
            f"No input needs more sampled points than the largest does: {counts}. That many are "
            "always picked, and the first are kept."
        )
    return bool(exporter.sample_counts.limits)


def _fixed_length_message(lines: Sequence[Line]) -> str:
    places = "\nand at ".join(map(str, list(dict.fromkeys(lines))[:LINES_SHOWN]))
    return (
        f"Python reads a length that can vary at {places}\nThe export would bake the example's "
        "length into a constant. If min_shapes and max_shapes would decide the matter, give them. "
        "Otherwise compute with `x.shape[0]` and tensor operators, such as `torch.where` and "
        f"`x[:limit]`, and do not branch or loop on it. {TRUST}"
    )


def _raise_if_it_fails_eagerly(exporter: Exporter, program: Program) -> None:
    """That is then the model's own error."""
    with program.snapshot.restoring(), redirected(exporter.substitutes.for_export(), program.model):
        try:
            program.as_written(copies(program.example.tensors))
        except Exception as error:
            if remedy := in_custom_function(error):
                raise remedy from error
            raise error from error.__cause__


def _limit_sizes(exporter: Exporter, program: Program, profile: Profile) -> None:
    """The largest tensor at half the example's sizes shows how fast memory grows."""
    usual, power = max(1, exporter.watch.largest), 2.0
    if usual * profile.growth(profile.largest) ** power <= MOST_BYTES:
        return
    halved = profile.halved()
    with suppress(Exception), program.snapshot.restoring():  # It may take no such sizes.
        inputs = next(resized(program.example.tensors, profile.shapes_at(halved)))
        exporter.rehearse(program.as_written, inputs)
        power = max(1, math.log(exporter.watch.largest / usual, profile.growth(halved)))
    profile.limit_growth(max(1, MOST_BYTES / usual) ** (1 / power))


def _names(
    exporter: Exporter, program: Program, inputs: Sequence[str]
) -> tuple[list[str], list[str]]:
    given, paths = list(exporter.options.get("output_names") or []), program.output_paths
    if len(given) > len(paths):
        raise Error(f"There are {len(given)} output_names, but only {len(paths)} outputs.")
    own = [output_name(it) for it in paths[len(given) :]]
    outputs = given + distinct(
        [f"{it}_out" if it in inputs else it for it in own], [*inputs, *given]
    )
    known = [*inputs, *outputs]
    # The exporter would only warn, and leave the axes static.
    if unknown := [it for it in exporter.options.get("dynamic_axes") or [] if it not in known]:
        raise Error(f"dynamic_axes names {unknown[0]}, which is not one of {', '.join(known)}.")
    paths = list(program.state.first)
    state = distinct(["_".join(key.strip("_") for key in public_keys(it)) for it in paths], known)
    return [*inputs, *state], outputs + distinct([f"{it}_next" for it in state], known + state)
