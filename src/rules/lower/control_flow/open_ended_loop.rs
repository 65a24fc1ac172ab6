use trtmend_ir::builder::{Expr, Trip};
use trtmend_ir::graph::{Graph, source};
use trtmend_ir::infer::{FAR, InferredNode};

use super::repetition::{Repetition, always_continues};
use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, Outcome, Patch, Phase, Releases, Restriction,
    Rule, declined,
};

pub static RULE: Rule = Rule {
    about: About {
        name: "open-ended-loop",
        grade: Grade::Exact,
        why: "TensorRT sizes a Loop's scan outputs by its trip count, and numbers its trips only if it has one.",
        doc: "\
- A condition of the form `i + c < n` becomes a trip count.
- Otherwise, a Loop without scan outputs carries its own iteration number.
- Otherwise it runs twice: once to count its trips, and then for exactly that many. That is declined
  if its body draws random numbers.",
    },
    phase: Phase::Lower,
    repairs: &[LOOP_STOPS_EARLY, LOOP_UNDEFINED_INPUT],
    apply,
};

const LOOP_STOPS_EARLY: Restriction = Restriction {
    name: "loop-stops-early",
    ops: &["Loop"],
    applies: may_stop_early,
    harm: Harm::Wrong {
        cause: "TensorRT gives a scan output a fixed length, even if the loop stops early",
        remedy: "Loop a fixed number of times, and return how many results count.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[2] x) => (float[?, 2] y)
<int64 trips = {5}, bool start = {1}, int64 last = {1}> {
    y = Loop(trips, start) <body = b (int64 i, bool go) => (more, row) {
        more = Less(i, last)
        row = Relu(x)
    }>
}",
    },
};

const LOOP_UNDEFINED_INPUT: Restriction = Restriction {
    name: "loop-undefined-input",
    ops: &["Loop"],
    applies: |cx| {
        let is_given = [is_counted(cx), cx.input(1).is_some()];
        cx.graph("body").is_some_and(|body| {
            body.inputs
                .iter()
                .zip(is_given)
                .any(|(&input, is_given)| !is_given && body.reads(input) > 0)
        })
    },
    harm: Harm::Rejected {
        cause: "its body reads an iteration number or a condition that TensorRT's parser leaves undefined",
        remedy: "Give the Loop a trip count below 2^31 - 1, and a condition.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r#"
g (int64 x) => (int64 y)
<bool start = {1}, int64 end = {9}> {
    y = Loop("", start, x) <body = b (int64 i, bool go, s) => (more, t) {
        t = Add(s, i)
        more = Less(t, end)
    }>
}"#,
    },
};

/// TensorRT's parser takes a constant count of 2^31 - 1 or more as none.
fn is_counted(node: &InferredNode) -> bool {
    node.operand(0).is_some_and(|trips| trips.int().is_none_or(|count| count < FAR))
}

fn collects(body: &Graph) -> bool {
    body.outputs.len() >= body.inputs.len()
}

fn may_stop_early(cx: &Context) -> bool {
    let Some(body) = cx.graph("body") else { return false };
    let starts = cx.operand(1).is_none_or(|condition| condition.int() == Some(1));
    collects(body) && !(starts && always_continues(body, |value| cx.fact(value)))
}

fn apply(cx: &Context) -> Outcome {
    let b = cx.b;
    let it = Repetition::of(cx, b)?;
    let is_endless = always_continues(&it.body, |value| b.fact(value));
    if it.starts.is_none() && !(is_endless && is_counted(cx)) {
        return Err(declined(
            "it has no condition, and runtimes disagree about whether its body's can end it",
            "Give the Loop a condition that is true.",
        ));
    }
    let limit = it.trips.filter(|_| is_counted(cx)).map(Expr::item);
    let (trips, what) = if let Some(limit) = limit.filter(|_| is_endless) {
        (
            it.starts.map_or(limit, |starts| limit * starts.item().long()),
            "no longer has a condition",
        )
    } else if let Some(trips) = implied_trips(&it) {
        (limit.map_or(trips, |limit| trips.min(limit)), "got a trip count for its condition")
    } else if !collects(&it.body) {
        return Ok(Patch::new(with_counter(&it), "now carries its iteration number"));
    } else {
        cx.need_data_dependent_shapes()?;
        let mut is_random = false;
        it.body.walk(&mut |node| is_random |= node.is_random());
        if is_random {
            return Err(declined(
                "its body draws random numbers",
                "Loop a fixed number of times, and return how many results count.",
            ));
        }
        (with_counter(&it)[it.initial.len()], "now runs twice, first to count its trips")
    };
    let step = |trip, carried: &[_]| Trip { continues: None, ..it.step(trip, carried) };
    Ok(Patch::new(b.iterate(Some(trips), None, &it.initial, step), what))
}

/// The last carried values, and then the number of trips.
fn with_counter<'b>(it: &Repetition<'b>) -> Vec<Expr<'b>> {
    let count = it.initial.len();
    it.b.iterate(
        it.trips,
        it.starts,
        &[&it.initial[..], &[it.b.scalar(0)]].concat(),
        |_, carried| {
            let mut trip = it.step(carried[count], &carried[..count]);
            trip.next.push(carried[count] + 1);
            Trip { collected: Vec::new(), ..trip }
        },
    )
}

/// The number of trips, if the loop starts and goes on while `iteration + constant < end`.
fn implied_trips<'b>(it: &Repetition<'b>) -> Option<Expr<'b>> {
    let (b, body) = (it.b, &it.body);
    (it.starts?.fact().int() == Some(1)).then_some(())?;
    let producer = |value| body.producer(value);
    let (_, condition) = source(body.outputs[0], &["Cast", "Identity"], producer);
    let less = condition.filter(|node| node.standard_op() == "Less")?;
    let offset = match source(less.input(0)?, &["Identity"], producer) {
        (value, _) if value == body.inputs[0] => 0,
        (_, Some(sum)) if sum.standard_op() == "Add" => {
            let position = sum.inputs.iter().position(|&input| input == Some(body.inputs[0]))?;
            b.fact(sum.input(1 - position.min(1))?).int()?
        }
        _ => return None,
    };
    let end = less.input(1)?;
    let is_outside = || {
        body.definitions().all(|value| value != end)
            && b.fact(end).element == b.fact(body.inputs[0]).element
    };
    let end = b
        .fact(end)
        .int()
        .map(|end| b.scalar(end))
        .or_else(|| is_outside().then(|| b.value(end).item()))?;
    Some((end - offset + 1).max(1)).filter(|trips| trips.fact().int() < Some(FAR))
}
