use trtmend_ir::builder::{Builder, Expr};
use trtmend_ir::graph::Tensor;
use trtmend_ir::infer::{Cut, Dim, FAR, InferredNode};
use trtmend_ir::target::Feature;

use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, Outcome, Patch, Phase, Rule, mine_if};

pub static RULE: Rule = Rule {
    about: About {
        name: "slice-bounds",
        grade: Grade::Exact,
        why: "Bounds past the input, and 64-bit extremes, overflow or fail in older TensorRT.",
        doc: "\
Gives each Slice one plain spelling, with stored axes that count from the front.

- On a static axis, the bounds are clamped to the input. A step backwards through the first element
  ends at `-length - 1`; for targets before 7.2, which misread that, it becomes a Gather.
- On a dynamic axis, bounds and steps beyond 32 bits become the 32-bit extremes.
- An axis that is taken whole is dropped, and with the last one the node.

Bounds that are computed at run time stay as they are.",
    },
    phase: Phase::Lower,
    repairs: &[],
    apply,
};

const SHORT_AXES: &str = "No sliced axis is longer than 2^31 - 1, as TensorRT requires.";

fn apply(cx: &Context) -> Outcome {
    let b = cx.b;
    mine_if(cx.standard_op() == "Slice")?;
    let (input, shape) = b.input(0).zip(cx.shape(0)).ok_or(NotMine)?;
    let cuts = Cut::all(cx).ok_or(NotMine)?;
    if cuts.iter().any(|cut| cut.bounds().is_none()) {
        return store_axes(cx, &cuts);
    }
    let is_dynamic = |cut: &Cut| shape[cut.axis].known().is_none();
    let mut plain: Vec<_> = cuts.iter().filter_map(|cut| simplify(cut, &shape[cut.axis])).collect();
    let assumption =
        cuts.iter().any(|cut| is_dynamic(cut) && !plain.contains(cut)).then_some(SHORT_AXES);

    let mut source = input;
    if !cx.options.target.has(Feature::ReverseToStart) {
        plain.retain(|cut| gather_reversed(b, &mut source, cut, &shape[cut.axis]).is_none());
    }
    if plain.is_empty() {
        let what = if source.id == input.id { "was removed" } else { "became a Gather" };
        return Ok(Patch::new([source], what).assuming(assumption));
    }
    mine_if(plain != cuts || !has_plain_axes(cx))?;

    let list = |item: fn(&Cut) -> Option<i64>| plain.iter().filter_map(item).collect::<Vec<_>>();
    let (starts, ends) = (list(|cut| cut.start.known()), list(|cut| cut.end.known()));
    let (axes, steps) = (list(|cut| Some(cut.axis as i64)), list(|cut| Some(cut.step)));
    let outputs = b.edited(|node| {
        node.inputs = vec![Some(source.id)];
        if node.opset < 10 {
            let lists = [("starts", &starts), ("ends", &ends), ("axes", &axes)];
            lists.into_iter().for_each(|(name, list)| node.set_attribute(name, &list[..]));
        } else {
            node.inputs.extend([&starts, &ends, &axes, &steps].map(|list| Some(b.ints(list).id)));
        }
    });
    let what = format!("now takes {starts:?} to {ends:?} by {steps:?} on axes {axes:?}");
    Ok(Patch::of_values(outputs, what).assuming(assumption))
}

/// The same cut within the axis's bounds; `None` if it takes the whole axis.
fn simplify(cut: &Cut, length: &Dim) -> Option<Cut> {
    let (start, end) = cut.bounds()?;
    let (start, end, step) = match length
        .known()
        .and_then(|length| Some((length, cut.run(length)?)))
    {
        None => (start.clamp(-FAR - 1, FAR), end.clamp(-FAR - 1, FAR), cut.step.clamp(-FAR, FAR)),
        Some((_, run)) if run.count == 0 => (0, 0, 1),
        Some((_, run)) if run.count == 1 => (run.first, run.first + 1, 1),
        Some((length, run)) => {
            let past_last = run.first + (run.count - 1) * run.step + run.step.signum();
            (run.first, if past_last < 0 { -length - 1 } else { past_last }, run.step)
        }
    };
    let cut = Cut { axis: cut.axis, start: start.into(), end: end.into(), step };
    (!cut.is_whole(length)).then_some(cut)
}

/// Applies `cut` to `source` as a Gather, if it steps backwards through the first element.
fn gather_reversed<'b>(
    b: &'b Builder,
    source: &mut Expr<'b>,
    cut: &Cut,
    length: &Dim,
) -> Option<()> {
    let run = cut.run(length.known()?).filter(|_| cut.end.known().is_some_and(|end| end < 0))?;
    let indices = if run.count as usize <= Tensor::SMALL {
        b.ints(&run.positions().collect::<Vec<_>>())
    } else {
        b.ints(&[run.count]).range() * run.step + run.first
    };
    *source = source.gather(cut.axis as i64, indices);
    Some(())
}

fn has_plain_axes(node: &InferredNode) -> bool {
    let is_stored = node.operand(3).is_none_or(|axes| axes.is_stored());
    is_stored && node.list("axes", 3).or([]).is_some_and(|axes| axes.iter().all(|&axis| axis >= 0))
}

/// All that can be done for a Slice with run-time bounds.
fn store_axes(cx: &Context, cuts: &[Cut]) -> Outcome {
    let b = cx.b;
    mine_if(!has_plain_axes(cx) && cx.input(3).is_some())?;
    let axes: Vec<_> = cuts.iter().map(|cut| cut.axis as i64).collect();
    // The bounds and the axes must have one type.
    let stored = b.ints(&axes).cast(cx.element(3).ok_or(NotMine)?);
    let outputs = b.edited(|node| node.inputs[3] = Some(stored.id));
    Ok(Patch::of_values(outputs, format!("now has the axes {axes:?}")))
}
