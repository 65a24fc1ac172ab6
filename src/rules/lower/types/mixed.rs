use trtmend_ir::builder::{Builder, Expr};
use trtmend_ir::infer::{Site, common_element, operands_of_one_type};

use super::with_inputs;
use crate::checks::Fault;
use crate::report::Grade;
use crate::rules::NoPatch::NotMine;
use crate::rules::{About, Context, Outcome, Patch, Rule};

pub static RULE: Rule = Rule {
    about: About {
        name: "mixed-types",
        grade: Grade::Exact,
        why: "ONNX and TensorRT want these inputs in one type.",
        doc: "\
Where an exporter mixes int32 with int64, or floats of two widths, in arithmetic, a comparison, Where,
Range or Concat, the narrower inputs are cast to the widest.",
    },
    repairs: &[Fault::rejected(
        &[],
        |site, _| {
            let mut elements = operands_of_one_type(site).filter_map(|position| site.element(position));
            elements.next().is_some_and(|first| elements.any(|other| other != first))
        },
        "its inputs differ in type",
        "Cast them to one type.",
    )],
    apply,
};

fn apply(site: &Site, b: &Builder, _: &Context) -> Outcome {
    let (widest, positions) = (common_element(site).ok_or(NotMine)?, operands_of_one_type(site));
    let convert = |position, input| {
        if positions.contains(&position) { Expr::cast(input, widest) } else { input }
    };
    Ok(Patch::new(
        with_inputs(b, site.inputs.len(), convert).into_iter().flatten(),
        format!("now reads only {widest}"),
    ))
}
