use trtmend_ir::graph::Model;
use trtmend_ir::infer::Facts;

use super::context::Context;
use super::declarations::Interpreted;
use super::finding::Finding;
use crate::options::Options;

/// One kind of finding: how it is found, and what the report and `explain` say about it.
pub struct Check {
    pub name: &'static str,
    /// A blocker, as opposed to a warning.
    pub blocks: bool,
    pub doc: &'static str,
    pub judge: Judge,
}

type JudgeModel = fn(&Model, &Options) -> Vec<Finding>;

/// What a check looks at, and when.
pub enum Judge {
    /// The file as it came, for what leaves its meaning open. If there is any, no rule runs.
    Premise(JudgeModel),
    /// The file as it came, for what every run repairs.
    AsRead(JudgeModel),
    /// The file as it came, for what no run repairs.
    Lasting(JudgeModel),
    /// Each node, before and after the run. The first check that finds something speaks for it.
    Node(fn(&Context) -> Option<Finding>),
    /// The model with what is known of its values, before and after the run.
    Inferred(fn(&Model, &Facts, &Options) -> Vec<Finding>),
    /// The same after a run that has replaced custom nodes, with their results.
    Interpreted(fn(&Model, &Facts, &Interpreted) -> Vec<Finding>),
    /// The file as it will be written.
    AsWritten(JudgeModel),
    /// Nothing here: `build` finds it with the real TensorRT.
    Built,
}

impl Check {
    pub fn sign(&self, finding: Finding) -> Finding {
        Finding { check: self.name, blocks: self.blocks, ..finding }
    }
}
