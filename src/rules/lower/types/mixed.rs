use trtmend_ir::builder::Expr;
use trtmend_ir::infer::{common_element, operands_of_one_type};

use super::with_inputs;
use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, Outcome, Patch, Phase, Restriction, Rule};

pub static RULE: Rule = Rule {
    about: About {
        name: "mixed-types",
        grade: Grade::Exact,
        why: "ONNX and TensorRT want these inputs in one type.",
        doc: "\
Where an exporter mixes int32 with int64, or floats of two widths, in arithmetic, a comparison, Where,
Range or Concat, the narrower inputs are cast to the widest.",
    },
    phase: Phase::Lower,
    repairs: &[Restriction::rejected(
        &[],
        |cx| {
            let mut elements = operands_of_one_type(cx).filter_map(|position| cx.element(position));
            elements.next().is_some_and(|first| elements.any(|other| other != first))
        },
        "its inputs differ in type",
        "Cast them to one type.",
    )],
    apply,
};

fn apply(cx: &Context) -> Outcome {
    let (widest, positions) = (common_element(cx).ok_or(NotMine)?, operands_of_one_type(cx));
    let convert = |position, input| {
        if positions.contains(&position) { Expr::cast(input, widest) } else { input }
    };
    Ok(Patch::new(
        with_inputs(cx.b, cx.inputs.len(), convert).into_iter().flatten(),
        format!("now reads only {widest}"),
    ))
}
