use trtmend_ir::graph::Element;
use trtmend_ir::infer::InferredNode;
use trtmend_ir::matching::Term;
use trtmend_operators::furthest_point_sample::{self, Settings};
use trtmend_operators::group_points;
use trtmend_sdk::Operator;

use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, Outcome, Patch, Phase, Rule, mine_if};

pub static RULE: Rule = Rule {
    about: About {
        name: "sample-of-a-sample",
        grade: Grade::Exact,
        why: "Sampling the furthest points of such a sample gives its first points again, in order.",
        doc: "\
A FurthestPointSample of the points that an earlier one has chosen becomes a count from 0, so a PointNet++ of several
levels samples once. Where the distinct points run out, the count repeats an index just as the sampling would.

The points must be taken with GroupPoints, between two Transposes. Without plugins, the nodes must be in the `trtmend` domain,
as they are after a `fix` for trt10.7.",
    },
    phase: Phase::Simplify,
    repairs: &[],
    apply,
};

/// A sampling whose picks are known.
#[derive(Clone, Copy)]
struct Sampling<'a> {
    picks: Term<'a>,
    samples: i64,
    skips: bool,
}

/// More levels than this are sampled anew.
const MOST_LEVELS: usize = 16;

fn apply(cx: &Context) -> Outcome {
    let (b, (samples, skips)) = (cx.b, settings(cx).ok_or(NotMine)?);
    let [points] = cx.terms().ok_or(NotMine)?;
    let first = first_sampling(cx, points, MOST_LEVELS).ok_or(NotMine)?;
    let available = points.length(1).and_then(|it| it.known()).ok_or(NotMine)?;
    mine_if(skips == first.skips && samples <= available.min(first.samples))?;

    // Only the last pick can be one that repeats: once one does, all after it are the same.
    let (picks, places) = (first.picks.expr(), b.ints(&[samples]).range());
    let last = picks.part(1, samples - 1, samples);
    let is_last = picks.part(1, 0, samples).equal(last);
    let earliest = is_last.float().place_of_largest(1);
    let mut repeated = earliest;
    if skips {
        // A finite point other than point 0 repeats only if that is skipped. Place 1 is then the first that is not.
        let point = points.expr().float().part(1, samples - 1, samples);
        let is_finite = point.abs().less(f32::INFINITY).all(2);
        let is_exhausted = is_finite.and(last.greater(0)).and(places.greater(earliest));
        repeated = b.select(is_exhausted, 1, earliest);
    }
    let indices = b.select(is_last, repeated.cast(Element::Int32), places.cast(Element::Int32));
    Ok(Patch::new([indices], format!("became the first {samples} of the sample before it")))
}

fn is_call(node: &InferredNode, operator: &Operator) -> bool {
    node.domain == operator.contract.namespace
        && node.op == operator.contract.name
        && node.fits(&operator.contract)
}

fn settings(node: &InferredNode) -> Option<(i64, bool)> {
    is_call(node, &furthest_point_sample::OPERATOR).then_some(())?;
    Some((node.int(Settings::NAMES.samples)?, node.flag(Settings::NAMES.skip_near_origin)))
}

/// The sampling that chose `points`, on its own or through levels that this rule has replaced.
fn first_sampling<'a>(cx: &Context, points: Term<'a>, levels: usize) -> Option<Sampling<'a>> {
    let gathered = swapped(points)?;
    let gather =
        gathered.producer().filter(|it| is_call(&cx.b.inferred(it), &group_points::OPERATOR))?;
    let (cloud, picks) =
        (swapped(points.other(gather.input(0)?))?, points.other(gather.input(1)?).unwrapped());
    (picks.shape()?[..] == points.shape()?[..2]).then_some(())?;

    let node = picks.producer()?;
    if let Some((samples, skips)) = settings(&cx.b.inferred(node)) {
        return (node.input(0) == Some(cloud.id)).then_some(Sampling { picks, samples, skips });
    }
    // A user's Where may hold anything, but this is the only rule that writes one on a sampling's picks.
    let [is_last] = picks.made_by(&["Where"]).filter(|_| node.extras.is_none())?;
    let [_, last] = is_last.made_by(&["Equal"])?;
    let [earlier_picks] = last.made_by(&["Slice"])?;
    first_sampling(cx, cloud, levels.checked_sub(1)?).filter(|it| it.picks.id == earlier_picks.id)
}

/// What `value` is made from by swapping its last two axes.
fn swapped(value: Term<'_>) -> Option<Term<'_>> {
    (value.inferred(&["Transpose"])?.ints("perm")? == [0, 2, 1]).then_some(())?;
    value.made_by(&["Transpose"]).map(|[it]| it)
}
