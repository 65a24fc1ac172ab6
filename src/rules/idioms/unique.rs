use trtmend_operators::fixed_shape_unique::OPERATOR;

use super::call;
use super::selection::{Selection, all_true};
use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, Outcome, Patch, Phase, Rule, declined, mine_if};

pub static RULE: Rule = Rule {
    about: About {
        name: "unique-rows",
        grade: Grade::Exact,
        why: "TensorRT has no Unique.",
        doc: "\
`torch.unique(x[mask], dim=0)`, with or without the mask, becomes FixedShapeUnique and a selection of
its valid rows. So does the Unique of a vector. Where the rows are then written into a tensor of a
fixed size, `masked-scatter` removes that selection too.

It is declined if the result is unsorted, or if the indices or counts are used.",
    },
    phase: Phase::Recognize,
    repairs: &[],
    apply,
};

fn apply(cx: &Context) -> Outcome {
    let b = cx.b;
    mine_if(cx.standard_op() == "Unique")?;
    let [input] = cx.terms().ok_or(NotMine)?;
    let refusal =
        |cause| declined(cause, "Use `torch.unique(x, dim=0)` on a matrix, and only its rows.");
    if cx.int("sorted") == Some(0)
        || cx.outputs.iter().skip(1).flatten().any(|&it| cx.uses.count(it) > 0)
    {
        return Err(refusal("it is unsorted, or its indices or counts are used"));
    }
    let is_vector = cx.rank(0) == Some(1);
    if !is_vector && (cx.rank(0), cx.int("axis").and(cx.axis(0))) != (Some(2), Some(0)) {
        return Err(refusal("it is not over the rows of a matrix"));
    }

    let masked = Selection::of(input, b).filter(|(_, axis)| *axis == 0);
    let masked = masked.and_then(|(mut selection, _)| {
        let (rows, flags) = (selection.widen(input)?, selection.flags());
        // Models write the result into a tensor that is as long as the data, and not as the mask.
        let length = selection.source_length.unwrap_or(flags.length(0));
        Some((rows.fitted((0, cx.rank(0)?), length), flags.fitted((0, 1), length)))
    });
    let (rows, mask) =
        masked.unwrap_or_else(|| (input.expr(), all_true(b, input.expr().length(0))));
    let rows = if is_vector { rows.unsqueeze(&[1]) } else { rows };
    let outputs = call(b, &OPERATOR, &[rows, mask], &[])
        .ok_or_else(|| refusal("its type is not int32, int64 or float32"))?;
    let positions = b.op("NonZero", &[outputs[1]], []).transpose(&[1, 0]);
    let unique = b.op("GatherND", &[outputs[0], positions], []);

    let mut patch = Patch::new(
        [if is_vector { unique.gather(1, b.scalar(0)) } else { unique }],
        "became FixedShapeUnique",
    );
    patch.outputs.resize(cx.outputs.len(), None);
    Ok(patch)
}
