//! What a run found and did. The JSON form is this structure, field for field.

mod command;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use serde::Serialize;

use crate::Options;
use crate::checks::Found;
use crate::driver::Run;
use crate::graph::Model;
use crate::printable::escaped;
use crate::shapes::Profile;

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

/// The model that a report judges.
pub(crate) struct Subject<'a> {
    pub path: &'a Path,
    pub options: &'a Options,
    pub profile: Profile,
    pub has_plugins: bool,
}

impl<'a> Subject<'a> {
    pub fn new(model: &Model, path: &'a Path, options: &'a Options) -> crate::error::Result<Self> {
        Ok(Self {
            path,
            options,
            profile: Profile::new(model, options)?,
            has_plugins: model.calls_our_operators(),
        })
    }
}

impl Report {
    /// The report as `--json` prints it.
    pub fn to_json(&self) -> String {
        let json = serde_json::to_string_pretty(self).expect("a report is plain data");
        let line = |line| escaped(line, |it| format!("\\u{:04x}", u32::from(it))) + "\n";
        json.lines().map(line).collect()
    }

    /// Judges the model as it came, and says which of its findings the run removed.
    pub(crate) fn of_check(mut run: Run, subject: &Subject) -> Self {
        let key = |found: &Found| (found.origin, found.blocks);
        let mut left: BTreeMap<_, Vec<Found>> = BTreeMap::new();
        std::mem::take(&mut run.after)
            .into_iter()
            .for_each(|found| left.entry(key(&found)).or_default().push(found));
        let lasting: BTreeSet<_> = left.keys().copied().collect();
        let mut findings = Vec::new();
        for mut found in std::mem::take(&mut run.before) {
            match (found.origin, found.blocks) {
                (None, false) => findings.push(found),
                // What is left of a node after the run has the better explanation.
                (Some(_), _) if lasting.contains(&key(&found)) => {
                    findings.extend(left.remove(&key(&found)).unwrap_or_default())
                }
                _ => {
                    found.finding.fixable = true;
                    "Run `trtmend fix`.".clone_into(&mut found.finding.remedy);
                    findings.push(found);
                }
            }
        }
        // Some faults show only once a node before them is rewritten, and its results are known.
        findings.extend(left.into_values().flatten().filter(|found| found.blocks));
        Self::new(run, findings, subject, false)
    }

    /// Judges the model as the run left it.
    pub(crate) fn of_fix(mut run: Run, subject: &Subject) -> Self {
        let findings = std::mem::take(&mut run.after);
        Self::new(run, findings, subject, true)
    }

    fn new(
        Run { mut journal, .. }: Run,
        findings: Vec<Found>,
        subject: &Subject,
        is_written: bool,
    ) -> Self {
        let (blockers, warnings): (Vec<_>, Vec<_>) =
            findings.into_iter().partition(|found| found.blocks);
        let [blockers, warnings] = [blockers, warnings]
            .map(|list| list.into_iter().map(|it| it.finding).collect::<Vec<_>>());
        let next_command = if blockers.iter().any(|blocker| blocker.fixable) {
            command::fix(subject)
        } else {
            if !subject.profile.guessed.is_empty() {
                journal.assume(&format!(
                    "The command has no upper bound for {}: give --min-shapes and --max-shapes.",
                    subject.profile.guessed.join(", ")
                ));
            }
            command::build(subject)
        };
        Self {
            target: subject.options.target.to_string(),
            builds: blockers.is_empty(),
            changes: journal.changes,
            assumptions: journal.assumptions,
            blockers,
            warnings,
            next_command,
            is_written,
        }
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
