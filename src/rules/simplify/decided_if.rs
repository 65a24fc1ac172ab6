use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, Outcome, Patch, Phase, Rule, mine_if};

pub static RULE: Rule = Rule {
    about: About {
        name: "decided-if",
        grade: Grade::Exact,
        why: "TensorRT must build both branches of an If, even one that can never run.",
        doc: "\
An If whose condition is a constant, or follows from ranks and static axes, becomes the branch that
runs. TorchScript writes such an If for `Linear` with a bias, and for `squeeze`.

Inside a Loop or Scan, a carried value's rank and lengths count only if the body is shown to keep
them on every iteration.",
    },
    phase: Phase::Simplify,
    repairs: &[],
    apply,
};

fn apply(cx: &Context) -> Outcome {
    mine_if(cx.standard_op() == "If")?;
    let condition = cx.operand(0).and_then(|it| it.int()).ok_or(NotMine)?;
    let name = if condition == 0 { "else_branch" } else { "then_branch" };
    let branch = cx.graph(name).ok_or(NotMine)?;
    mine_if(branch.inputs.is_empty() && branch.is_movable())?;
    cx.ignore(["else_branch", "then_branch"]);
    cx.b.splice(branch.clone());
    let outputs = branch.outputs.iter().map(|&output| cx.b.value(output));
    Ok(Patch::new(outputs, format!("became its {name}")))
}
