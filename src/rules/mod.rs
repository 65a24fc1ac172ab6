//! The rewrites. A rule looks at one node and answers "not mine", "declined, because..." or a patch.

mod cleanup;
mod contributed;
mod control_flow;
mod data_dependent;
mod definitions;
mod formulas;
mod layout;
mod operators;
mod opset;
mod quantized;
mod rule;
mod spatial;
mod spelled_out;
mod types;

use std::sync::LazyLock;

pub use control_flow::function_call::RULE as FUNCTION_CALL;
pub use operators::spellings;
pub use opset::is_outdated;
pub use rule::{About, Context, NoPatch, Outcome, Patch, Refusal, Rule};
use rule::{declined, mine_if};

use crate::checks::{ByOperator, Fault};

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
