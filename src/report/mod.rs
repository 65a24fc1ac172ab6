//! What a run found and did. The JSON form is this structure, field for field.

mod command;
mod judgement;
mod profile;
mod text;

use std::fmt;

pub(crate) use judgement::Subject;
use serde::Serialize;
use trtmend_ir::printable::escaped;

/// The result of [`check`](crate::check) or [`fix`](crate::fix). It displays as the command's text.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The target, as `--target` spells it.
    pub target: String,
    /// Whether there are no blockers.
    pub builds: bool,
    /// What `fix` changed or, from `check`, would change.
    pub changes: Vec<Change>,
    /// What the changes, or the next command, take for granted.
    pub assumptions: Vec<String>,
    /// What stops the judged model from building, or from building rightly.
    pub blockers: Vec<Finding>,
    /// What may need attention, but does not stop a build.
    pub warnings: Vec<Finding>,
    /// The shell command to run next: `trtmend fix` if that would remove a blocker, else the build.
    pub next_command: String,
    #[serde(skip)]
    is_written: bool,
}

/// Everything that one rule did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// A name that `trtmend explain` takes.
    pub rule: &'static str,
    /// How close the results stay.
    pub grade: Grade,
    /// Why the rule exists.
    pub why: &'static str,
    /// Each place where it applied.
    pub edits: Vec<Edit>,
}

/// One change to one node, or to the model as a whole.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Edit {
    /// The node's name or, if it has none, its first output's.
    pub node: Option<String>,
    /// The node's operator, with its domain unless that is the standard one.
    pub op: Option<String>,
    /// What happened.
    pub what: String,
}

/// How close a rule's results stay to the original's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Grade {
    /// The same values.
    Exact,
    /// The same formula, with floating-point operations in another order.
    ChangesRounding,
    /// The same values, as long as a bound that the report states holds.
    ReliesOnBound,
}

/// A blocker or a warning.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// A name that `trtmend explain` takes.
    pub check: &'static str,
    /// The node's name or, if it has none, its first output's; `None` for the model as a whole.
    pub node: Option<String>,
    /// The node's operator, with its domain unless that is the standard one.
    pub op: Option<String>,
    /// What is wrong.
    pub cause: String,
    /// What to do about it.
    pub remedy: String,
    /// Whether `fix` removes it. Never true in the report of `fix`.
    pub fixable: bool,
}

impl Report {
    /// The report as `--json` prints it.
    pub fn to_json(&self) -> String {
        let json = serde_json::to_string_pretty(self).expect("a report is plain data");
        let line = |line| escaped(line, |it| format!("\\u{:04x}", u32::from(it))) + "\n";
        json.lines().map(line).collect()
    }
}

impl fmt::Display for Grade {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Exact => "exact",
            Self::ChangesRounding => "changes rounding",
            Self::ReliesOnBound => "relies on a bound",
        })
    }
}
