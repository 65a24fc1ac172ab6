//! The rewrites. A rule looks at one node and answers "not mine", "declined, because..." or a patch.

mod cleanup {
    pub mod constant;
    pub mod no_effect;
}
mod contributed;
mod control_flow;
mod data_dependent;
mod definitions;
mod formulas;
mod layout;
mod operators;
mod opset;
mod quantized;
mod spatial;
mod spelled_out;
mod types;

use std::sync::LazyLock;

pub use control_flow::function_call::RULE as FUNCTION_CALL;
pub use operators::spellings;
pub use opset::is_outdated;

use crate::Options;
use crate::builder::{Builder, Expr};
use crate::checks::{ByOperator, Fault, Surroundings};
use crate::driver::{Placed, Uses};
use crate::graph::{Function, ValueId};
use crate::infer::Site;
use crate::report::Grade;

/// The rules that make a graph plainer, and so easier for the others to read.
static SIMPLIFYING: &[&Rule] = &[
    &FUNCTION_CALL,
    &cleanup::constant::RULE,
    &cleanup::no_effect::RULE,
    &control_flow::decided_if::RULE,
];

/// The rules that respell a node for the target. Types come last: most expansions remove theirs.
static FAMILIES: &[&Family] = &[
    &spatial::FAMILY,
    &control_flow::FAMILY,
    &quantized::FAMILY,
    &data_dependent::FAMILY,
    &contributed::FAMILY,
    &definitions::FAMILY,
    &layout::FAMILY,
    &types::FAMILY,
];

struct Family {
    rules: &'static [&'static Rule],
    /// What `check` must find, although no rule repairs it.
    unrepaired: &'static [Fault],
}

/// The rules of each phase, in the order in which they are tried on a node. Subgraphs are
/// recognized as exporters write them, before anything is rewritten for the target.
pub fn phases() -> [Vec<&'static Rule>; 2] {
    let families = FAMILIES.iter().flat_map(|family| family.rules).copied();
    let respelling: Vec<_> = operators::rules().chain(families).chain([&opset::RULE]).collect();
    let recognizing = [SIMPLIFYING, spelled_out::RULES, &[&quantized::shifted_int8::RULE]].concat();
    [recognizing, [SIMPLIFYING, &respelling].concat()]
}

/// The faults that a node of the operator `op` may have.
pub fn faults(op: &str) -> &'static [&'static Fault] {
    static FAULTS: LazyLock<ByOperator<&Fault>> = LazyLock::new(|| {
        let unrepaired = FAMILIES.iter().flat_map(|family| family.unrepaired);
        let faults = all().flat_map(|rule| rule.repairs).chain(unrepaired).chain(operators::FAULTS);
        ByOperator::new(faults, std::slice::from_ref)
    });
    FAULTS.get(op)
}

pub fn all() -> impl Iterator<Item = &'static Rule> {
    let [first, second] = phases();
    first.into_iter().chain(second.into_iter().skip(SIMPLIFYING.len()))
}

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

/// What a rule assumes when it goes by [`Dim::stated_range`](crate::infer::Dim::stated_range).
pub const WITHIN_BOUNDS: &str = "The inputs stay within --min-shapes and --max-shapes.";

pub fn declined(cause: impl Into<String>, remedy: impl Into<String>) -> NoPatch {
    NoPatch::Declined(Refusal { cause: cause.into(), remedy: remedy.into() })
}

/// Leaves the node to other rules unless `condition` holds.
pub fn mine_if(condition: bool) -> Result<(), NoPatch> {
    if condition { Ok(()) } else { Err(NoPatch::NotMine) }
}
