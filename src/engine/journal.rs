//! What a run did, for the report.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use trtmend_ir::graph::{Node, ValueId, Values};

use super::declarations::Interpreted;
use super::finding::Finding;
use super::narrowing::Narrowing;
use super::outcome::Patch;
use super::request::Numbered;
use super::rule::{About, Grade, Rule};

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
    /// In the report of `build`, the builder's error that this change repairs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub builder_said: Option<String>,
}

/// One application of a rule. The same model and options always give the same patches.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LoggedPatch {
    /// Its place in the run, from 1, as `--stop-after` counts.
    pub number: usize,
    /// A name that `trtmend explain` and `--disable` take.
    pub rule: &'static str,
    /// The node's name or, if it has none, its first output's. An earlier patch may have made it.
    pub node: String,
    /// The node's operator, with its domain unless that is the standard one.
    pub op: String,
    /// The tensors that are now computed in another way.
    pub replaced: Vec<String>,
    /// What happened.
    pub what: String,
}

/// Which rule has patched which of the user's nodes, or a node that was made from it.
pub struct Applied {
    pub rule: &'static Rule,
    pub op: String,
    pub origin: Option<ValueId>,
    pub output: Option<ValueId>,
}

#[derive(Default)]
pub struct Journal {
    pub narrowing: Option<Narrowing>,
    pub changes: Vec<Change>,
    pub assumptions: Vec<String>,
    /// The same, to state each once.
    assumed: FxHashSet<String>,
    /// Why a rule left a node as it is, by the node's first output.
    pub refusals: FxHashMap<ValueId, Finding>,
    pub interpreted: Interpreted,
    /// How many patches have been applied.
    pub patches: usize,
    /// `None` unless the user wants it: it can be larger than the model.
    pub log: Option<Vec<LoggedPatch>>,
    /// The patches that no request called for.
    pub applied: Vec<Applied>,
    /// For a request's position and a node's first output, the origin of that node.
    pub granted: BTreeMap<(usize, Option<ValueId>), Option<ValueId>>,
}

impl Edit {
    fn of(node: &Node, values: &Values, what: String) -> Self {
        let (name, op) = (Some(node.label(values).to_owned()), Some(node.qualified_op()));
        Self { node: name, op, what, builder_said: None }
    }
}

impl Journal {
    pub fn new(keeps_log: bool) -> Self {
        Self { log: keeps_log.then(Vec::new), ..Self::default() }
    }

    /// Numbers and records a patch of `node`.
    pub fn patch(
        &mut self,
        rule: &'static Rule,
        request: Option<Numbered>,
        node: &Node,
        values: &Values,
        patch: &Patch,
    ) {
        let about = &rule.about;
        self.patches += 1;
        if let Some(log) = &mut self.log {
            log.push(LoggedPatch {
                number: self.patches,
                rule: about.name,
                node: node.label(values).to_owned(),
                op: node.qualified_op(),
                replaced: node.defined().map(|value| values[value].name.clone()).collect(),
                what: patch.what.clone(),
            });
        }
        patch.assumption.iter().for_each(|assumption| self.assume(assumption));
        if let Some(request) = request {
            return self.grant(about, request, node, values, patch.what.clone());
        }
        if node.extras.is_some() || patch.is_news {
            self.record(about, Edit::of(node, values, patch.what.clone()));
        }
        let (op, output) = (node.qualified_op(), node.defined().next());
        self.applied.push(Applied { rule, op, origin: node.origin, output });
    }

    /// Records once what a request did to a node, whoever made that node.
    pub fn grant(
        &mut self,
        about: &'static About,
        (position, request): Numbered,
        node: &Node,
        values: &Values,
        what: String,
    ) {
        if self.granted.insert((position, node.defined().next()), node.origin).is_none() {
            let builder_said = Some(request.builder_said.clone());
            self.record(about, Edit { builder_said, ..Edit::of(node, values, what) });
        }
    }

    /// Records a change to one of the user's nodes. Those that rules made are no news to them.
    pub fn edit(
        &mut self,
        about: &'static About,
        node: &Node,
        values: &Values,
        what: impl Into<String>,
    ) {
        if node.extras.is_some() {
            self.record(about, Edit::of(node, values, what.into()));
        }
    }

    /// Records a change to the model as a whole.
    pub fn note(&mut self, about: &'static About, what: impl Into<String>) {
        self.record(about, Edit { node: None, op: None, what: what.into(), builder_said: None });
    }

    pub fn assume(&mut self, assumption: &str) {
        if self.assumed.insert(assumption.to_owned()) {
            self.assumptions.push(assumption.to_owned());
        }
    }

    fn record(&mut self, about: &'static About, edit: Edit) {
        let About { name: rule, grade, why, .. } = *about;
        match self.changes.iter_mut().find(|change| change.rule == rule) {
            Some(change) => change.edits.push(edit),
            None => self.changes.push(Change { rule, grade, why, edits: vec![edit] }),
        }
    }
}
