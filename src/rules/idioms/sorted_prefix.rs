use trtmend_ir::infer::{Cut, InferredNode};
use trtmend_ir::matching::Term;
use trtmend_ir::target::LARGEST_TOP_K;

use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, Outcome, Patch, Phase, Rule, mine_if};

pub static RULE: Rule = Rule {
    about: About {
        name: "sort-for-a-few",
        grade: Grade::Exact,
        why: "PyTorch exports a sort as a TopK of everything, and TensorRT's TopK stops at K = 3840.",
        doc: "\
The first few values or indices of a sort become a TopK of that few, if the sort is longer than
TensorRT allows or its length is dynamic.",
    },
    phase: Phase::Recognize,
    repairs: &[],
    apply,
};

/// A Slice that takes the start of a sort.
pub struct Prefix<'a> {
    pub sort: InferredNode<'a>,
    pub axis: usize,
    /// At most this many are taken.
    pub count: i64,
    /// Which of the sort's outputs is sliced.
    pub output: usize,
}

impl<'a> Prefix<'a> {
    pub fn of(slice: &InferredNode, sorted: Term<'a>) -> Option<Self> {
        let sort = sorted.inferred(&["TopK"]).filter(|it| it.int("sorted") != Some(0))?;
        let (axis, mut cuts) = (sort.axis(-1)?, Cut::all(slice)?);
        cuts.retain(|cut| slice.shape(0).is_none_or(|shape| !cut.is_whole(&shape[cut.axis])));
        let [cut] = &cuts[..] else { return None };
        let count = cut
            .end
            .known()
            .filter(|&end| cut.axis == axis && cut.start.is(0) && cut.step == 1 && end > 0)?;
        Some(Self {
            output: sort.outputs.iter().position(|it| *it == Some(sorted.id))?,
            sort,
            axis,
            count,
        })
    }
}

fn apply(cx: &Context) -> Outcome {
    let b = cx.b;
    mine_if(cx.standard_op() == "Slice")?;
    let [sorted] = cx.terms().ok_or(NotMine)?;
    let Prefix { sort, count, output, .. } = Prefix::of(cx, sorted).ok_or(NotMine)?;
    let [data, k] = sorted.made_by(&["TopK"]).ok_or(NotMine)?;
    let known = k.fact().int();
    mine_if(count <= LARGEST_TOP_K && known.is_none_or(|k| k > LARGEST_TOP_K))?;

    let fewer = if known.is_some() { b.ints(&[count]) } else { k.expr().min(b.ints(&[count])) };

    let top = sort.reading(vec![Some(data.id), Some(fewer.id)]);
    Ok(Patch::new([b.node(top, 2)[output]], format!("became a TopK of {count}")))
}
