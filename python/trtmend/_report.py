"""The command's JSON report as typed objects. docs/command.md describes the fields."""

from dataclasses import dataclass, fields
from typing import Any, TypeVar

Record = TypeVar("Record", "Edit", "Change", "Finding", "Report")


class Error(Exception):
    """Bad input or usage. No model has been written."""


@dataclass(frozen=True)
class Edit:
    """One change to one node, or to the model as a whole."""

    node: str | None
    op: str | None
    what: str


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
class Report:
    """What a run found and did. It prints as a summary."""

    target: str
    builds: bool
    changes: list[Change]
    assumptions: list[str]
    blockers: list[Finding]
    warnings: list[Finding]
    next_command: str

    def __str__(self) -> str:
        lines = [
            *(f"Rule {it.rule}, {len(it.edits)}x: {it.why}" for it in self.changes),
            *(f"Assumed: {it}" for it in self.assumptions),
            *(f"Warning: {it}" for it in self.warnings),
            *(f"Blocker: {it}" for it in self.blockers),
            f"Blockers for {self.target}: {len(self.blockers) or 'none'}. Next:",
            f"  {self.next_command}",
        ]
        return "\n".join(map(_printable, lines))


def report_from_json(report: dict[str, Any]) -> Report:
    changes = [
        _record(Change, change, edits=[_record(Edit, edit) for edit in change["edits"]])
        for change in report["changes"]
    ]
    findings = {
        key: [_record(Finding, it) for it in report[key]] for key in ("blockers", "warnings")
    }
    return _record(Report, report, changes=changes, **findings)


def _record(kind: type[Record], values: dict[str, Any], **parsed: Any) -> Record:
    return kind(**{field.name: values[field.name] for field in fields(kind)} | parsed)


def _printable(line: str) -> str:
    """Names come from the model, and must not steer the terminal."""
    return "".join(it if it.isprintable() else ascii(it)[1:-1] for it in line)
