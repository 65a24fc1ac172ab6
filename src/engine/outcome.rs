//! What a rule answers: "not mine", "declined, because..." or a patch.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::ValueId;

use super::finding::Finding;

pub type Outcome = Result<Patch, NoPatch>;

/// Replaces the node with those that were added to the builder.
pub struct Patch {
    /// What stands for each of the node's outputs; `None` only for one that nothing reads.
    pub outputs: Vec<Option<ValueId>>,
    /// What happened to the node, in the past tense.
    pub what: String,
    pub assumption: Option<String>,
    /// A value from before the node, and what the nodes after it are to read instead.
    pub superseded: Option<[ValueId; 2]>,
    /// Whether the report lists the patch even if an earlier one made the node.
    pub is_news: bool,
}

#[derive(Debug)]
pub enum NoPatch {
    NotMine,
    Declined(Box<Finding>),
}

impl Patch {
    pub fn new<'b>(outputs: impl IntoIterator<Item = Expr<'b>>, what: impl Into<String>) -> Self {
        Self::of_values(outputs.into_iter().map(|output| Some(output.id)).collect(), what)
    }

    pub fn of_values(outputs: Vec<Option<ValueId>>, what: impl Into<String>) -> Self {
        Self { outputs, what: what.into(), assumption: None, superseded: None, is_news: false }
    }

    pub fn announced(self) -> Self {
        Self { is_news: true, ..self }
    }

    pub fn assuming(self, assumption: Option<impl Into<String>>) -> Self {
        Self { assumption: assumption.map(Into::into), ..self }
    }
}

pub fn declined(cause: impl Into<String>, remedy: impl Into<String>) -> NoPatch {
    NoPatch::Declined(Box::new(Finding::new(cause, remedy)))
}

/// Leaves the node to other rules unless `condition` holds.
pub fn mine_if(condition: bool) -> Result<(), NoPatch> {
    if condition { Ok(()) } else { Err(NoPatch::NotMine) }
}
