use crate::engine::{About, Context, Grade, Outcome, Patch, Phase, Restriction, Rule};

pub static RULE: Rule = Rule {
    about: About {
        name: "chained-loops",
        grade: Grade::Exact,
        why: "TensorRT fails with \"No nesting relationship\" when a Loop's body reads an earlier Loop's result.",
        doc: "The body reads that result through an Identity instead.",
    },
    phase: Phase::Lower,
    repairs: &[Restriction::rejected(
        &["Loop"],
        |cx| {
            cx.captures()
                .into_iter()
                .filter_map(|it| cx.producer(it))
                .any(|node| node.standard_op() == "Loop")
        },
        "its body reads an earlier Loop's result directly",
        "Pass that result through an Identity.",
    )],
    apply,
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
