//! The rewrites. A rule looks at one node and answers "not mine", "declined, because..." or a patch.

mod combine;
mod custom_nodes;
mod formulas;
pub mod idioms;
mod lower;
pub mod on_request;
mod operator_call;
mod simplify;
mod unrepaired;

use std::sync::LazyLock;

pub use custom_nodes::by_name;
pub use custom_nodes::lidar::scn;
pub use lower::opset::is_outdated;

use crate::engine::{ByOperator, Restriction, Rule};

/// Types come late, since most expansions remove theirs.
static FAMILIES: &[&[&Rule]] = &[
    simplify::RULES,
    idioms::RULES,
    combine::RULES,
    custom_nodes::points::RULES,
    custom_nodes::images::RULES,
    custom_nodes::voxels::RULES,
    custom_nodes::cameras::RULES,
    custom_nodes::RULES,
    lower::spatial::RULES,
    lower::control_flow::RULES,
    lower::quantized::RULES,
    lower::parsers::EARLY_RULES,
    lower::data_dependent::RULES,
    custom_nodes::contributed::RULES,
    custom_nodes::lidar::RULES,
    lower::definitions::RULES,
    lower::layout::RULES,
    lower::parsers::RULES,
    lower::types::RULES,
    &[&lower::opset::RULE],
    on_request::CHEAP,
    on_request::COSTLY,
];

/// Every rule, in the order in which they are tried on a node.
pub fn all() -> impl Iterator<Item = &'static Rule> {
    FAMILIES.iter().copied().flatten().copied()
}

/// Every restriction. The first that a node runs into speaks for it.
pub fn restrictions() -> impl Iterator<Item = &'static Restriction> {
    all().flat_map(|rule| rule.repairs).chain(unrepaired::RESTRICTIONS)
}

/// The restrictions that a node of the operator `op` may run into.
pub fn restrictions_on(op: &str) -> &'static [&'static Restriction] {
    static INDEX: LazyLock<ByOperator<&Restriction>> =
        LazyLock::new(|| ByOperator::new(restrictions(), std::slice::from_ref));
    INDEX.get(op)
}
