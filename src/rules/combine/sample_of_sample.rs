use trtmend_ir::graph::Element;
use trtmend_ir::infer::InferredNode;
use trtmend_ir::matching::Term;
use trtmend_operators::furthest_point_sample::{self, Settings};

use super::gathering::Gathering;
use super::{Cloud, made_by};
use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, Outcome, Patch, Phase, Rule, mine_if};
use crate::rules::operator_call::is_call;

pub static RULE: Rule = Rule {
    about: About {
        name: "sample-of-a-sample",
        grade: Grade::Exact,
        why: "Sampling the furthest points of such a sample gives its first points again, in order.",
        doc: "\
A FurthestPointSample of the points that an earlier one has chosen becomes a count from 0, so a PointNet++ of several
levels samples once. Where the distinct points run out, the count repeats an index just as the sampling would.

The points may be taken with a library's `gather_points`, with `torch.gather`, or by indexing.",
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
    let first = first_sampling(cx, points, Cloud::of(points), MOST_LEVELS).ok_or(NotMine)?;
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
    Ok(Patch::new([indices], format!("became the first {samples} of the sample before it"))
        .announced())
}

fn settings(node: &InferredNode) -> Option<(i64, bool)> {
    is_call(node, &furthest_point_sample::OPERATOR).then_some(())?;
    Some((node.int(Settings::NAMES.samples)?, node.flag(Settings::NAMES.skip_near_origin)))
}

/// The sampling that chose `cloud`, on its own or through levels that this rule has replaced.
fn first_sampling<'a>(
    cx: &Context,
    points: Term<'a>,
    cloud: Cloud,
    levels: usize,
) -> Option<Sampling<'a>> {
    let Gathering { source, source_length, picks } = Gathering::of(cx, points, cloud)?;
    if let Some((node, [sampled])) = made_by(cx, picks, &furthest_point_sample::OPERATOR) {
        let (samples, skips) = settings(&cx.b.inferred(node))?;
        return (Cloud::of(sampled) == source).then_some(Sampling { picks, samples, skips });
    }
    (picks.length(1)?.known()? <= source_length.known()?).then_some(())?;
    // A Where may hold anything, unless a rule wrote it, and no other rule writes one on a sampling's picks.
    let [is_last] = picks
        .made_by(&["Where"])
        .filter(|_| picks.producer().is_some_and(|it| it.extras.is_none()))?;
    let [_, last] = is_last.made_by(&["Equal"])?;
    let [earlier_picks] = last.made_by(&["Slice"])?;
    first_sampling(cx, points, source, levels.checked_sub(1)?)
        .filter(|it| it.picks.id == earlier_picks.id)
}
