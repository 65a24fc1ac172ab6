//! The report as people read it.

use std::fmt::{self, Display, Formatter};

use trtmend_ir::printable::printable;

use super::{Engine, Report};
use crate::engine::{Finding, LoggedPatch, Narrowing};

/// The JSON form lists every edit.
const EDITS_SHOWN: usize = 4;

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut sections = vec![section("Patches:", self.patches.iter().flatten().map(patch))];
        sections.push(self.changes_section());
        sections.push(section("Precision:", self.precision.iter().flat_map(precision)));
        sections.push(section("Assumed:", self.assumptions.iter().map(|it| format!("  {it}"))));
        sections.push(section("Warnings:", self.warnings.iter().flat_map(finding)));
        sections.push(section("Blockers:", self.blockers.iter().flat_map(finding)));
        let mut verdict = self.engine.as_ref().map_or_else(|| self.verdict(), Engine::verdict);
        verdict.extend((!self.next_command.is_empty()).then(|| format!("  {}", self.next_command)));
        sections.push(verdict);
        for (position, lines) in sections.iter().filter(|lines| !lines.is_empty()).enumerate() {
            f.write_str(if position == 0 { "" } else { "\n" })?;
            lines.iter().try_for_each(|line| writeln!(f, "{}", printable(line)))?;
        }
        Ok(())
    }
}

impl Report {
    fn changes_section(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for change in &self.changes {
            lines.push(format!("  {} ({}): {}", change.rule, change.grade, change.why));
            for edit in change.edits.iter().take(EDITS_SHOWN) {
                lines.push(format!("    {}{}", subject(&edit.node, &edit.op, " "), edit.what));
            }
            let more = change.edits.len().saturating_sub(EDITS_SHOWN);
            lines.extend((more > 0).then(|| format!("    and {more} more")));
            let mut errors: Vec<_> =
                change.edits.iter().filter_map(|it| it.builder_said.as_ref()).collect();
            errors.dedup();
            lines.extend(errors.iter().map(|error| format!("    The builder had said: {error}")));
        }
        section(if self.is_written { "Changed:" } else { "`trtmend fix` would change:" }, lines)
    }

    fn verdict(&self) -> Vec<String> {
        let (target, count) = (&self.target, self.blockers.len());
        let blockers = format!("{count} blocker{} for {target}", if count == 1 { "" } else { "s" });
        let tool = if self.next_command.starts_with("trtexec") {
            ""
        } else {
            " with TensorRT-RTX's trtexec"
        };
        if let Some(command) = &self.confirming_command {
            return vec![
                format!(
                    "The model has no known blockers for {target}. To be sure, ask TensorRT itself:"
                ),
                format!("  {command}"),
                format!("Or build it yourself{tool}:"),
            ];
        }
        vec![match self.blockers.iter().filter(|blocker| blocker.fixable).count() {
            0 => format!("{blockers}. Once that is dealt with, build it{tool}:"),
            fixable => format!("{blockers}, of which `trtmend fix` repairs {fixable}:"),
        }]
    }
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
