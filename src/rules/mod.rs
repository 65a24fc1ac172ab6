//! The rewrites. A rule looks at one node and answers "not mine", "declined, because..." or a patch.

mod custom_nodes;
mod formulas;
mod idioms;
mod lower;
mod rule;
mod simplify;

use std::sync::LazyLock;

pub use custom_nodes::spellings;
pub use lower::opset::is_outdated;
pub use rule::{About, Context, NoPatch, Outcome, Patch, Refusal, Rule};
use rule::{declined, mine_if};
pub use simplify::function_call::RULE as FUNCTION_CALL;

use crate::checks::{ByOperator, Fault};

/// The rules that make a graph plainer, and so easier for the others to read.
static SIMPLIFYING: &[&Rule] = &[
    &FUNCTION_CALL,
    &simplify::constant::RULE,
    &simplify::no_effect::RULE,
    &simplify::decided_if::RULE,
];

/// The rules that respell a node for the target. Types come last: most expansions remove theirs.
static FAMILIES: &[&Family] = &[
    &lower::spatial::FAMILY,
    &lower::control_flow::FAMILY,
    &lower::quantized::FAMILY,
    &lower::data_dependent::FAMILY,
    &custom_nodes::contributed::FAMILY,
    &lower::definitions::FAMILY,
    &lower::layout::FAMILY,
    &lower::types::FAMILY,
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
    let respelling: Vec<_> =
        custom_nodes::rules().chain(families).chain([&lower::opset::RULE]).collect();
    let recognizing =
        [SIMPLIFYING, idioms::RULES, &[&lower::quantized::shifted_int8::RULE]].concat();
    [recognizing, [SIMPLIFYING, &respelling].concat()]
}

/// The faults that a node of the operator `op` may have.
pub fn faults(op: &str) -> &'static [&'static Fault] {
    static FAULTS: LazyLock<ByOperator<&Fault>> = LazyLock::new(|| {
        let unrepaired = FAMILIES.iter().flat_map(|family| family.unrepaired);
        let faults =
            all().flat_map(|rule| rule.repairs).chain(unrepaired).chain(custom_nodes::FAULTS);
        ByOperator::new(faults, std::slice::from_ref)
    });
    FAULTS.get(op)
}

pub fn all() -> impl Iterator<Item = &'static Rule> {
    let [first, second] = phases();
    first.into_iter().chain(second.into_iter().skip(SIMPLIFYING.len()))
}
