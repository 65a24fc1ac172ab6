use trtmend_ir::builder::Builder;
use trtmend_ir::infer::Site;
use trtmend_ops::voxels::fixed_shape_unique::OPERATOR;

use super::selection::{Selection, all_true};
use super::term::Term;
use super::{WHOLE_MASK, call};
use crate::report::Grade;
use crate::rules::NoPatch::NotMine;
use crate::rules::{About, Context, Outcome, Patch, Rule, declined, mine_if};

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
    repairs: &[],
    apply,
};

fn apply(site: &Site, b: &Builder, context: &Context) -> Outcome {
    mine_if(site.standard_op() == "Unique")?;
    let [input] = Term::inputs_of(site, b, context).ok_or(NotMine)?;
    let refusal =
        |cause| declined(cause, "Use `torch.unique(x, dim=0)` on a matrix, and only its rows.");
    if site.int("sorted") == Some(0)
        || site.outputs.iter().skip(1).flatten().any(|&it| context.uses.count(it) > 0)
    {
        return Err(refusal("it is unsorted, or its indices or counts are used"));
    }
    let is_vector = site.rank(0) == Some(1);
    if !is_vector && (site.rank(0), site.int("axis").and(site.axis(0))) != (Some(2), Some(0)) {
        return Err(refusal("it is not over the rows of a matrix"));
    }

    let masked = Selection::of(input, b).filter(|(_, axis)| *axis == 0);
    let masked =
        masked.and_then(|(mut selection, _)| Some((selection.widen(input)?, selection.flags())));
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
    patch.outputs.resize(site.outputs.len(), None);
    Ok(patch.assuming(masked.map(|_| WHOLE_MASK)))
}
