use trtmend_ir::infer::{Cut, Dim, Fact, InferredNode, Scalar};
use trtmend_ir::matching::Term;
use trtmend_operators::furthest_point_sample::{FIRST_GAP, OPERATOR, Settings};

use super::distance::Comparison;
use super::{call, distance};
use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, Outcome, Patch, Phase, Rule, mine_if};

pub static RULE: Rule = Rule {
    about: About {
        name: "unrolled-sampling",
        grade: Grade::ChangesRounding,
        why: "Tracing unrolls furthest point sampling into thousands of nodes.",
        doc: "\
The picks become FurthestPointSample, whether they are stacked or written column by column. Every
step must match: the first pick is point 0, each distance is a sum of squared float32 differences to
the last pick, the running minimum starts at 1e10, and the next pick is its first maximum. A random
first pick does not match.

The minimum may also start at 1e18 or more, or at infinity. The points are then scaled by a power of two,
so that the operator's own start of 1e10 caps no distance. Where the minimum lets NaN in, runtimes
disagree about its maximum; such points are then passed over, as in ONNX Runtime.",
    },
    phase: Phase::Recognize,
    repairs: &[],
    apply,
};

const NEARBY: &str =
    "Sampled points are less than 10^9 apart, and more than 10^-14 if they differ.";
const NOT_INFINITE: &str = "No sampled point is infinite, about which runtimes disagree.";

/// The square of the greatest distance in `NEARBY`.
const UNREACHED_GAP: f64 = 1e18;

/// Brings that distance below the root of `FIRST_GAP`. As a power of two, it changes no rounding.
const SHRINKING: f32 = 1.0 / 16384.0;

struct Sampling<'a> {
    /// (batch, points, 3)
    clouds: Term<'a>,
    first_gap: f64,
    /// Whether a distance that is NaN becomes the point's gap.
    spreads_nan: bool,
}

fn apply(cx: &Context) -> Outcome {
    mine_if(matches!(cx.standard_op(), "Concat" | "ScatterND"))?;
    let result =
        cx.result(0).filter(|it| it.element.is_some_and(|it| it.is_index())).ok_or(NotMine)?;
    let Some([batch, Dim::Known(samples)]) = result.shape.as_deref() else { return Err(NotMine) };
    let [first] = cx.terms().ok_or(NotMine)?;
    let picks =
        columns(cx, first, batch, *samples).filter(|picks| picks.len() > 1).ok_or(NotMine)?;
    let Sampling { clouds, first_gap, spreads_nan } = sampling(&picks, batch).ok_or(NotMine)?;
    let (b, mut points, is_capped) = (cx.b, clouds.expr(), first_gap == f64::from(FIRST_GAP));
    mine_if(is_capped || first_gap >= UNREACHED_GAP)?;
    if spreads_nan {
        // As a copy of the first pick, such a point has no gap.
        let has_nan = (!points.equal(points)).any(2).unsqueeze(&[2]);
        points = b.select(has_nan, points.part(1, 0, 1), points);
    }
    let points = if is_capped { points } else { points * SHRINKING };
    let sampled = call(b, &OPERATOR, &[points], &[(Settings::NAMES.samples, (*samples).into())])
        .ok_or(NotMine)?;
    let what = format!("became FurthestPointSample, with the {samples} steps before it");
    let patch = Patch::new([sampled[0].cast_like(first.expr())], what);
    let bounds = [(!is_capped).then_some(NEARBY), spreads_nan.then_some(NOT_INFINITE)];
    Ok(patch.assuming(bounds.into_iter().flatten().map(str::to_owned).reduce(|a, b| a + " " + &b)))
}

