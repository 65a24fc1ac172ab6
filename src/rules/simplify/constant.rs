use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, Outcome, Patch, Phase, Rule, mine_if};

pub static RULE: Rule = Rule {
    about: About {
        name: "computed-constant",
        grade: Grade::Exact,
        why: "TensorRT needs many axes, counts and conditions as stored constants.",
        doc: "\
A node whose result is the same on every run becomes that constant. This covers arithmetic on
constants and on static axes, also where other axes of the same tensor are dynamic.

Folding never inflates a model: a result above 128 bytes, the size of the pads of a rank-8 tensor,
is stored only if the constants that it makes unnecessary are as large. Results above 4096
elements, and operators whose rounding differs between runtimes, are left to TensorRT.",
    },
    phase: Phase::Simplify,
    repairs: &[],
    apply,
};

const ALWAYS_FOLDED_BYTES: usize = 128;

fn apply(cx: &Context) -> Outcome {
    mine_if(cx.standard_op() != "Constant" && cx.results().all(|it| it.constant().is_some()))?;
    let added = cx.results().map(|result| result.constant()?.byte_size()).sum::<Option<usize>>();
    let operands = cx.inputs.iter().flatten().zip(cx.operands());
    let unshared = operands.filter(|(value, fact)| fact.is_stored() && cx.uses.count(**value) == 1);
    let freed: usize = unshared.filter_map(|(_, fact)| fact.constant()?.byte_size()).sum();
    mine_if(added.ok_or(NotMine)? <= freed.max(ALWAYS_FOLDED_BYTES))?;

    // Inference looks at it only if a length is 0.
    cx.ignore(["allowzero"]);
    let stored = |position| Some(cx.b.constant(cx.result(position)?.constant()?.clone()).id);
    Ok(Patch::of_values((0..cx.outputs.len()).map(stored).collect(), "became a constant"))
}
