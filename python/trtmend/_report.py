"""The command's JSON report as typed objects. docs/command.md describes the fields."""

from dataclasses import KW_ONLY, InitVar, dataclass, fields
from typing import Any, TypeVar

Record = TypeVar(
    "Record", "Edit", "Change", "Finding", "Narrowing", "Engine", "Report", "BuildReport"
)


class Error(Exception):
    """Bad input or usage. No model has been written."""


@dataclass(frozen=True)
class Edit:
    """One change to one node, or to the model as a whole."""

    node: str | None
    op: str | None
    what: str
    builder_said: str | None = None
    """The error that this edit cured, if `build` searched for it."""


@dataclass(frozen=True)
class Change:
    """Everything that one rule did."""

    rule: str
    grade: str
    why: str
    edits: list[Edit]


@dataclass(frozen=True)
class Finding:
    """A blocker or a warning."""

    check: str
    node: str | None
    op: str | None
    cause: str
    remedy: str
    fixable: bool

    def __str__(self) -> str:
        op = f" ({self.op})" if self.op else ""
        subject = f"{self.node}{op}: " if self.node else ""
        return f"{subject}{self.cause} [{self.check}]. {self.remedy}"


@dataclass(frozen=True)
class Narrowing:
    """What `precision` did. docs/precision.md describes the fields."""

    element: str
    narrow_share: float
    wide: list[dict[str, Any]]
    error: float | None


@dataclass(frozen=True)
class Report:
    """What a run found and did. It prints as the command's text."""

    target: str
    builds: bool
    changes: list[Change]
    assumptions: list[str]
    blockers: list[Finding]
    warnings: list[Finding]
    next_command: str
    _: KW_ONLY
    precision: Narrowing | None = None
    text: InitVar[str] = ""
    """No field, so that the fields are those of the JSON."""

    def __post_init__(self, text: str) -> None:
        object.__setattr__(self, "text", text)

    def __str__(self) -> str:
        return str(vars(self)["text"])


@dataclass(frozen=True)
class Engine:
    """What the real builder did. docs/build.md describes the fields."""

    built: bool
    ran: bool
    not_run: str | None
    builder: str
    builds: int
    path: str | None
    reduced: str | None
    own_weights: list[str]


@dataclass(frozen=True)
class BuildReport(Report):
    """The report of `build`."""

    engine: Engine


def report_from_json(kind: type[Record], printed: dict[str, Any]) -> Record:
    report = printed["report"]
    parsed: dict[str, Any] = {
        key: [_record(Finding, it) for it in report[key]] for key in ("blockers", "warnings")
    }
    parsed["changes"] = [
        _record(Change, change, edits=[_record(Edit, edit) for edit in change["edits"]])
        for change in report["changes"]
    ]
    if "precision" in report:
        parsed["precision"] = _record(Narrowing, report["precision"])
    if "engine" in report:
        parsed["engine"] = _record(Engine, report["engine"])
    return _record(kind, report, text=printed["text"].rstrip("\n"), **parsed)


def _record(kind: type[Record], values: dict[str, Any], **parsed: Any) -> Record:
    return kind(**{it.name: values[it.name] for it in fields(kind) if it.name in values} | parsed)
