use trtmend_ir::builder::{Builder, Expr};
use trtmend_ir::graph::Element;
use trtmend_ir::infer::{Cut, Fact};
use trtmend_ir::matching::Term;

use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, Outcome, Patch, Phase, Rule, mine_if};

pub static RULE: Rule = Rule {
    about: About {
        name: "masked-assignment",
        grade: Grade::Exact,
        why: "PyTorch exports `x[mask] = y` with shapes that depend on the data.",
        doc: "\
`x[mask] = y[mask]` becomes a Where. `x.masked_scatter(mask, source)` becomes a Where too, over a
Gather from the source at a running count of the mask.",
    },
    phase: Phase::Recognize,
    repairs: &[],
    apply,
};

fn apply(cx: &Context) -> Outcome {
    let b = cx.b;
    mine_if(cx.standard_op() == "ScatterND" && cx.reduction().is_none())?;
    let [base, indices, updates] = cx.terms().ok_or(NotMine)?;
    let mask = indices.positions_of().ok_or(NotMine)?;
    let (rank, mask_rank) = cx.rank(0).zip(mask.fact().rank()).ok_or(NotMine)?;
    let leading =
        Fact::new(None, cx.shape(0).and_then(|shape| shape.get(..mask_rank)).map(<[_]>::to_vec));
    mine_if(leading.rank().is_some() && !leading.contradicts(&mask.fact()))?;

    let source = first_elements_of(updates).unwrap_or(updates);
    let flags = mask.expr().cast(Element::Bool);
    let values = match source.unwrapped().made_by(&["GatherND"]) {
        Some([whole, positions])
            if selects_alike(source.unwrapped(), positions, mask, base)
                && !whole.fact().contradicts(&base.fact()) =>
        {
            whole.expr()
        }
        _ if mask_rank == rank && source.id != updates.id => {
            // The dummy in front answers until the first true flag, even if the source is empty.
            let dummy = b.floats(&[0.0]).cast_like(base.expr());
            let taken = flags.ravel().running_count(0);
            b.concat(&[dummy, source.expr()]).gather(0, taken).reshape(flags.shape())
        }
        _ => return Err(NotMine),
    };
    // The mask gives only positions, so it may be shorter or longer than what it marks.
    let [flags, values] = [(flags, mask_rank), (values, rank)].map(|(value, rank)| {
        (0..mask_rank).fold(value, |it, axis| it.fitted((axis, rank), base.expr().length(axis)))
    });
    let chosen = select_rows(b, flags, 0, values, base.expr()).ok_or(NotMine)?;
    Ok(Patch::new([chosen], "became a Where"))
}

/// `then` where `flags`, whose axes are theirs from `axis` on, else `otherwise`.
pub fn select_rows<'b>(
    b: &'b Builder,
    flags: Expr<'b>,
    axis: usize,
    then: Expr<'b>,
    otherwise: Expr<'b>,
) -> Option<Expr<'b>> {
    let own = axis..axis + flags.fact().rank()?;
    let others: Vec<_> =
        (0..then.fact().rank()?).filter(|it| !own.contains(it)).map(|it| it as i64).collect();
    let flags = flags.unsqueeze(&others);
    if then.fact().element == Some(Element::Bool) {
        // ONNX Runtime has no Where on bool.
        let [then, otherwise] = [then, otherwise].map(|it| it.cast(Element::Int32));
        return Some(b.select(flags, then, otherwise).cast(Element::Bool));
    }
    Some(b.select(flags, then, otherwise))
}

/// The vector of which `updates` is the start. A valid scatter takes exactly as much as it needs.
fn first_elements_of(updates: Term) -> Option<Term> {
    let [cut] = &Cut::all(&updates.inferred(&["Slice"])?)?[..] else { return None };
    let [vector] = updates.made_by(&["Slice"])?;
    (cut.start.is(0) && cut.step == 1 && vector.fact().rank() == Some(1)).then_some(vector)
}

/// Whether the GatherND `gathered` takes, at `positions`, the very elements that `mask` marks.
fn selects_alike(gathered: Term, positions: Term, mask: Term, base: Term) -> bool {
    let Some(own) = positions
        .positions_of()
        .filter(|_| gathered.inferred(&["GatherND"]).is_some_and(|it| !it.flag("batch_dims")))
    else {
        return false;
    };
    // PyTorch expands a mask of rows to a mask of elements.
    let is_expanded = || {
        let ([rows], shape) = (mask.made_by(&["Expand"])?, own.shape()?);
        let is_leading =
            rows.shape()?.starts_with(&shape) && rows.fact().rank() == base.fact().rank();
        Some(
            is_leading
                && rows.unwrapped().id == own.unwrapped().id
                && !own.fact().contradicts(&Fact::new(
                    None,
                    Some(mask.shape()?.get(..shape.len())?.to_vec()),
                )),
        )
    };
    own.id == mask.id || is_expanded().unwrap_or(false)
}
