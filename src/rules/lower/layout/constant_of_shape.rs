use trtmend_ir::graph::{Element, Tensor};
use trtmend_ir::infer::Fact;

use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, Outcome, Patch, Phase, Restriction, Rule, mine_if};

pub static RULE: Rule = Rule {
    about: About {
        name: "constant-of-shape",
        grade: Grade::Exact,
        why: "TensorRT 7 imports ConstantOfShape as a Slice that grows, and then rejects it.",
        doc: "For targets before 8.0, a ConstantOfShape that is too large to fold becomes an Expand of its value.",
    },
    phase: Phase::Lower,
    repairs: &[Restriction::missing(&["ConstantOfShape"])],
    apply,
};

fn apply(cx: &Context) -> Outcome {
    let b = cx.b;
    let shape = b.input(0).ok_or(NotMine)?;
    let value = cx.filler();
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
