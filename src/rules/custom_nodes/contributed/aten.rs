//! The `ATen` nodes that PyTorch writes with `ONNX_ATEN_FALLBACK`.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Attribute;
use trtmend_ir::infer::Site;

use crate::rules::formulas::{Call, axis_of, formulas, malformed};
use crate::rules::lower::definitions::elementwise::{gelu, log1p};
use crate::rules::lower::definitions::matrix::inverse_of;
use crate::rules::lower::definitions::normalization::{layer_norm, standardized_groups};
use crate::rules::{NoPatch, Outcome, declined};

formulas! {
    name: "aten-fallback",
    grade: ChangesRounding,
    why: "An ATen node runs only inside PyTorch.",
    doc: "Any other ATen operator is declined by name.",
    "ATen" | "org.pytorch.aten::ATen" => by_operator,
        "`cumsum`, `gelu`, `group_norm`, `inverse`, `layer_norm`, `log1p`, `tril` or `triu`, in standard operators";
}

fn by_operator(call: &Call) -> Outcome {
    match call.text("operator").unwrap_or_default().trim_start_matches("aten::") {
        "cumsum" => cumsum(call),
        "gelu" if call.inputs.len() == 1 => {
            call.maps(|x| gelu(x, call.text("approximate") == Some("tanh")))
        }
        "group_norm" => group(call),
        "inverse" | "linalg_inv" => call.gives([inverse_of(call.required(0)?)?]),
        "layer_norm" => layer(call),
        "log1p" => call.maps(log1p),
        name @ ("tril" | "triu") => triangle(call, name == "triu"),
        // The rule for sampling has already said what is wrong with it.
        name if name.starts_with("grid_sampler") => Err(NoPatch::NotMine),
        name => Err(declined(
            format!("trtmend has no formula for `aten::{name}`"),
            "Export at a newer opset without `ONNX_ATEN_FALLBACK`, or with `dynamo=True`.",
        )),
    }
}

/// An argument is an attribute in older exports, and a constant input in newer ones.
fn argument(site: &Site, name: &str, position: usize) -> Option<i64> {
    site.int(name).or_else(|| site.operand(position)?.int())
}

fn epsilon(call: &Call) -> Result<f32, NoPatch> {
    let given = call.float("eps").or_else(|| Some(*call.operand(4)?.floats()?.first()? as f32));
    given.ok_or_else(|| malformed("it has no constant `eps`"))
}

/// The weight and the bias, which follow the size if that is an input.
fn affine<'b>(call: &Call<'b>, size: &str) -> [Option<Expr<'b>>; 2] {
    let first = if call.attribute(size).is_some() { 1 } else { 2 };
    [first, first + 1].map(|position| call.b.input(position))
}

fn layer(call: &Call) -> Outcome {
    let x = call.required(0)?;
    let shape = call.list("normalized_shape", 1).known().filter(|shape| !shape.is_empty());
    let shape = shape.ok_or_else(|| malformed("it has no constant `normalized_shape`"))?;
    let [scale, bias] = affine(call, "normalized_shape");
    let scale = scale.unwrap_or_else(|| x.literal(1.0).expand(call.b.ints(&shape)));
    call.gives([layer_norm(call, x, (scale, bias), shape.len(), epsilon(call)?)])
}

fn group(call: &Call) -> Outcome {
    let (x, rank) = call.ranked()?;
    let groups = argument(call, "num_groups", 1)
        .ok_or_else(|| malformed("it has no constant `num_groups`"))?;
    let [scale, bias] = affine(call, "num_groups").map(|it| Some(it?.spread(1, rank)));
    let standardized = standardized_groups(x, groups, epsilon(call)?);
    call.gives([scale.map_or(standardized, |scale| standardized * scale).plus(bias)])
}

fn cumsum(call: &Call) -> Outcome {
    let (x, rank) = call.ranked()?;
    call.lacks(call.attribute("dtype").is_some() || call.input(2).is_some(), "a `dtype`")?;
    let axis = argument(call, "dim", 1).ok_or_else(|| malformed("it has no constant `dim`"))?;
    let is_float = x.widened().fact().element.is_none_or(|element| element.is_float());
    call.gives(
        [(if is_float { x } else { x.long() }).binary("CumSum", axis_of(axis, rank)? as i64)],
    )
}

fn triangle(call: &Call, is_upper: bool) -> Outcome {
    let diagonal =
        call.b.input(1).unwrap_or_else(|| call.b.scalar(call.int("diagonal").unwrap_or(0)));
    let inputs = [call.required(0)?, diagonal];
    call.gives([call.b.op("Trilu", &inputs, [Attribute::new("upper", i64::from(is_upper))])])
}