/// What each column of the node's (batch, samples) result holds.
fn columns<'a>(
    last: &InferredNode,
    first: Term<'a>,
    batch: &Dim,
    samples: i64,
) -> Option<Vec<Term<'a>>> {
    if last.op == "Concat" {
        let is_column = |part: &Fact| part.shape.as_ref().is_some_and(|it| it[1].is(1));
        (last.axis(0)? == 1 && last.operands().all(|it| it.rank() == Some(2) && is_column(it)))
            .then_some(())?;
        return last.inputs.iter().map(|input| Some(first.other((*input)?))).collect();
    }
    let mut picks = Vec::new();
    let (mut write, mut base) = (Some(last.node), first);
    for column in (0..samples).rev() {
        let Some(node) = write.filter(|it| it.standard_op() == "ScatterND") else {
            // A loop may leave the first column as the zeros that it starts with.
            picks.push(Some(base).filter(|_| column == 0)?);
            break;
        };
        let [before, indices, pick] =
            [0, 1, 2].map(|it| node.input(it).map(|input| first.other(input)));
        (node.reduction().is_none() && is_column(indices?, batch, column)?).then_some(())?;
        picks.push(pick?);
        (write, base) = (before?.producer(), before?);
    }
    picks.reverse();
    Some(picks)
}

/// Whether `indices` lists `(0, column), (1, column), ...` for the whole batch.
fn is_column(indices: Term, batch: &Dim, column: i64) -> Option<bool> {
    if let Some(pairs) = indices.fact().ints() {
        return Some(pairs.into_iter().eq((0..batch.known()?).flat_map(|row| [row, column])));
    }
    let [rows, columns] = indices.made_by(&["Concat"])?;
    let is_pairs = indices.inferred(&["Concat"])?.axis(0)? + 1 == indices.fact().rank()?;
    Some(
        is_pairs
            && Dim::product(indices.shape()?.iter()) == batch * &2.into()
            && counts_batch(rows, batch, &1.into())
            && columns.fill()? == Scalar::Int(column.into()),
    )
}

/// Whether `value` is `0, step, 2 * step, ...`, once for each cloud.
fn counts_batch(value: Term, batch: &Dim, step: &Dim) -> bool {
    let is_vector = |shape: &[Dim]| shape.first() == Some(batch) && Dim::product(shape) == *batch;
    value.shape().is_some_and(|it| is_vector(&it)) && value.counts_along(0, step)
}

/// `None` unless each pick is the point furthest from those before it.
fn sampling<'a>(picks: &[Term<'a>], batch: &Dim) -> Option<Sampling<'a>> {
    picks[0].is_zero().then_some(())?;
    let (mut clouds, mut nearest): (Option<Term>, Option<Term>) = (None, None);
    let (mut first_gap, mut spreads_nan) = (f64::INFINITY, false);
    for pair in picks.windows(2) {
        let minimum = maximized(pair[1].unwrapped())?;
        let is_step = |&([earlier, _], _): &([Term; 2], bool)| match nearest {
            Some(nearest) => earlier.id == nearest.id,
            None => matches!(earlier.fill(), Some(Scalar::Float(_))),
        };
        let distances = match minimum_of(minimum).find(is_step) {
            Some(([earlier, distances], takes_nan)) => {
                if let (None, Some(Scalar::Float(start))) = (nearest, earlier.fill()) {
                    first_gap = start;
                }
                spreads_nan |= takes_nan;
                distances
            }
            // The first step may leave out the minimum with infinity.
            None if nearest.is_none() => {
                spreads_nan = true;
                minimum
            }
            None => return None,
        };
        let is_last_pick =
            |&[points, centre]: &[Term; 2]| is_pick_of(centre, points, pair[0]) == Some(true);
        let [points, _] = distance::between(distances)?.into_iter().find(is_last_pick)?;
        let shape = points.shape()?;
        (clouds.get_or_insert(points).id == points.id
            && shape[0] == *batch
            && *minimum.shape()? == shape[..2])
            .then_some(())?;
        nearest = Some(minimum);
    }
    Some(Sampling { clouds: clouds?, first_gap, spreads_nan })
}

/// How many steps of a running minimum lead to these values, counted as far as `most`.
pub fn steps_before<'a>(values: Term<'a>, most: usize) -> usize {
    let earlier = |&minimum: &Term<'a>| {
        let mut operands = minimum_of(minimum).map(|([earlier, _], _)| earlier);
        operands.find(|&it| minimum_of(it).next().is_some())
    };
    std::iter::successors(Some(values), earlier).take(most).count()
}

