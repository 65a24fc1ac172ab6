//! What a run found and did. The JSON form is this structure, field for field.

mod built;
pub(crate) mod command;
mod judgement;
mod nvidia_plugins;
mod profile;
mod text;

pub use built::Engine;
pub(crate) use judgement::Subject;
use serde::Serialize;
use trtmend_ir::printable::escaped;

use crate::engine::{Change, Finding, LoggedPatch, Narrowing};

/// The result of [`check`](crate::check) or [`fix`](crate::fix). It displays as the command's
/// text, and with `{:#}` as that of `--verbose`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The target, as `--target` spells it.
    pub target: String,
    /// Whether there are no blockers. Only `build` has then asked TensorRT.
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
    /// What `--precision` did, if it was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub precision: Option<Narrowing>,
    /// Every patch, in order, if [`Options::log`](crate::Options::log) asks for them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patches: Option<Vec<LoggedPatch>>,
    /// What the real builder did, in the report of [`build`](crate::build) alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub engine: Option<Engine>,
    #[serde(skip)]
    pub(crate) confirming_command: Option<String>,
    #[serde(skip)]
    is_written: bool,
}

impl Report {
    /// The report as `--json` prints it.
    pub fn to_json(&self) -> String {
        let json = serde_json::to_string_pretty(self).expect("a report is plain data");
        let line = |line| escaped(line, |it| format!("\\u{:04x}", u32::from(it))) + "\n";
        json.lines().map(line).collect()
    }
}
