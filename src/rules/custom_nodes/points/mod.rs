//! Custom nodes for point clouds.

mod ball_query;
mod three_interpolate;

use crate::engine::Rule;

pub static RULES: &[&Rule] = &[&ball_query::RULE, &three_interpolate::RULE];

/// Whether a rule here reads the spellings of `operator`, so that `custom-node` does not.
pub fn has_own_rule(operator: &str) -> bool {
    [&trtmend_operators::ball_query::OPERATOR, &trtmend_operators::three_interpolate::OPERATOR]
        .iter()
        .any(|it| it.contract.name == operator)
}
