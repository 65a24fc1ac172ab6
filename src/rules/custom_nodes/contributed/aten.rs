//! The `ATen` nodes that PyTorch writes with `ONNX_ATEN_FALLBACK`.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Attribute;
use trtmend_ir::infer::InferredNode;

use crate::engine::{Context, NoPatch, Outcome, axis_of, declined, malformed};
use crate::rules::formulas::formulas;
use crate::rules::lower::definitions::elementwise::{gelu, log1p};
use crate::rules::lower::definitions::matrix::inverse_of;
use crate::rules::lower::definitions::normalization::{layer_norm, standardized_groups};

formulas! {
    name: "aten-fallback",
    grade: ChangesRounding,
    why: "An ATen node runs only inside PyTorch.",
    doc: "Any other ATen operator is declined by name.",
    "ATen" | "org.pytorch.aten::ATen" => by_operator,
        "`cumsum`, `gelu`, `group_norm`, `inverse`, `layer_norm`, `log1p`, `tril` or `triu`, in standard operators";
}

fn by_operator(cx: &Context) -> Outcome {
    cx.ignore(["cudnn_enable", "cudnn_enabled"]);
    match cx.text("operator").unwrap_or_default().trim_start_matches("aten::") {
        "cumsum" => cumsum(cx),
        "gelu" if cx.inputs.len() == 1 => {
            cx.maps(|x| gelu(x, cx.text("approximate") == Some("tanh")))
        }
        "group_norm" => group(cx),
        "inverse" | "linalg_inv" => cx.gives([inverse_of(cx.required(0)?)?]),
        "layer_norm" => layer(cx),
        "log1p" => cx.maps(log1p),
        name @ ("tril" | "triu") => triangle(cx, name == "triu"),
        // The rule for sampling has already said what is wrong with it.
        name if name.starts_with("grid_sampler") => Err(NoPatch::NotMine),
        name => Err(declined(
            format!("trtmend has no formula for `aten::{name}`"),
            "Export at a newer opset without `ONNX_ATEN_FALLBACK`, or with `dynamo=True`.",
        )),
    }
}

/// An argument is an attribute in older exports, and a constant input in newer ones.
fn argument(node: &InferredNode, name: &str, position: usize) -> Option<i64> {
    node.int(name).or_else(|| node.operand(position)?.int())
}

fn epsilon(cx: &Context) -> Result<f32, NoPatch> {
    let given = cx.float("eps").or_else(|| Some(*cx.operand(4)?.floats()?.first()? as f32));
    given.ok_or_else(|| malformed("it has no constant `eps`"))
}

/// The weight and the bias, which follow the size if that is an input.
fn affine<'b>(cx: &Context<'b>, size: &str) -> [Option<Expr<'b>>; 2] {
    let first = if cx.attribute(size).is_some() { 1 } else { 2 };
    [first, first + 1].map(|position| cx.b.input(position))
}

fn layer(cx: &Context) -> Outcome {
    let x = cx.required(0)?;
    let shape = cx.list("normalized_shape", 1).known().filter(|shape| !shape.is_empty());
    let shape = shape.ok_or_else(|| malformed("it has no constant `normalized_shape`"))?;
    let [scale, bias] = affine(cx, "normalized_shape");
    let scale = scale.unwrap_or_else(|| x.literal(1.0).expand(cx.b.ints(&shape)));
    cx.gives([layer_norm(cx, x, (scale, bias), shape.len(), epsilon(cx)?)])
}

fn group(cx: &Context) -> Outcome {
    let (x, rank) = cx.ranked()?;
    let groups = argument(cx, "num_groups", 1)
        .ok_or_else(|| malformed("it has no constant `num_groups`"))?;
    let [scale, bias] = affine(cx, "num_groups").map(|it| Some(it?.spread(1, rank)));
    let standardized = standardized_groups(x, groups, epsilon(cx)?);
    cx.gives([scale.map_or(standardized, |scale| standardized * scale).plus(bias)])
}

fn cumsum(cx: &Context) -> Outcome {
    let (x, rank) = cx.ranked()?;
    cx.lacks(cx.attribute("dtype").is_some() || cx.input(2).is_some(), "a `dtype`")?;
    let axis = argument(cx, "dim", 1).ok_or_else(|| malformed("it has no constant `dim`"))?;
    let is_float = x.widened().fact().element.is_none_or(|element| element.is_float());
    cx.gives([(if is_float { x } else { x.long() }).binary("CumSum", axis_of(axis, rank)? as i64)])
}

fn triangle(cx: &Context, is_upper: bool) -> Outcome {
    let diagonal = cx.b.input(1).unwrap_or_else(|| cx.b.scalar(cx.int("diagonal").unwrap_or(0)));
    let inputs = [cx.required(0)?, diagonal];
    cx.gives([cx.b.op("Trilu", &inputs, [Attribute::new("upper", i64::from(is_upper))])])
}
