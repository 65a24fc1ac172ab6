use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, Outcome, Patch, Phase, Releases, Restriction,
    Rule,
};

pub static RULE: Rule = Rule {
    about: About {
        name: "chained-loops",
        grade: Grade::Exact,
        why: "TensorRT fails with \"No nesting relationship\" when a Loop's body reads an earlier Loop's result.",
        doc: "The body reads that result through an Identity instead.",
    },
    phase: Phase::Lower,
    repairs: &[LOOP_READS_LOOP],
    apply,
};

const LOOP_READS_LOOP: Restriction = Restriction {
    name: "loop-reads-loop",
    ops: &["Loop"],
    applies: |cx| {
        cx.captures()
            .into_iter()
            .filter_map(|it| cx.producer(it))
            .any(|node| node.standard_op() == "Loop")
    },
    harm: Harm::Rejected {
        cause: "its body reads an earlier Loop's result directly",
        remedy: "Pass that result through an Identity.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[2] x) => (float[2] y)
<int64 trips = {2}, bool start = {1}> {
    first = Loop(trips, start, x) <body = a (int64 i, bool go, s) => (go, t) {
        t = Sin(s)
    }>
    y = Loop(trips, start, x) <body = b (int64 i, bool go, s) => (go, t) {
        t = Add(s, first)
    }>
}",
    },
};

fn apply(cx: &Context) -> Outcome {
    let mut results = cx.captures();
    results.retain(|&value| cx.made_by(value, "Loop").is_some());

    let copies: Vec<_> = results.iter().map(|&it| cx.b.value(it).unary("Identity").id).collect();
    let copy = |value| results.iter().position(|&it| it == value).map_or(value, |it| copies[it]);
    let outputs =
        cx.b.edited(|node| node.subgraphs_mut().for_each(|body| body.substitute(&mut &copy)));
    Ok(Patch::of_values(outputs, "now reads the earlier result through an Identity"))
}
