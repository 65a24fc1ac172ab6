use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Node;
use trtmend_ir::infer::InferredNode;
use trtmend_ir::matching::Term;
use trtmend_operators::knn::{OPERATOR, Settings};
use trtmend_sdk::Route;

use super::pairs::{Laid, Pairs, number};
use super::sorted_prefix::Prefix;
use super::{ball_query, call};
use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, Outcome, Patch, Phase, Rule, mine_if};

pub static RULE: Rule = Rule {
    about: About {
        name: "distance-matrix",
        grade: Grade::ChangesRounding,
        why: "A matrix of all distances takes memory in proportion to queries times points.",
        doc: "\
A TopK of such a matrix, or the first few of its sort, becomes Knn, in any number of dimensions. The
search that `sorted-ball-query` describes becomes BallQuery. The matrix may be any multiple of the squared
distances, from differences or from matrix products. Before a TopK it may also be negated, rooted, shifted
by a constant, or clamped from below at no more than 1e-6.

Matrix products lose digits that the operators keep, so points within that rounding of a tie or of the
radius may change places, and a distance near 0 may change by many times its size. Knn also passes over
points that are not finite. `trtmend.torch.export` asks for this rule, since it then compares the values.
Without plugins the rule does nothing, as a matrix product is faster than the operators' fallbacks.",
    },
    phase: Phase::RecognizeOnRequest,
    repairs: &[],
    apply,
};

/// A higher floor would make ties of distances that differ.
const HIGHEST_FLOOR: f64 = 1e-6;

const MOST_MONOTONE_STEPS: usize = 4;

/// Whether the rule has been asked for, and may act.
pub fn is_active(cx: &Context) -> bool {
    let is_named = |name: &String| name == RULE.about.name;
    cx.options.route() != Route::StandardOperators && cx.options.requested.iter().any(is_named)
}

/// Whether `value` is a matrix of distances.
pub fn is_matrix(value: Term) -> bool {
    let laid = value.fact().rank().and_then(|rank| Laid::matrix(value, rank.checked_sub(1)?));
    laid.is_some_and(|it| Pairs::of(&it).is_some())
}

fn apply(cx: &Context) -> Outcome {
    mine_if(
        matches!(cx.standard_op(), "TopK" | "Slice")
            && cx.options.route() != Route::StandardOperators,
    )?;
    let [input] = cx.terms().ok_or(NotMine)?;
    let what = "became Knn, with the distances before it";
    if cx.standard_op() == "TopK" {
        let k = cx.operand(1).and_then(|it| it.int()).ok_or(NotMine)?;
        return Ok(Patch::new(nearest(cx, input, k).ok_or(NotMine)?.0, what));
    }
    if let Some(hits) = ball_query::first_hits(cx, input, |_| true) {
        return Ok(Patch::new([hits], "became BallQuery, with the distances before it"));
    }
    let Prefix { sort, axis, count, output } = Prefix::of(cx, input).ok_or(NotMine)?;
    let [matrix, sorted] = input.made_by(&["TopK"]).ok_or(NotMine)?;
    let known = sorted.fact().int();
    let (found, points) =
        nearest(&sort, matrix, known.map_or(count, |it| it.min(count))).ok_or(NotMine)?;
    // A length that is read from the matrix would keep that alive.
    let is_whole = matrix.length(axis).is_some_and(|it| Some(it) == input.length(axis));
    let end = if is_whole { points.length(1) } else { sorted.expr() };
    let first =
        if known.is_some() { found[output] } else { found[output].before(axis as i64, end) };
    Ok(Patch::new([first], what))
}

/// The outputs of `top` for this `k`, and the points that it searches.
fn nearest<'a>(top: &InferredNode, matrix: Term<'a>, k: i64) -> Option<([Expr<'a>; 2], Expr<'a>)> {
    let (axis, rank) = (top.axis(-1)?, top.rank(0)?);
    let (mut laid, mut steps) = (Laid::matrix(matrix, axis)?.unmoved(), Vec::new());
    let mut takes_least = top.int("largest") == Some(0);
    while let Some((node, position)) = monotone_step(laid.value, &mut takes_least) {
        (steps.len() < MOST_MONOTONE_STEPS).then_some(())?;
        laid = laid.operand(laid.value.other(node.input(position)?))?.unmoved();
        steps.push((node, position));
    }
    let Pairs { points, queries, factor, .. } = Pairs::of(&laid)?;
    let is_cut_off = steps.iter().any(|(node, _)| !matches!(node.standard_op(), "Neg" | "Add"));
    (takes_least == (factor > 0.0) && (takes_least || !is_cut_off)).then_some(())?;

    let b = points.builder;
    let attributes = [(Settings::NAMES.k, k.into()), (Settings::NAMES.squared, 1.into())];
    let found = call(b, &OPERATOR, &[points, queries], &attributes)?;
    let as_matrix = |it: Expr<'a>| {
        let it = if axis + 1 == rank { it } else { it.transpose(&[0, 2, 1]) };
        if rank == 2 { it.squeeze(&[0]) } else { it }
    };
    let scaled = if factor == 1.0 { found[0] } else { found[0] * factor as f32 };
    let values = steps.iter().rev().fold(as_matrix(scaled), |values, &(node, position)| {
        let mut inputs = node.inputs.clone();
        inputs[position] = Some(values.id);
        b.node(node.reading(inputs), 1)[0]
    });
    Some(([values, as_matrix(found[1].long())], points))
}

/// The node that makes `value` by keeping or reversing the order of one input, and which that is.
fn monotone_step<'a>(value: Term<'a>, takes_least: &mut bool) -> Option<(&'a Node, usize)> {
    let node = value.producer()?;
    let constant = |position| {
        number(Some(value.other(node.input(position)?)).filter(|it| it.fact().rank() == Some(0))?)
    };
    let is_floor = |position| constant(position).is_some_and(|it| it <= HIGHEST_FLOOR);
    let position = match node.standard_op() {
        "Neg" => {
            *takes_least ^= true;
            0
        }
        "Add" => (0..2).find(|it| constant(1 - it).is_some())?,
        // These keep the order of distances, but not of their negatives.
        _ if !*takes_least => return None,
        "Sqrt" | "Relu" => 0,
        "Clip" if is_floor(1) && node.input(2).is_none() => 0,
        "Max" if node.inputs.len() == 2 => (0..2).find(|it| is_floor(1 - it))?,
        _ => return None,
    };
    Some((node, position))
}
