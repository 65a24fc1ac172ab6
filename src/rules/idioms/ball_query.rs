use trtmend_ir::builder::Expr;
use trtmend_ir::graph::{Element, Tensor};
use trtmend_ir::infer::Scalar;
use trtmend_ir::matching::Term;
use trtmend_operators::ball_query::{OPERATOR, Padding, Settings};

use super::distance::Comparison;
use super::pairs::{Laid, Pairs};
use super::sorted_prefix::Prefix;
use super::{call, distance};
use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, Outcome, Patch, Phase, Rule, mine_if};

pub static RULE: Rule = Rule {
    about: About {
        name: "sorted-ball-query",
        grade: Grade::ChangesRounding,
        why: "Sorting every point for every query is slow, and TensorRT's TopK stops at K = 3840.",
        doc: "\
This becomes BallQuery: each point's index, replaced by the number of points where its squared
distance to the query passes a constant, sorted, and cut to the first few. The padding that follows
it stays as it is. Where the comparison keeps a point whose distance is NaN, as `d > r` does, such
points are merged in after the search.

The distance must be a sum of squared float32 differences. One that is expanded into matrix products
rounds otherwise, and is left to `distance-matrix` or `sort-for-a-few`.",
    },
    phase: Phase::Recognize,
    repairs: &[],
    apply,
};

fn apply(cx: &Context) -> Outcome {
    mine_if(cx.standard_op() == "Slice")?;
    let [sorted] = cx.terms().ok_or(NotMine)?;
    let hits = first_hits(cx, sorted, |it| it.are_differences).ok_or(NotMine)?;
    Ok(Patch::new([hits], "became BallQuery, with the sort before it"))
}

/// What the Slice gives, if it ends a ball query over distances that the caller `accepts`.
pub fn first_hits<'a>(
    cx: &Context<'a>,
    sorted: Term<'a>,
    accepts: fn(&Pairs) -> bool,
) -> Option<Expr<'a>> {
    let b = cx.b;
    let Prefix { sort, count, .. } =
        Prefix::of(cx, sorted).filter(|it| (it.axis, it.output) == (2, 0))?;
    let [keys] = sorted.made_by(&["TopK"]).filter(|_| sort.int("largest") == Some(0))?;
    let [_, _, point_count] = &*keys.shape()? else { return None };
    (sorted.length(2)? == *point_count).then_some(())?;

    let [flags, then, otherwise] = keys.made_by(&["Where"])?;
    let Comparison { left, right, counts_equal, holds_for_nan } = distance::comparison(flags)?;
    let is_index = |it: Term| {
        it.shape().is_some_and(|shape| {
            shape.last() == Some(point_count) && it.counts_along(shape.len() - 1, &1.into())
        })
    };
    let is_past_the_end = |it: Term| it.fill() == Some(Scalar::Int(point_count.clone()));
    let (distances, limit, is_inclusive, keeps_nan) =
        if is_index(then) && is_past_the_end(otherwise) {
            (left, right, counts_equal, holds_for_nan)
        } else {
            (is_index(otherwise) && is_past_the_end(then)).then_some((
                right,
                left,
                !counts_equal,
                !holds_for_nan,
            ))?
        };
    let Scalar::Float(limit) = limit.fill()? else { return None };

    let is_unit = |it: Term| Some(it.shape()?.iter().map(|it| it.is(1)).collect::<Vec<_>>());
    (distances.length(2)? == *point_count && is_unit(distances) == is_unit(keys)).then_some(())?;
    let Pairs { points, queries, .. } =
        Pairs::of(&Laid::matrix(distances, 2)?).filter(|it| it.factor == 1.0 && accepts(it))?;

    let samples = point_count.known().map_or(count, |all| all.min(count));
    let attributes = [
        (Settings::NAMES.samples, samples.into()),
        (Settings::NAMES.radius, (limit as f32).into()),
        (Settings::NAMES.squared, 1.into()),
        (Settings::NAMES.inclusive, i64::from(is_inclusive).into()),
        (Settings::NAMES.padding, Padding::MinusOne.into()),
    ];
    let inputs = [points, queries];
    let found = call(b, &OPERATOR, &inputs, &attributes)?[0].cast_like(keys.expr());
    let all = inputs[0].length(1);
    let mut padded =
        b.select(found.less(b.scalar(0).cast_like(found)), all.cast_like(found), found);
    if keeps_nan {
        let samples = b.ints(&[samples]);
        let undefined = first_at_nan(inputs, samples).cast_like(found);
        [padded, _] = b.join(2, &[padded, undefined]).least(2, samples);
    }
    Some(if point_count.known().is_some() { padded } else { padded.before(2, all) })
}

/// For each query, the first points whose distance to it is NaN, and then the number of points.
///
/// Those depend only on whether the query has a NaN, and on which of its coordinates are infinite
/// and with which sign. So they are found once for each of these 28 kinds of query.
fn first_at_nan<'a>([points, queries]: [Expr<'a>; 2], samples: Expr<'a>) -> Expr<'a> {
    const KINDS: i64 = 28;
    let (b, all) = (points.builder, points.length(1));
    let coordinates = [0.0, f32::INFINITY, f32::NEG_INFINITY];
    let kinds = (0..27).flat_map(|kind| [1, 3, 9].map(|worth| coordinates[kind / worth % 3]));
    let kinds: Vec<_> = kinds.chain([f32::NAN; 3]).collect();
    let gaps = points.unsqueeze(&[1]) - b.constant(Tensor::float32(&[KINDS, 1, 3], &kinds));
    let is_nan = |rows: Expr<'a>, axis| (!rows.equal(rows)).any(axis);
    let keys = b.select(is_nan(gaps, 3), all.range(), all).cast(Element::Int32);
    let misses =
        all.cast(Element::Int32).expand(b.concat(&[points.length(0), b.ints(&[KINDS]), samples]));
    let [firsts, _] = b.join(2, &[keys, misses]).least(2, samples);

    let digits = queries.equal(coordinates[1]).long() + queries.equal(coordinates[2]).long() * 2;
    let kind = b.select(is_nan(queries, 2), KINDS - 1, (digits * b.ints(&[1, 3, 9])).sum(2));
    firsts.flatten(2).gather(0, kind + points.positions(0, 2) * KINDS)
}
