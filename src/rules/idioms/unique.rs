use trtmend_operators::{fixed_shape_unique, fixed_shape_unique_all};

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
its valid rows. So does a Unique without an axis. Where the rows are then written into a tensor of a
fixed size, `masked-scatter` removes that selection too.

If the inverse or the counts are used, it becomes FixedShapeUniqueAll. It is declined if the result is
unsorted, or if the positions of first occurrences are used.",
    },
    phase: Phase::Recognize,
    repairs: &[],
    apply,
};

fn apply(cx: &Context) -> Outcome {
    let b = cx.b;
    mine_if(cx.standard_op() == "Unique")?;
    let [input] = cx.terms().ok_or(NotMine)?;
    let refusal = |cause| declined(cause, "Use `torch.unique`, with `dim=0` only on a matrix.");
    let is_used = |position: usize| cx.output(position).is_some_and(|it| cx.uses.count(it) > 0);
    if cx.int("sorted") == Some(0) || is_used(1) {
        return Err(refusal("it is unsorted, or its indices are used"));
    }
    let is_vector = cx.rank(0) == Some(1);
    let is_flat = is_vector || cx.int("axis").is_none();
    if !is_flat && (cx.rank(0), cx.axis(0)) != (Some(2), Some(0)) {
        return Err(refusal("it is not over the rows of a matrix"));
    }

    // The inverse has a place for each selected row, so there the selection stays.
    let may_unmask = !is_used(2) && (is_vector || !is_flat);
    let masked = Selection::of(input, b).filter(|(_, axis)| may_unmask && *axis == 0);
    let masked = masked.and_then(|(mut selection, _)| {
        let (rows, flags) = (selection.widen(input)?, selection.flags());
        // Models write the result into a tensor that is as long as the data, and not as the mask.
        let length = selection.source_length.unwrap_or(flags.length(0));
        Some((rows.fitted((0, cx.rank(0)?), length), flags.fitted((0, 1), length)))
    });
    let (rows, mask) = masked.unwrap_or_else(|| {
        let rows = if is_flat && !is_vector { input.expr().ravel() } else { input.expr() };
        (rows, all_true(b, rows.length(0)))
    });
    let rows = if is_flat { rows.unsqueeze(&[1]) } else { rows };
    let operator = match is_used(2) || is_used(3) {
        true => &fixed_shape_unique_all::OPERATOR,
        false => &fixed_shape_unique::OPERATOR,
    };
    let outputs = call(b, operator, &[rows, mask], &[])
        .ok_or_else(|| refusal("its type is not int32, int64 or float32"))?;
    let positions = b.op("NonZero", &[outputs[1]], []).transpose(&[1, 0]);
    let valid = |position: usize| b.op("GatherND", &[outputs[position], positions], []);

    let results = [
        Some(if is_flat { valid(0).gather(1, b.scalar(0)) } else { valid(0) }),
        None,
        is_used(2).then(|| outputs[2].long()),
        is_used(3).then(|| valid(3).long()),
    ];
    let results = results.into_iter().take(cx.outputs.len()).map(|it| Some(it?.id)).collect();
    Ok(Patch::of_values(results, format!("became {}", operator.contract.name)))
}
