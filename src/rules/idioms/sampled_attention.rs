use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Element::Int32;
use trtmend_ir::infer::{Dim, reduced_axes};
use trtmend_ir::matching::Term;
use trtmend_operators::{deformable_attention, grid_sampler};

use super::call;
use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, Outcome, Patch, Phase, Rule, mine_if};

pub static RULE: Rule = Rule {
    about: About {
        name: "sampled-attention",
        grade: Grade::ChangesRounding,
        why: "Deformable attention by GridSample holds every sample in memory, and some releases are reported to get it wrong.",
        doc: "\
This is how Deformable DETR, RT-DETR, D-FINE and Grounding DINO are exported: a GridSample for each level,
whose results are joined, multiplied with weights that all channels share, and summed along the last axis.
It becomes DeformableAttention. Sampling must be bilinear, with zeros outside and without `align_corners`.
Levels may have different numbers of points. The wrong values are reported in NVIDIA/TensorRT#4813.",
    },
    phase: Phase::Recognize,
    repairs: &[],
    apply,
};

/// Keeps the operator's lists short where levels differ in their numbers of points.
const MOST_POINTS: i64 = 256;

fn apply(cx: &Context) -> Outcome {
    mine_if(cx.standard_op() == "ReduceSum" && cx.rank(0) == Some(4))?;
    mine_if(reduced_axes(cx).is_some_and(|it| it == [3]))?;
    let [product] = cx.terms().ok_or(NotMine)?;
    let sums =
        product.either_way("Mul").find_map(|[samples, weights]| attention(cx, samples, weights));
    let sums = sums.ok_or(NotMine)?;
    let sums = if cx.int("keepdims") == Some(0) { sums } else { sums.unsqueeze(&[3]) };
    Ok(Patch::new([sums], "became DeformableAttention, with the sampling before it"))
}

/// Of shape (N, channels, queries), where N is the batch times the heads.
fn attention<'a>(cx: &Context<'a>, samples: Term<'a>, weights: Term<'a>) -> Option<Expr<'a>> {
    let (levels, b) = (levels_of(samples)?, cx.b);
    let (whole, shared) = (samples.shape()?, weights.shape()?);
    let is_fitting = |axis: usize| shared[axis] == whole[axis] || shared[axis].known().is_none();
    (shared.len() == 4 && shared[1].is(1) && [0, 2, 3].into_iter().all(is_fitting)).then_some(())?;
    let counts: Vec<_> =
        levels.iter().map(|[_, grid]| grid.length(2)?.known()).collect::<Option<_>>()?;
    counts.iter().all(|it| (1..=MOST_POINTS).contains(it)).then_some(())?;

    // A level with more points than another counts as several.
    let points = (1..=counts[0]).rfind(|it| counts.iter().all(|count| count % it == 0))?;
    let (mut shapes, mut starts, mut rows, mut next) =
        (Vec::new(), Vec::new(), Vec::new(), b.ints(&[0]));
    for ([image, _], count) in levels.iter().zip(&counts) {
        let [images, channels, height, width] = [0, 1, 2, 3].map(|it| image.expr().length(it));
        shapes.extend((0..count / points).map(|_| b.concat(&[height, width])));
        starts.extend((0..count / points).map(|_| next));
        rows.push(image.expr().shaped(&[images, channels, height * width]).transpose(&[0, 2, 1]));
        next = next + height * width;
    }
    let grid = b.join(2, &levels.iter().map(|[_, grid]| grid.expr().float()).collect::<Vec<_>>());
    let [images, queries, all_points] = [0, 1, 2].map(|it| grid.length(it));
    let layout = b.concat(&[images, queries, b.ints(&[1, starts.len() as i64, points])]);
    let inputs = [
        b.join(1, &rows).unsqueeze(&[2]),
        b.stack(0, &shapes).cast(Int32),
        b.concat(&starts).cast(Int32),
        ((grid + 1.0) * 0.5).shaped(&[layout, b.ints(&[2])]),
        weights
            .expr()
            .expand(b.concat(&[images, b.ints(&[1]), queries, all_points]))
            .reshape(layout),
    ];
    Some(
        call(b, &deformable_attention::OPERATOR, &inputs, &[])?[0]
            .squeeze(&[2])
            .transpose(&[0, 2, 1]),
    )
}

/// The image and the grid of each sampling whose points lie side by side in `samples`.
fn levels_of(samples: Term) -> Option<Vec<[Term; 2]>> {
    let Some([stacked]) = samples.made_by(&["Reshape"]) else {
        return parts_of(samples, 3).into_iter().map(sampling).collect();
    };
    let (before, after) = (stacked.shape()?, samples.shape()?);
    (before.len() == 5 && Some(&before[..3]) == after.get(..3)).then_some(())?;
    let level = |part| {
        let [sampled] = Term::made_by(part, &["Unsqueeze", "Reshape"])?;
        let (own, spread) = (sampled.shape()?, part.shape()?);
        let is_kept =
            spread.get(..3) == own.get(..3) && spread.get(3).is_some_and(|it: &Dim| it.is(1));
        sampling(sampled).filter(|_| is_kept)
    };
    parts_of(stacked, 3).into_iter().map(level).collect()
}

/// What `value` joins along `axis`, or else itself.
fn parts_of(value: Term, axis: usize) -> Vec<Term> {
    match value.inferred(&["Concat"]).filter(|it| it.axis(0) == Some(axis)) {
        Some(joined) => joined.inputs.iter().flatten().map(|&it| value.other(it)).collect(),
        None => vec![value],
    }
}

fn sampling(value: Term) -> Option<[Term; 2]> {
    let (node, ours) = (value.producer()?, &grid_sampler::OPERATOR.contract);
    let is_plain = if node.domain == ours.namespace && node.op == ours.name {
        ours.attributes.iter().all(|it| node.int(it.name).unwrap_or(0) == 0)
    } else {
        node.standard_op() == "GridSample"
            && matches!(node.text("mode"), None | Some("bilinear" | "linear"))
            && matches!(node.text("padding_mode"), None | Some("zeros"))
            && !node.flag("align_corners")
    };
    let inputs = [value.other(node.input(0)?), value.other(node.input(1)?)];
    (is_plain && inputs[0].fact().rank() == Some(4)).then_some(inputs)
}
