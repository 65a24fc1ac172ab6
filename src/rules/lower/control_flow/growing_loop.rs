use trtmend_ir::builder::{Builder, Expr};
use trtmend_ir::graph::{Attribute, Graph, ValueId, source};
use trtmend_ir::infer::axis_from_front;

use super::repetition::Repetition;
use super::sequence::{elements, is_sequence};
use super::varying::{has_varying_size, varying_shapes};
use super::varying_resize::RESIZE_IN_LOOP;
use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, NoPatch, Outcome, Patch, Phase, Releases,
    Restriction, Rule, declined,
};

pub static RULE: Rule = Rule {
    about: About {
        name: "growing-loop",
        grade: Grade::Exact,
        why: "In TensorRT, a Loop has only tensors, and each keeps its shape.",
        doc: "\
A list or a tensor that the body only appends to becomes a scan output, if the pieces have one shape.
Any other such Loop is unrolled, if its trip count is a constant of at most 256 and that makes at
most 100,000 nodes.",
    },
    phase: Phase::Lower,
    repairs: &[RESIZE_IN_LOOP, LOOP_CARRIES_SEQUENCE, LOOP_VARYING_SIZE, LOOP_CHANGING_SHAPE],
    apply,
};

const LOOP_CARRIES_SEQUENCE: Restriction = Restriction {
    name: "loop-carries-sequence",
    ops: &["Loop"],
    applies: |cx| cx.inputs.iter().flatten().any(|&value| is_sequence(value, |it| cx.producer(it))),
    harm: Harm::Rejected { cause: "it carries a sequence", remedy: WRITE_INTO },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[2] x) => (float[?] y)
<int64 trips = {2}, bool start = {1}> {
    none = SequenceEmpty()
    list = Loop(trips, start, none) <body = b (int64 i, bool go, s) => (go, t) {
        t = SequenceInsert(s, x)
    }>
    y = ConcatFromSequence <axis = 0> (list)
}",
    },
};

const LOOP_VARYING_SIZE: Restriction = Restriction {
    name: "loop-varying-size",
    ops: &["Loop"],
    applies: |cx| cx.graph("body").is_some_and(has_varying_size),
    harm: Harm::Rejected {
        cause: "a size inside it changes from one iteration to the next",
        remedy: "Work on tensors of one size, with a mask.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[2] x) => (float[2] y)
<int64 trips = {2}, bool start = {1}, int64[1] zero = {0}, int64[1] one = {1}> {
    y = Loop(trips, start, x) <body = b (int64 i, bool go, s) => (go, t) {
        end = Add(i, one)
        head = Slice(x, zero, end)
        sum = ReduceSum(head)
        t = Add(s, sum)
    }>
}",
    },
};

const LOOP_CHANGING_SHAPE: Restriction = Restriction {
    name: "loop-changing-shape",
    ops: &["Loop"],
    applies: changes_shape,
    harm: Harm::Rejected {
        cause: "a carried value changes its shape from one iteration to the next",
        remedy: WRITE_INTO,
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[2] x) => (float[?] y)
<int64 trips = {2}, bool start = {1}> {
    y = Loop(trips, start, x) <body = b (int64 i, bool go, s) => (go, t) {
        t = Concat <axis = 0> (s, x)
    }>
}",
    },
};

const WRITE_INTO: &str = "Carry a tensor of the final size, and write into it.";

fn changes_shape(cx: &Context) -> bool {
    let Some(body) = cx.graph("body") else { return false };
    let shape = |value: &ValueId| cx.fact(*value).shape.unwrap_or_default();
    body.inputs.iter().skip(2).zip(body.outputs.iter().skip(1)).any(|(carried, next)| {
        let (carried, next) = (shape(carried), shape(next));
        let mut growths = carried.iter().zip(&*next).map(|(a, b)| b - a);
        growths.any(|growth| !growth.is(0) && (growth.known().is_some() || growth.is_at_least(0)))
    })
}

/// A carried value that is read only to append to it.
#[derive(Clone, Copy)]
struct Append {
    piece: ValueId,
    /// The value with the piece.
    next: ValueId,
    /// The axis of a tensor; `None` for a sequence.
    axis: Option<usize>,
}

