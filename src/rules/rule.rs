//! What a rule is given, and what it answers.

use trtmend_ir::builder::{Builder, Expr};
use trtmend_ir::graph::{Function, ValueId};
use trtmend_ir::infer::Site;
use trtmend_ir::target::Feature;

use crate::Options;
use crate::checks::{Fault, Surroundings};
use crate::driver::{Placed, Uses};
use crate::report::Grade;

pub struct Rule {
    pub about: About,
    /// The rule is offered the nodes that have one of these or, if there are none, every node.
    pub repairs: &'static [Fault],
    pub apply: fn(&Site, &Builder, &Context) -> Outcome,
}

impl Rule {
    pub fn is_offered(&self, site: &Site, surroundings: &Surroundings) -> bool {
        self.repairs.is_empty() || self.repairs.iter().any(|fault| fault.is_in(site, surroundings))
    }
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

/// What a rule may know beyond its node.
pub struct Context<'a> {
    pub options: &'a Options,
    /// The functions that the model came with.
    pub functions: &'a [Function],
    pub uses: &'a Uses,
    /// The nodes before this one, as the rules have left them.
    pub placed: &'a Placed,
}

impl Context<'_> {
    /// Declines if the target lets no length depend on a tensor's values.
    pub fn need_data_dependent_shapes(&self) -> Result<(), NoPatch> {
        let target = self.options.target;
        if target.has(Feature::DataDependentShapes) {
            return Ok(());
        }
        Err(declined(
            format!("its result's length depends on the data, which {target} cannot express"),
            "Build with trt8.5 or later, or keep a fixed size and a mask.",
        ))
    }
}

pub type Outcome = Result<Patch, NoPatch>;

/// Replaces the node with those that were added to the builder.
pub struct Patch {
    /// What stands for each of the node's outputs; `None` only for one that nothing reads.
    pub outputs: Vec<Option<ValueId>>,
    /// What happened to the node, in the past tense.
    pub what: String,
    pub assumption: Option<String>,
}

#[derive(Debug)]
pub enum NoPatch {
    NotMine,
    Declined(Refusal),
}

#[derive(Clone, Debug)]
pub struct Refusal {
    pub cause: String,
    pub remedy: String,
}

impl Patch {
    pub fn new<'b>(outputs: impl IntoIterator<Item = Expr<'b>>, what: impl Into<String>) -> Self {
        Self::of_values(outputs.into_iter().map(|output| Some(output.id)).collect(), what)
    }

    pub fn of_values(outputs: Vec<Option<ValueId>>, what: impl Into<String>) -> Self {
        Self { outputs, what: what.into(), assumption: None }
    }

    pub fn assuming(self, assumption: Option<impl Into<String>>) -> Self {
        Self { assumption: assumption.map(Into::into), ..self }
    }
}

pub fn declined(cause: impl Into<String>, remedy: impl Into<String>) -> NoPatch {
    NoPatch::Declined(Refusal { cause: cause.into(), remedy: remedy.into() })
}

/// Leaves the node to other rules unless `condition` holds.
pub fn mine_if(condition: bool) -> Result<(), NoPatch> {
    if condition { Ok(()) } else { Err(NoPatch::NotMine) }
}