/// The (batch, points) values of which `pick` is the first maximum in each row.
fn maximized(pick: Term) -> Option<Term> {
    let node = pick
        .inferred(&["ArgMax"])
        .filter(|it| it.rank(0) == Some(2) && !it.flag("select_last_index"))?;
    let [values] = pick.made_by(&["ArgMax"]).filter(|_| node.axis(0) == Some(1))?;
    Some(values)
}

/// The two values of which `minimum` is the smaller, in both orders, and whether it takes a NaN in
/// the second.
fn minimum_of(minimum: Term) -> impl Iterator<Item = ([Term; 2], bool)> {
    let by_where = minimum.made_by(&["Where"]).and_then(|[flags, then, otherwise]| {
        let Comparison { left, right, holds_for_nan, .. } = distance::comparison(flags)?;
        (left.is_same_as(then) && right.is_same_as(otherwise))
            .then_some([([left, right], !holds_for_nan), ([right, left], holds_for_nan)])
    });
    minimum.either_way("Min").map(|pair| (pair, true)).chain(by_where.into_iter().flatten())
}

/// Whether `centre` is (batch, 1, 3), and holds each cloud's point at `pick`.
fn is_pick_of(centre: Term, points: Term, pick: Term) -> Option<bool> {
    let [batch, count, _] = &*points.shape()? else { return None };
    centre.length(1)?.is(1).then_some(())?;
    let is_pick = |index: Term| {
        index.unwrapped().id == pick.unwrapped().id || index.is_zero() && pick.is_zero()
    };
    let gathered = centre.unwrapped();
    let node = gathered.inferred(&["GatherElements", "Gather", "GatherND", "Slice"])?;
    let [source] = gathered.made_by(&[&node.op])?;
    let index = node.input(1).map(|index| centre.other(index));
    let is_of_points = source.id == points.id;
    Some(match node.op.as_str() {
        "GatherElements" => {
            let [column] = index?.made_by(&["Expand", "Tile"]).unwrap_or([index?]);
            let is_column = column.is_zero()
                || column.shape()?.first() == Some(batch) && column.fact().rank() == Some(3);
            is_of_points
                && node.axis(0)? == 1
                && gathered.length(0)? == *batch
                && is_column
                && is_pick(column)
        }
        "Gather" if is_of_points => node.axis(0)? == 1 && index?.is_zero() && pick.is_zero(),
        "Slice" => {
            let is_first = |cut: &Cut| cut.axis == 1 && cut.start.is(0) && cut.step == 1;
            is_of_points
                && pick.is_zero()
                && matches!(&Cut::all(&node)?[..], [cut] if is_first(cut))
        }
        // `points[arange(batch), pick]`, from the TorchScript exporter
        "Gather" => {
            let is_flat = source.unwrapped().id == points.unwrapped().id
                && node.axis(0)? == 0
                && node.rank(0)? == 2
                && node.shape(0)?[1].is(3);
            let is_sum = |[own, offsets]: [Term; 2]| {
                is_pick(own)
                    && own.shape() == offsets.shape()
                    && counts_batch(offsets, batch, count)
            };
            is_flat
                && (index?.either_way("Add").any(is_sum)
                    || pick.is_zero() && counts_batch(index?, batch, count))
        }
        // The same, from the dynamo exporter
        _ => {
            let is_pair =
                |[rows, own]: [Term; 2]| counts_batch(rows, batch, &1.into()) && is_pick(own);
            let is_pairs = node.shape(1)?.last()?.is(2)
                && index?.inferred(&["Concat"]).is_some_and(|it| {
                    it.inputs.len() == 2 && it.axis(0).map(|it| it + 1) == it.rank(0)
                })
                && index?.made_by(&["Concat"]).is_some_and(is_pair);
            is_of_points
                && !node.flag("batch_dims")
                && (is_pairs || pick.is_zero() && is_column(index?, batch, 0)?)
        }
    })
}
