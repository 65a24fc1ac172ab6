//! How a rule is declared.

use std::fmt;

use serde::Serialize;

use super::context::Context;
use super::outcome::Outcome;
use super::restriction::Restriction;

pub struct Rule {
    pub about: About,
    pub phase: Phase,
    /// What `check` reports, and so which nodes the rule is offered. With none, it is offered all.
    pub repairs: &'static [Restriction],
    pub apply: fn(&Context) -> Outcome,
}

impl Rule {
    pub(super) fn sees_every_node(&self, is_requested: bool) -> bool {
        match self.phase {
            Phase::Translate => true,
            Phase::OnRequest => is_requested,
            _ => self.repairs.is_empty(),
        }
    }
}

/// When a rule runs. Rules that run together are tried on a node in the order of their list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Before the model is first judged, since a function's body can be judged only once it has its
    /// caller's types and attributes. After that, as `Simplify`.
    Inline,
    /// Makes the graph plainer for the other rules, and runs beside all of them.
    Simplify,
    /// Finds a subgraph as exporters write it, before anything is rewritten for the target.
    Recognize,
    /// As `Recognize`, but only if `--apply` names it.
    RecognizeOnRequest,
    /// Reads a custom node. No restriction can name those, so it is offered every node.
    Translate,
    /// Respells a standard node for the target. It runs beside `Translate`.
    Lower,
    /// Finishes what other patches began. It runs beside `Lower`, and even after `--stop-after`,
    /// since the model would not be valid without it.
    Complete,
    /// Joins calls of our operators with the nodes around them, once all other rules have settled.
    Fuse,
    /// Lets the calls that are then left share their work.
    Share,
    /// Runs on any node when `--apply` names it, or `build` asks for it. Otherwise it runs beside
    /// `Lower`, and only for the restrictions that it lists.
    OnRequest,
}

/// What the report, `explain` and the reference say about one kind of change.
#[derive(Debug)]
pub struct About {
    /// Names the problem, not the cure.
    pub name: &'static str,
    pub grade: Grade,
    /// One sentence on why the change is made.
    pub why: &'static str,
    /// Markdown: what is changed, and what is not.
    pub doc: &'static str,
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

impl fmt::Display for Grade {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Exact => "exact",
            Self::ChangesRounding => "changes rounding",
            Self::ReliesOnBound => "relies on a bound",
        })
    }
}
