use rustc_hash::FxHashMap;
use trtmend_ir::graph::{Node, ValueId, Values};

use crate::report::{Change, Edit};
use crate::rules::{About, Refusal};

/// What a run did, for the report.
#[derive(Default)]
pub struct Journal {
    pub changes: Vec<Change>,
    pub assumptions: Vec<String>,
    /// Why a rule left a node as it is, by the node's first output.
    pub refusals: FxHashMap<ValueId, Refusal>,
}

impl Journal {
    /// Records a change to one of the user's nodes. Those that rules made are no news to them.
    pub fn edit(
        &mut self,
        about: &'static About,
        node: &Node,
        values: &Values,
        what: impl Into<String>,
    ) {
        if node.extras.is_some() {
            let (name, op) = (Some(node.label(values).to_owned()), Some(node.qualified_op()));
            self.record(about, Edit { node: name, op, what: what.into() });
        }
    }

    /// Records a change to the model as a whole.
    pub fn note(&mut self, about: &'static About, what: impl Into<String>) {
        self.record(about, Edit { node: None, op: None, what: what.into() });
    }

    pub fn assume(&mut self, assumption: &str) {
        if !self.assumptions.iter().any(|known| known == assumption) {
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
