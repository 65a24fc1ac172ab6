//! The report as people read it.

use std::fmt::{self, Display, Formatter};

use trtmend_ir::printable::printable;

use super::{Engine, Report};
use crate::engine::{Change, Finding, Grade, LoggedPatch, Narrowing};

/// The verbose and the JSON form list every edit.
const EDITS_SHOWN: usize = 4;

/// The changes that tidy a model or keep it valid. They are exact, and few users need to read them.
const ROUTINE: [&str; 8] = [
    "computed-constant",
    "dead-code",
    "fallback-function",
    "function-call",
    "opset-import",
    "outdated-node",
    "plugin-types",
    "repeat-without-effect",
];

impl Display for Report {
    /// With `{:#}`, routine changes and long lists of edits are written out.
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (verdict, mut next) =
            self.engine.as_ref().map_or_else(|| self.verdict(), Engine::verdict);
        next.extend((!self.next_command.is_empty()).then(|| format!("  {}", self.next_command)));
        let sections = [
            verdict,
            section("Blockers:", self.blockers.iter().flat_map(finding)),
            section("Warnings:", self.warnings.iter().flat_map(finding)),
            self.changes_section(f.alternate()),
            section("Precision:", self.precision.iter().flat_map(precision)),
            section("Assumed:", self.assumptions.iter().map(|it| format!("  {it}"))),
            section("Patches:", self.patches.iter().flatten().map(patch)),
            next,
        ];
        for (position, lines) in sections.iter().filter(|lines| !lines.is_empty()).enumerate() {
            f.write_str(if position == 0 { "" } else { "\n" })?;
            lines.iter().try_for_each(|line| writeln!(f, "{}", printable(line)))?;
        }
        Ok(())
    }
}

impl Report {
    fn changes_section(&self, is_verbose: bool) -> Vec<String> {
        let (routine, mut notable): (Vec<_>, Vec<_>) = self.changes.iter().partition(|change| {
            let was_asked_for = change.edits.iter().any(|it| it.builder_said.is_some());
            ROUTINE.contains(&change.rule) && !was_asked_for && !is_verbose
        });
        notable.sort_by_key(|change| change.grade == Grade::Exact);
        let shown = if is_verbose { usize::MAX } else { EDITS_SHOWN };
        let mut lines: Vec<_> = notable.into_iter().flat_map(|it| change(it, shown)).collect();
        if !routine.is_empty() {
            let names: Vec<_> = routine.iter().map(|change| change.rule).collect();
            lines.push(format!("  Routine and exact: {} (see --verbose).", names.join(", ")));
        }
        section(if self.is_written { "Changed:" } else { "`trtmend fix` would change:" }, lines)
    }

    /// The first lines of the report, and those that lead to the next command.
    fn verdict(&self) -> (Vec<String>, Vec<String>) {
        let (target, count) = (&self.target, self.blockers.len());
        let tool = if self.next_command.starts_with("trtexec") {
            ""
        } else {
            " with TensorRT-RTX's trtexec"
        };
        if let Some(command) = &self.confirming_command {
            let next = [
                "To be sure, ask TensorRT itself:".to_owned(),
                format!("  {command}"),
                format!("Or build it yourself{tool}:"),
            ];
            return (vec![format!("The model has no known blockers for {target}.")], next.into());
        }
        let blockers = format!(
            "The model has {count} blocker{} for {target}",
            if count == 1 { "" } else { "s" }
        );
        let (verdict, next) = match self.blockers.iter().filter(|blocker| blocker.fixable).count() {
            0 => (format!("{blockers}."), format!("Once that is dealt with, build it{tool}:")),
            fixable => (
                format!("{blockers}, of which `trtmend fix` repairs {fixable}."),
                "To fix it:".to_owned(),
            ),
        };
        (vec![verdict], vec![next])
    }
}

fn change(Change { rule, grade, why, edits }: &Change, shown: usize) -> Vec<String> {
    let mut lines = vec![format!("  {rule} ({grade}): {why}")];
    for edit in edits.iter().take(shown) {
        lines.push(format!("    {}{}", subject(&edit.node, &edit.op, " "), edit.what));
    }
    let more = edits.len().saturating_sub(shown);
    lines.extend((more > 0).then(|| format!("    and {more} more")));
    let mut errors: Vec<_> = edits.iter().filter_map(|it| it.builder_said.as_ref()).collect();
    errors.dedup();
    lines.extend(errors.iter().map(|error| format!("    The builder had said: {error}")));
    lines
}

fn section(heading: &str, lines: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut lines: Vec<_> = lines.into_iter().collect();
    if !lines.is_empty() {
        lines.insert(0, heading.to_owned());
    }
    lines
}

fn precision(Narrowing { element, narrow_share, wide, error, .. }: &Narrowing) -> Vec<String> {
    let mut lines =
        vec![format!("  {:.1}% of the multiply-adds are in {element}.", narrow_share * 100.0)];
    lines.push(match error {
        Some(error) => {
            format!("  On your inputs, each output is within {:.2}% of its range.", error * 100.0)
        }
        None => "  The error was not measured. To measure it and hold it down, give --inputs."
            .to_owned(),
    });
    for group in wide {
        let (count, first) = (group.nodes.len(), &group.nodes[0]);
        let nodes =
            if count == 1 { first.clone() } else { format!("{first} and {} more", count - 1) };
        lines.push(format!("  Kept in float32, as {}: {nodes}", group.why));
    }
    lines
}

fn patch(LoggedPatch { number, rule, node, op, replaced, what }: &LoggedPatch) -> String {
    format!("  {number}. {rule}: {node} ({op}) {what} [{}]", replaced.join(", "))
}

fn finding(finding: &Finding) -> [String; 2] {
    let Finding { check, node, op, cause, remedy, .. } = finding;
    [format!("  {}{cause} [{check}]", subject(node, op, ": ")), format!("    {remedy}")]
}

fn subject(node: &Option<String>, op: &Option<String>, separator: &str) -> String {
    match (node, op) {
        (Some(node), Some(op)) => format!("{node} ({op}){separator}"),
        (Some(tensor), None) => format!("{tensor}{separator}"),
        (None, _) => String::new(),
    }
}
