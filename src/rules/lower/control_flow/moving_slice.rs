use trtmend_ir::builder::{Builder, Expr, Trip};
use trtmend_ir::graph::{Graph, Node, ValueId};
use trtmend_ir::infer::{Cut, Dim, FAR, RESHAPES};

use super::repetition::{Repetition, always_continues};
use super::sequence::is_sequence;
use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, Outcome, Patch, Phase, Rule, declined, mine_if};

pub static RULE: Rule = Rule {
    about: About {
        name: "moving-slice",
        grade: Grade::ReliesOnBound,
        why: "TensorRT needs a Slice to have one length on every iteration of its Loop.",
        doc: "\
A Slice such as `x[4 * i : 4 * i + 4]`, where `i` is the iteration number, becomes a Gather. If the
shapes do not show that it stays inside the axis, the last iterations may get a shorter chunk. Each of
those keeps the Slice, in a Loop of its own that runs once or not at all.

The report then states that no chunk is wholly past the end. The rule is declined if the shapes refute
that, if more than 8 chunks may be short, or if the Loop appends to a list or may stop early.",
    },
    phase: Phase::Lower,
    repairs: &[],
    apply,
};

const STARTS_INSIDE: &str =
    "No slice that moves with a Loop's iterations starts past the end of its axis.";
const MOST_SHORT_CHUNKS: i64 = 8;

/// A Slice that starts at `first + stride * trip`.
struct Moving {
    cut: Cut,
    /// Of the sliced axis.
    length: Dim,
    first: Dim,
    stride: i64,
    /// How many positions it takes.
    count: i64,
}

impl Moving {
    fn of(node: &Node, trip: ValueId, is_nested: bool, b: &Builder) -> Option<Self> {
        let slice = (node.standard_op() == "Slice").then(|| b.inferred(node))?;
        let [cut] = <[Cut; 1]>::try_from(Cut::all(&slice)?).ok()?;
        let (first, stride) = cut.start.by_trip(trip)?;
        let span = (&cut.end - &cut.start).known().filter(|span| (1..FAR).contains(span))?;
        // In a nested graph, it may also move with an inner Loop, whose turn comes later.
        let is_own = !is_nested || !first.depends_on_trip();
        (is_own && first.is_at_least(0) && (1..FAR).contains(&stride) && cut.step > 0)
            .then_some(())?;
        let (length, count) = (slice.shape(0)?[cut.axis].clone(), (span - 1) / cut.step + 1);
        Some(Self { cut, length, first, stride, count })
    }

    /// From its first position to its last.
    fn reach(&self) -> i64 {
        (self.count - 1) * self.cut.step
    }

    /// How much of the axis follows the last trip's start, for `trips / divisor` trips. It is given
    /// times the divisor.
    fn room(&self, (trips, divisor): &(Dim, i64)) -> Dim {
        let (divisor, stride) = (Dim::from(*divisor), Dim::from(self.stride));
        &(&(&self.length - &self.first) * &divisor) - &(&stride * &(trips - &divisor))
    }
}

fn apply<'b>(cx: &Context<'b>) -> Outcome {
    let b = cx.b;
    mine_if(cx.standard_op() == "Loop")?;
    let body = cx.graph("body").ok_or(NotMine)?;
    let (trip, mut slices) = (*body.inputs.first().ok_or(NotMine)?, Vec::new());
    for outer in &body.nodes {
        outer.walk(&mut |node| slices.extend(Moving::of(node, trip, outer.has_subgraphs(), b)));
    }
    mine_if(!slices.is_empty())?;
    let it = Repetition::of(cx, b)?;
    let whole = Repetition { body: with_gathers(body, trip, false, b), ..it.clone() };

    let most = most_trips(cx);
    slices
        .retain(|slice| !slice.room(&most).is_at_least((slice.reach() + 1).saturating_mul(most.1)));
    let is_counted = it.trips.is_some_and(|trips| trips.fact().int() < Some(FAR))
        && always_continues(&it.body, |value| b.fact(value));
    let refusal =
        |cause| declined(cause, "Pad the tensor to a whole number of chunks, and reshape it.");
    let is_refuted =
        |slice: &Moving| most.1 == 1 && (&Dim::from(0) - &slice.room(&most)).is_at_least(0);
    if is_counted && slices.iter().any(is_refuted) {
        return Err(refusal("a slice moves past the end of its axis"));
    }
    let short = slices.iter().map(|it| (it.reach() + it.stride - 1) / it.stride).max().unwrap_or(0);
    let assumption = (!slices.is_empty()).then_some(STARTS_INSIDE);
    let Some(trips) = it.trips.filter(|_| is_counted && short > 0) else {
        if short > 0 {
            return Err(refusal(
                "its last chunk may be short, and which one that is depends on the data",
            ));
        }
        let outputs = b.edited(|node| node.subgraphs_mut().for_each(|it| *it = whole.body.clone()));
        return Ok(Patch::of_values(outputs, "now gathers its chunks").assuming(assumption));
    };
    if short > MOST_SHORT_CHUNKS {
        return Err(refusal("many of its last chunks may be short"));
    }
    if it.initial.iter().any(|value| is_sequence(value.id, |value| cx.producer(value))) {
        return Err(refusal("it appends to a list, and its last chunk may be short"));
    }

    let (trips, carried) = (trips.item().long(), it.initial.len());
    let run = |it: &Repetition<'b>, count, initial: &[Expr<'b>], index: Option<Expr<'b>>| {
        b.iterate(Some(count), it.starts, initial, |trip, carried| Trip {
            continues: None,
            ..it.step(index.unwrap_or(trip), carried)
        })
    };
    let full = (trips - short).max(0);
    let mut results = run(&whole, full, &it.initial, None);
    for index in (0..short).map(|later| full + later) {
        let mut next = run(&it, (trips - index).clamp(0, 1), &results[..carried], Some(index));
        for (rows, earlier) in next.iter_mut().zip(&results).skip(carried) {
            *rows = b.concat(&[*earlier, *rows]);
        }
        results = next;
    }
    Ok(Patch::new(results, "now gathers its whole chunks, and slices the last")
        .assuming(assumption))
}

/// A dividend and a divisor, whose quotient the number of trips does not exceed.
fn most_trips(cx: &Context) -> (Dim, i64) {
    let only = |value| cx.fact(value).integers()?.pop();
    let quotient = || {
        let (_, node) = cx.source(cx.input(0)?, RESHAPES);
        let node = node.filter(|node| node.standard_op() == "Div")?;
        let divisor = cx.fact(node.input(1)?).int().filter(|&divisor| divisor > 0)?;
        Some((only(node.input(0)?).filter(|dividend| dividend.is_at_least(0))?, divisor))
    };
    quotient().unwrap_or_else(|| (cx.input(0).and_then(only).unwrap_or_else(Dim::some_integer), 1))
}

fn with_gathers(graph: &Graph, trip: ValueId, is_nested: bool, b: &Builder) -> Graph {
    b.rewritten(graph, |node| {
        if node.has_subgraphs() {
            let mut copy = node.clone();
            copy.subgraphs_mut().for_each(|it| *it = with_gathers(it, trip, true, b));
            return Some(b.node(copy, node.outputs.len()));
        }
        let Moving { cut, count, .. } = Moving::of(node, trip, is_nested, b)?;
        let (input, start) = (b.value(node.input(0)?), b.value(node.input(1)?));
        Some(vec![
            input.gather(cut.axis as i64, start.long() + b.ints(&[count]).range() * cut.step),
        ])
    })
}
