//! Reductions and poolings over several axes, at once or one after another.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Node;
use trtmend_ir::infer::{REDUCTIONS, RESHAPES, reduced_axes};

use super::spelling;
use crate::engine::NoPatch::NotMine;
use crate::engine::{Context, Outcome, Patch, mine_if};

spelling! {
    UNFLATTENED, "flattened-reduction", ChangesRounding, unflattened,
    "The builder fails where a tensor is flattened only to be reduced.",
    "A reduction of all the elements of a reshaped tensor reduces that tensor in its earlier shape."
}

spelling! {
    STEPWISE, "several-axes", ChangesRounding, stepwise,
    "The builder fails on a reduction or a pooling over several axes.",
    "A sum, product, maximum, minimum or mean, a MaxPool or an AveragePool takes one axis after another.
A sum of 16-bit floats is left alone, since each step would round it."
}

fn unflattened(cx: &Context) -> Outcome {
    mine_if(REDUCTIONS.contains(&cx.standard_op()))?;
    let (input, rank) = cx.ranked()?;
    mine_if(rank > 0 && reduced_axes(cx).is_some_and(|axes| axes.len() == rank))?;
    let source = cx.b.value(cx.source(input.id, RESHAPES).0);
    let earlier = source.fact().rank().filter(|&it| it > 0 && it != rank).ok_or(NotMine)?;
    let all = |rank: usize| (0..rank as i64).collect::<Vec<_>>();
    let total = source.reduce(&cx.op, &all(earlier), false);
    let kept = if cx.int("keepdims") == Some(0) { 0 } else { rank };
    Ok(Patch::new([total.unsqueeze(&all(kept))], "now reduces its input before the Reshape"))
}

fn stepwise(cx: &Context) -> Outcome {
    let (input, element) = (cx.b.input(0).ok_or(NotMine)?, cx.element(0).ok_or(NotMine)?);
    let is_wide = element.bits() > Some(16);
    let result = match cx.standard_op() {
        "MaxPool" if !cx.needs(1) => pooled(cx, input),
        "AveragePool" if is_wide => pooled(cx, input),
        "ReduceMax" | "ReduceMin" => reduced(cx, input),
        "ReduceProd" | "ReduceSum" if is_wide => reduced(cx, input),
        // A mean of integers would be truncated at each step.
        "ReduceMean" if is_wide && element.is_float() => reduced(cx, input),
        _ => None,
    };
    Ok(Patch::new([result.ok_or(NotMine)?], "now takes one axis after another"))
}

fn reduced<'b>(cx: &Context<'b>, input: Expr<'b>) -> Option<Expr<'b>> {
    let axes: Vec<_> = reduced_axes(cx)?.into_iter().map(|axis| axis as i64).collect();
    let step = |x: Expr<'b>, &axis: &i64| x.reduce(&cx.op, &[axis], true);
    let result = (axes.len() > 1).then(|| axes.iter().fold(input, step))?;
    Some(if cx.int("keepdims") == Some(0) { result.squeeze(&axes) } else { result })
}

fn pooled<'b>(cx: &Context<'b>, input: Expr<'b>) -> Option<Expr<'b>> {
    let kernel =
        cx.ints("kernel_shape").filter(|it| it.iter().filter(|&&taps| taps > 1).count() > 1)?;
    let only_along = |axis: usize, node: &mut Node| {
        for (name, neutral) in [("dilations", 1), ("kernel_shape", 1), ("pads", 0), ("strides", 1)]
        {
            if let Some(given) = node.ints(name) {
                let entry =
                    |(position, &it)| if position % kernel.len() == axis { it } else { neutral };
                node.set_attribute(
                    name,
                    &given.iter().enumerate().map(entry).collect::<Vec<_>>()[..],
                );
            }
        }
    };
    Some((0..kernel.len()).fold(input, |x, axis| cx.b.redone(x, |node| only_along(axis, node))))
}
