//! Finds what the target would reject or build wrongly. A check never changes the model.

pub mod built;
mod consistency;
mod element_limit;
mod export;
mod half;
mod likely_mapping;
mod model;
mod narrowing;
mod near_miss;
mod operator;
mod opset;
mod restrictions;

pub use restrictions::DOUBTFUL_USE;

use crate::engine::Check;

pub static CHECKS: &[&Check] = &[
    &operator::MIXED_OPSETS,
    &operator::UNUSABLE_PLUGIN_NODE,
    &export::PYTHON_OPERATOR,
    &operator::OTHER_PLUGIN,
    &operator::UNKNOWN_OPERATOR,
    &operator::UNSUPPORTED_OPERATOR,
    &restrictions::SILENTLY_WRONG,
    &restrictions::UNSUPPORTED_USE,
    &consistency::BROKEN_GRAPH,
    &consistency::MISREAD_NODE,
    &restrictions::DOUBTFUL_USE,
    &near_miss::NEAR_MISS,
    &opset::MISSING_OPSET,
    &opset::AMBIGUOUS_OPSET,
    &model::NOT_FOR_TENSORRT,
    &model::UNUSED_INITIALIZER,
    &model::SHARED_AXIS_NAME,
    &model::MISREAD_FUNCTION,
    &model::UNSUPPORTED_INTERFACE,
    &element_limit::TOO_MANY_ELEMENTS,
    &model::LIBRARY_TOO_NEW,
    &model::UNKNOWN_TO_PROVIDER,
    &export::CONSTANT_MODEL,
    &export::CONSTANT_OUTPUT,
    &narrowing::FLOAT64,
    &narrowing::LOST_DIGITS,
    &narrowing::CLAMPED_INTEGER,
    &half::HALF_PRECISION,
    &built::BUILD_FAILED,
    &built::WRONG_SHAPE,
    &built::WRONG_VALUES,
    &built::ENGINE_NOT_RUN,
    &built::LIBRARY_MISSING,
];
