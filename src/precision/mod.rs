//! Makes a float32 model compute in 16 bits, except where that would change its answers.
//!
//! The [`flow`] of values shows which ones need all their digits. The [`plan`] then chooses the nodes,
//! by their [`kinds`], and [`rewrite`] changes them or only imitates their rounding.

pub mod flow;
pub mod guard;
pub mod kinds;
pub mod plan;
pub mod rewrite;

use plan::Plan;
use trtmend_ir::error::Result;
use trtmend_ir::graph::{Element, Model};
use trtmend_ir::infer::Facts;

use crate::engine::Narrowing;
use crate::options::Options;

/// ONNX's Conv takes bfloat16 only from here on.
const BFLOAT16_OPSET: i64 = 22;

pub fn narrow(model: &mut Model, facts: &Facts, options: &Options) -> Result<Option<Narrowing>> {
    let Some(element) = options.precision.narrow_element() else { return Ok(None) };
    let plan = Plan::new(model, facts, options, element)?;
    rewrite::narrow(model, facts, &plan);
    if element == Element::Bfloat16 && !plan.narrow.is_empty() {
        model.opsets.insert(String::new(), model.opset().max(BFLOAT16_OPSET));
    }
    Ok(Some(plan.summary(options)))
}
