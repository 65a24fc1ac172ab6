use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Node;
use trtmend_ir::matching::Term;
use trtmend_operators::sparse_conv::{OPERATOR, Settings};

use super::call;
use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, Outcome, Patch, Phase, Rule};

pub static RULE: Rule = Rule {
    about: About {
        name: "sparse-fusion",
        grade: Grade::ChangesRounding,
        why: "TensorRT cannot fuse a layer into a plugin, so each would pass over all rows again.",
        doc: "\
A BatchNormalization, the Add of a residual, and a Relu that follow a SparseConv in this order become
part of it, unless something else reads the value before them.",
    },
    phase: Phase::Recognize,
    repairs: &[],
    apply,
};

const WEIGHT: usize = 2;
const BIAS: usize = 3;
const RESIDUAL: usize = 4;

fn apply(cx: &Context) -> Outcome {
    let fused = match cx.standard_op() {
        "BatchNormalization" => normalized(cx),
        "Add" => with_residual(cx),
        "Relu" => cx.terms().and_then(|[it]| product(cx, it)).map(|inputs| (inputs, true)),
        _ => None,
    };
    let (inputs, has_relu) = fused.ok_or(NotMine)?;
    let relu = (Settings::NAMES.relu, i64::from(has_relu).into());
    let outputs = call(cx.b, &OPERATOR, &inputs.map(Term::expr), &[relu]).ok_or(NotMine)?;
    Ok(Patch::new(outputs, "became part of the SparseConv before it"))
}

/// The inputs of the SparseConv without a ReLU that makes `value` for this node alone.
fn product<'a>(cx: &Context<'a>, value: Term<'a>) -> Option<[Term<'a>; 5]> {
    let is_ours =
        |it: &&Node| it.domain == OPERATOR.contract.namespace && it.op == OPERATOR.contract.name;
    let node = value.producer().filter(is_ours).filter(|_| cx.uses.count(value.id) == 1)?;
    (node.int(Settings::NAMES.relu).unwrap_or(0) == 0).then_some(())?;
    node.inputs
        .iter()
        .map(|&it| Some(value.other(it?)))
        .collect::<Option<Vec<_>>>()?
        .try_into()
        .ok()
}

fn normalized<'a>(cx: &Context<'a>) -> Option<([Term<'a>; 5], bool)> {
    let [value, scale, shift, mean, variance] = cx.terms()?;
    let mut inputs = product(cx, value).filter(|it| it[RESIDUAL].is_zero())?;
    (cx.outputs.len() == 1 && !cx.flag("training_mode") && cx.int("spatial") != Some(0))
        .then_some(())?;
    cx.ignore(["momentum"]);
    let float = |it: Term<'a>| it.expr().float();
    let factor =
        float(scale) / (float(variance) + cx.float("epsilon").unwrap_or(1e-5)).unary("Sqrt");
    let like = |new: Expr<'a>, old: Term<'a>| old.other(new.cast_like(old.expr()).id);
    inputs[WEIGHT] = like(float(inputs[WEIGHT]) * factor.unsqueeze(&[1, 2]), inputs[WEIGHT]);
    inputs[BIAS] = like((float(inputs[BIAS]) - float(mean)) * factor + float(shift), inputs[BIAS]);
    Some((inputs, false))
}

fn with_residual<'a>(cx: &Context<'a>) -> Option<([Term<'a>; 5], bool)> {
    let [left, right] = cx.terms()?;
    [[left, right], [right, left]].into_iter().find_map(|[value, residual]| {
        let mut inputs = product(cx, value).filter(|it| it[RESIDUAL].is_zero())?;
        (value.shape()? == residual.shape()?).then_some(())?;
        inputs[RESIDUAL] = residual;
        Some((inputs, false))
    })
}
