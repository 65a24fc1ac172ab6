use trtmend_ir::builder::Expr;
use trtmend_ir::infer::{common_element, operands_of_one_type};

use super::with_inputs;
use crate::engine::NoPatch::NotMine;
use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, Outcome, Patch, Phase, Releases, Restriction,
    Rule,
};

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
    repairs: &[OPERANDS_OF_TWO_TYPES],
    apply,
};

const OPERANDS_OF_TWO_TYPES: Restriction = Restriction {
    name: "operands-of-two-types",
    ops: &[],
    applies: |cx| {
        let mut elements = operands_of_one_type(cx).filter_map(|position| cx.element(position));
        elements.next().is_some_and(|first| elements.any(|other| other != first))
    },
    harm: Harm::Rejected { cause: "its inputs differ in type", remedy: "Cast them to one type." },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (int32[2] x, int64[2] z) => (int64[2] y) {
    y = Add(x, z)
}",
    },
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
