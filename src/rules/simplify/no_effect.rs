use trtmend_ir::infer::Dim;

use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, Outcome, Patch, Phase, Rule, mine_if};

pub static RULE: Rule = Rule {
    about: About {
        name: "repeat-without-effect",
        grade: Grade::Exact,
        why: "PyTorch starts every `repeat` with an Expand that repeats nothing.",
        doc: "\
PyTorch exports `repeat` as Shape, ConstantOfShape, Expand and Tile, where the first three only
give the input enough axes. An Expand or Tile that repeats nothing is removed, or becomes an
Unsqueeze if it adds axes. What computed its shape is then dead code.",
    },
    phase: Phase::Simplify,
    repairs: &[],
    apply,
};

fn apply(cx: &Context) -> Outcome {
    let op = cx.standard_op();
    mine_if(matches!(op, "Expand" | "Tile"))?;
    let (input, counts) =
        cx.b.input(0).zip(cx.operand(1).and_then(|it| it.integers())).ok_or(NotMine)?;
    if op == "Tile" {
        mine_if(counts.iter().all(|count| count.is(1)))?;
        return Ok(Patch::new([input], "was removed"));
    }
    let shape = cx.shape(0).ok_or(NotMine)?;
    let mut lengths = shape.iter().rev();
    let is_kept = |count: &Dim| lengths.next() == Some(count) || count.is(1);
    mine_if(counts.iter().rev().all(is_kept))?;
    let new_axes: Vec<_> = (0..counts.len() as i64 - shape.len() as i64).collect();
    Ok(match new_axes[..] {
        [] => Patch::new([input], "was removed"),
        _ => Patch::new([input.unsqueeze(&new_axes)], "became an Unsqueeze"),
    })
}
