use trtmend_ir::builder::Builder;
use trtmend_ir::graph::{Element, Tensor};
use trtmend_ir::infer::{Fact, Site};

use crate::checks::Fault;
use crate::report::Grade;
use crate::rules::NoPatch::NotMine;
use crate::rules::{About, Context, Outcome, Patch, Rule, mine_if};

pub static RULE: Rule = Rule {
    about: About {
        name: "constant-of-shape",
        grade: Grade::Exact,
        why: "TensorRT 7 imports ConstantOfShape as a Slice that grows, and then rejects it.",
        doc: "For targets before 8.0, a ConstantOfShape that is too large to fold becomes an Expand of its value.",
    },
    repairs: &[Fault::missing(&["ConstantOfShape"])],
    apply,
};

fn apply(site: &Site, b: &Builder, _: &Context) -> Outcome {
    let shape = b.input(0).ok_or(NotMine)?;
    let value = site.filler();
    mine_if(Tensor::volume(&value.dims) == Some(1) && value.bytes.is_some())?;
    let filled = match Fact::stored(&value).int() {
        // TensorRT 7 cannot expand bool.
        Some(truth) if value.element == Element::Bool => {
            b.scalar(truth as f32).expand(shape).greater(0.5)
        }
        _ => b.constant(Tensor { dims: [].into(), extras: None, ..value }).expand(shape),
    };
    Ok(Patch::new([filled], "became an Expand"))
}
