use trtmend_ir::builder::Builder;
use trtmend_ir::infer::Site;

use crate::checks::Fault;
use crate::report::Grade;
use crate::rules::{About, Context, Outcome, Patch, Rule};

pub static RULE: Rule = Rule {
    about: About {
        name: "chained-loops",
        grade: Grade::Exact,
        why: "TensorRT fails with \"No nesting relationship\" when a Loop's body reads an earlier Loop's result.",
        doc: "The body reads that result through an Identity instead.",
    },
    repairs: &[Fault::rejected(
        &["Loop"],
        |site, it| {
            site.captures()
                .into_iter()
                .filter_map(it.producer)
                .any(|node| node.standard_op() == "Loop")
        },
        "its body reads an earlier Loop's result directly",
        "Pass that result through an Identity.",
    )],
    apply,
};

fn apply(site: &Site, b: &Builder, context: &Context) -> Outcome {
    let mut results = site.captures();
    results.retain(|&value| context.placed.made_by(value, "Loop").is_some());

    let copies: Vec<_> = results.iter().map(|&it| b.value(it).unary("Identity").id).collect();
    let copy = |value| results.iter().position(|&it| it == value).map_or(value, |it| copies[it]);
    let outputs =
        b.edited(|node| node.subgraphs_mut().for_each(|body| body.substitute(&mut &copy)));
    Ok(Patch::of_values(outputs, "now reads the earlier result through an Identity"))
}
