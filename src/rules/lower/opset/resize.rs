//! Upsample, and Resize before it had a choice of coordinates.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Attribute;

use super::{Step, no_newer_form};
use crate::engine::{Outcome, Patch};

pub fn upsample(step: &Step) -> Outcome {
    let scales =
        step.cx.floats("scales").map(|scales| step.cx.b.floats(scales)).or(step.cx.b.input(1));
    let (input, scales) = step.cx.b.input(0).zip(scales).ok_or_else(no_newer_form)?;
    Ok(Patch::new([resize(step, input, scales, "floor")], step.what()))
}

/// At opset 10, nearest rounds down on an axis that grows, and up on one that shrinks.
pub fn coordinates(step: &Step) -> Outcome {
    let (input, scales) = step.cx.b.input(0).zip(step.cx.b.input(1)).ok_or_else(no_newer_form)?;
    let all =
        |holds: fn(&f64) -> bool| scales.fact().floats().is_some_and(|it| it.iter().all(holds));
    let output = if mode(step) != "nearest" || all(|&scale| scale >= 1.0) {
        resize(step, input, scales, "floor")
    } else if all(|&scale| scale <= 1.0) {
        resize(step, input, scales, "ceil")
    } else {
        resize(step, resize(step, input, scales.min(1.0), "ceil"), scales.max(1.0), "floor")
    };
    Ok(Patch::new([output], step.what()))
}

/// Opset 11 wants an empty `scales` beside `sizes`; opset 13 wants none.
pub fn omit_empty_scales(step: &Step) -> Outcome {
    let sizes_are_empty = step.cx.operand(3).and_then(|sizes| sizes.dims()) == Some(vec![0]);
    step.edit(|node| node.inputs[if sizes_are_empty { 3 } else { 2 }] = None)
}

fn mode<'a>(step: &'a Step) -> &'a str {
    step.cx.text("mode").map_or("nearest", |mode| mode.trim_start_matches("bi"))
}

fn resize<'b>(step: &Step<'b>, input: Expr<'b>, scales: Expr<'b>, rounding: &str) -> Expr<'b> {
    step.cx.b.require_opset(11);
    let settings = [
        ("mode", mode(step)),
        ("coordinate_transformation_mode", "asymmetric"),
        ("nearest_mode", rounding),
    ];
    let unused_region = step.cx.b.floats(&[]);
    step.cx.b.op(
        "Resize",
        &[input, unused_region, scales],
        settings.map(|(name, text)| Attribute::new(name, text)),
    )
}