fn append(body: &Graph, position: usize, b: &Builder) -> Option<Append> {
    let (carried, given) = (body.inputs[2 + position], body.outputs[1 + position]);
    let (next, node) = source(given, &["Identity"], |it| body.producer(it));
    let node = node.filter(|node| node.inputs.iter().flatten().count() == 2)?;
    let earlier = node.input(0)?;
    // As in `torch.cat((earlier.to(torch.float32), piece))`.
    let is_idle_cast = body.producer(earlier).is_some_and(|it| {
        let element = b.fact(carried).element;
        (it.standard_op(), it.input(0)) == ("Cast", Some(carried))
            && element.is_some()
            && element == b.fact(earlier).element
    });
    (earlier == carried || is_idle_cast).then_some(())?;
    [carried, earlier, next, given].iter().all(|&value| body.reads(value) == 1).then_some(())?;
    let piece = node.input(1)?;
    match node.standard_op() {
        "SequenceInsert" => Some(Append { piece, next, axis: None }),
        "Concat" => Some(Append {
            piece,
            next,
            axis: Some(axis_from_front(node.int("axis")?, b.fact(piece).rank()?)?),
        }),
        _ => None,
    }
}

fn apply(cx: &Context) -> Outcome {
    let b = cx.b;
    let it = Repetition::of(cx, b)?;
    let appends: Vec<_> =
        (0..it.initial.len()).map(|position| append(&it.body, position, b)).collect();
    let is_static = |append: &Append| b.fact(append.piece).dims().is_some();
    let are_static =
        appends.iter().flatten().next().is_some() && appends.iter().flatten().all(is_static);
    match it.fixed_trips().filter(|&trips| Repetition::is_short(&it.body, trips)) {
        Some(trips) if !are_static || has_varying_size(&it.body) => {
            Ok(Patch::new(it.unrolled(trips), format!("was unrolled {trips} times")))
        }
        _ if appends.iter().any(Option::is_some) => {
            let varying = varying_shapes(&it.body, cx);
            // Concat itself holds its pieces to one length on every other axis.
            let is_steady = |&Append { piece, axis, .. }: &Append| {
                let length = || b.fact(piece).shape?.get(axis?)?.known();
                !varying.contains(&piece) || length().is_some()
            };
            if !appends.iter().flatten().all(is_steady) {
                return Err(declined(
                    "the pieces that it appends may differ in shape",
                    "Pad the pieces to one shape, and select from them after the loop.",
                ));
            }
            let what = "now collects what it appended as a scan output";
            Ok(Patch::new(collecting(it, &appends, cx)?, what))
        }
        _ => Err(declined(
            "it has no small constant trip count to unroll",
            "Keep every tensor in the loop at one size: write into one of the final size, or use a mask.",
        )),
    }
}

fn collecting<'b>(
    mut it: Repetition<'b>,
    appends: &[Option<Append>],
    cx: &Context,
) -> Result<Vec<Expr<'b>>, NoPatch> {
    let (b, initial) = (it.b, it.initial.clone());
    let appended =
        || appends.iter().enumerate().filter_map(|(position, append)| Some((position, (*append)?)));
    for (position, append) in appended().rev() {
        let (carried, given) =
            (it.body.inputs.remove(2 + position), it.body.outputs.remove(1 + position));
        let gone = [Some(append.next), Some(given)];
        it.body.nodes.retain(|it| it.input(0) != Some(carried) && !gone.contains(&it.output(0)));
        it.body.outputs.push(append.piece);
        it.initial.remove(position);
    }
    let mut results =
        b.iterate(it.trips, it.starts, &it.initial, |trip, carried| it.step(trip, carried));
    let stacks = results.split_off(results.len() - appended().count());
    for ((position, append), pieces) in appended().zip(stacks.into_iter().rev()) {
        results.insert(position, joined(initial[position], pieces, append.axis, cx)?);
    }
    Ok(results)
}

/// `first` with each of the stacked `pieces` appended.
fn joined<'b>(
    first: Expr<'b>,
    pieces: Expr<'b>,
    axis: Option<usize>,
    cx: &Context,
) -> Result<Expr<'b>, NoPatch> {
    let b = first.builder;
    let Some((axis, rank)) = axis.zip(pieces.fact().rank()) else {
        let earlier = elements(first, cx)?.into_iter().map(|element| element.unsqueeze(&[0]));
        let all = b.concat(&earlier.chain([pieces]).collect::<Vec<_>>());
        return Ok(b.op("SplitToSequence", &[all], [Attribute::new("keepdims", 0)]));
    };
    // After no trip at all, a runtime may not know the pieces' shape, nor even their rank.
    let known = b.concat(&[pieces.shape(), b.ints(&vec![0; rank])]);
    let mut lengths = first.lengths(rank - 1);
    let trips = pieces.length(0);
    lengths[axis] = b.select(trips.equal(0), 1, known.element(1 + axis));
    let pieces = pieces.ravel().shaped(&[&[trips], &lengths[..]].concat());
    lengths[axis] = lengths[axis] * trips;
    Ok(b.join(axis as i64, &[first, pieces.moved(0, axis, rank).shaped(&lengths)]))
}
