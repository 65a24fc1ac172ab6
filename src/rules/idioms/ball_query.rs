use trtmend_ir::builder::{Builder, Expr};
use trtmend_ir::graph::{Element, Tensor};
use trtmend_ir::infer::{InferredNode, Scalar};
use trtmend_ir::matching::Term;
use trtmend_operators::ball_query::{OPERATOR, Padding, Settings};

use super::distance::Comparison;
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
rounds otherwise, and is left to `sort-for-a-few`.",
    },
    phase: Phase::Recognize,
    repairs: &[],
    apply,
};

fn apply(cx: &Context) -> Outcome {
    mine_if(cx.standard_op() == "Slice")?;
    let [sorted] = cx.terms().ok_or(NotMine)?;
    let hits = first_hits(cx, sorted, cx.b).ok_or(NotMine)?;
    Ok(Patch::new([hits], "became BallQuery, with the sort before it"))
}

fn first_hits<'a>(slice: &InferredNode, sorted: Term<'a>, b: &'a Builder) -> Option<Expr<'a>> {
    let Prefix { sort, count, .. } =
        Prefix::of(slice, sorted).filter(|it| (it.axis, it.output) == (2, 0))?;
    let [keys] = sorted.made_by(&["TopK"]).filter(|_| sort.int("largest") == Some(0))?;
    let [batch, _, point_count] = &*keys.shape()? else { return None };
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

    let is_unit =
        |it: Term, axis: usize| it.shape().is_some_and(|it| it.len() == 4 && it[axis].is(1));
    let pairs = distance::between(distances)?.into_iter();
    let [queries, points] =
        pairs.into_iter().find(|&[queries, points]| is_unit(queries, 2) && is_unit(points, 1))?;
    let spans_keys = points.length(2)? == *point_count
        && !distances.fact().without_type().contradicts(&keys.fact());
    (spans_keys
        && [queries, points]
            .iter()
            .all(|it| it.shape().is_some_and(|it| it[0].is(1) == batch.is(1))))
    .then_some(())?;

    let samples = point_count.known().map_or(count, |all| all.min(count));
    let attributes = [
        (Settings::NAMES.samples, samples.into()),
        (Settings::NAMES.radius, (limit as f32).into()),
        (Settings::NAMES.squared, 1.into()),
        (Settings::NAMES.inclusive, i64::from(is_inclusive).into()),
        (Settings::NAMES.padding, Padding::MinusOne.into()),
    ];
    let inputs = [without_axis(points, 1, b), without_axis(queries, 2, b)];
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

fn without_axis<'a>(value: Term<'a>, axis: usize, b: &'a Builder) -> Expr<'a> {
    let shape = value.shape().map(|it| [&it[..axis], &it[axis + 1..]].concat());
    match value.made_by(&["Unsqueeze", "Reshape"]) {
        Some([source]) if source.shape().as_deref() == shape.as_deref() => source.expr(),
        _ => value.expr().gather(axis as i64, b.scalar(0)),
    }
}
