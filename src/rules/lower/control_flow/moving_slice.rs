use trtmend_ir::infer::Cut;

use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, Outcome, Patch, Phase, Rule, mine_if};

pub static RULE: Rule = Rule {
    about: About {
        name: "moving-slice",
        grade: Grade::ReliesOnBound,
        why: "TensorRT cannot see that this Slice has one length on every iteration of its Loop.",
        doc: "\
A Slice such as `x[i : i + 2]`, where `i` follows from the iteration number, becomes a Gather. That is
the same as long as it does not run past the end of the axis, which the report states.",
    },
    phase: Phase::Lower,
    repairs: &[],
    apply,
};

const INSIDE: &str = "A slice that moves with a Loop's iterations stays inside its axis.";

fn apply(cx: &Context) -> Outcome {
    let b = cx.b;
    mine_if(cx.standard_op() == "Slice")?;
    let Some([cut]) = Cut::all(cx).and_then(|cuts| <[Cut; 1]>::try_from(cuts).ok()) else {
        return Err(NotMine);
    };
    mine_if(cut.start.depends_on_trip() && cut.start.is_at_least(0) && cut.step > 0)?;
    let span = (&cut.end - &cut.start).known().filter(|&span| span > 0).ok_or(NotMine)?;
    let (input, start) = b.input(0).zip(b.input(1)).ok_or(NotMine)?;
    let offsets = b.ints(&[(span - 1) / cut.step + 1]).range() * cut.step;
    Ok(Patch::new([input.gather(cut.axis as i64, start.long() + offsets)], "became a Gather")
        .assuming(Some(INSIDE)))
}
