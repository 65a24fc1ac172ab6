use trtmend_contract::Kind;
use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Element;
use trtmend_ir::target::Feature;
use trtmend_operators::scatter_reduce::{OPERATOR, Reduction, Settings, reduce_into};

use super::flat_index::{Rows, data_and_indices, unknown_input};
use crate::engine::NoPatch::{self, NotMine};
use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, Outcome, Patch, Phase, Releases, Restriction,
    Rule, declined,
};
use crate::rules::operator_call::call;

pub static RULE: Rule = Rule {
    about: About {
        name: "scatter-reduction",
        grade: Grade::ChangesRounding,
        why: "The target's scatter has no reduction.",
        doc: "\
ScatterND and ScatterElements with `add`, `mul`, `max` or `min` become ScatterReduce on the flattened
data. Types other than float32 and float16 take its standard operators, whatever `--plugins` says.
A `mean` is two such sums. An update whose index is out of range, which ONNX leaves undefined, is dropped.

Indices that were expanded over the last axes, as in `scatter_add_(0, index.expand_as(x), x)`, are
read once for each row.",
    },
    phase: Phase::Lower,
    repairs: &[
        SCATTER_ND_REDUCTION,
        SCATTER_ELEMENTS_REDUCTION,
    ],
    apply,
};

const SCATTER_ND_REDUCTION: Restriction = Restriction {
    name: "scatter-nd-reduction",
    ops: &["ScatterND"],
    applies: reduces,
    harm: Harm::Rejected { cause: "TensorRT's ScatterND has no `reduction`", remedy: REMEDY },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r#"
g (float[3] x, int64[2, 1] at, float[2] updates) => (float[3] y) {
    y = ScatterND <reduction = "add"> (x, at, updates)
}"#,
    },
};

const SCATTER_ELEMENTS_REDUCTION: Restriction = Restriction {
    name: "scatter-elements-reduction",
    ops: &["ScatterElements"],
    applies: reduces,
    harm: Harm::Rejected {
        cause: "the target's ScatterElements has no `reduction`",
        remedy: REMEDY,
    },
    releases: Releases::Without(Feature::ScatterElementsReduction),
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r#"
g (float[3] x, int64[2] at, float[2] updates) => (float[3] y) {
    y = ScatterElements <reduction = "add"> (x, at, updates)
}"#,
    },
};

const REMEDY: &str = "Use trtmend's ScatterReduce.";

fn reduces(cx: &Context) -> bool {
    cx.reduction().is_some()
}

fn apply(cx: &Context) -> Outcome {
    let b = cx.b;
    let word = cx.reduction().ok_or(NotMine)?;
    if word == "mean" {
        return mean(cx);
    }
    let reduction = Kind::Choice(Reduction::WORDS).choice(word).ok_or_else(|| {
        declined(format!("`{word}` is no reduction of ONNX's"), "Use add, mul, mean, max or min.")
    })?;
    let (data, _) = data_and_indices(cx, b)?;
    let updates = leading_updates(cx).or(b.input(2)).ok_or(NotMine)?;
    let (rows, update_axes) = match cx.standard_op() {
        "ScatterND" => (Rows::of_tuples(cx, b)?, cx.rank(1).ok_or_else(unknown_input)? - 1),
        _ => {
            let rows = element_rows(cx)?;
            (rows, rows.depth)
        }
    };
    let (matrix, updates) = (data.flatten(rows.depth as i64), updates.flatten(update_axes as i64));
    let indices = b.select(rows.is_inside, rows.row, matrix.length(0).squeeze(&[0])).ravel();

    let (output, what) = if matches!(cx.element(0), Some(Element::Float | Element::Float16)) {
        let attributes = [(Settings::NAMES.reduction, reduction.into())];
        let (outputs, what) = call(&OPERATOR, &[matrix, indices, updates], attributes, cx)?;
        (outputs[0], what)
    } else {
        let output =
            reduce_into(b, matrix.widened(), indices, updates.widened(), b.scalar(reduction));
        (output, "became a sort and a scan".to_owned())
    };
    Ok(Patch::new([output.reshape(data.shape()).cast_like(data)], what))
}

/// The data's own element counts too, and an integer mean is rounded down.
fn mean<'b>(cx: &Context<'b>) -> Outcome {
    let (b, [data, _, updates]) = (cx.b, cx.leading()?);
    let added = |data: Expr<'b>, updates: Expr<'b>| {
        b.redone(data, |node| {
            node.inputs[2] = Some(updates.id);
            node.set_attribute("reduction", "add");
        })
    };
    let is_integer = cx.element(0).is_some_and(Element::is_integer);
    let wide = |it: Expr<'b>| if is_integer { it.long() } else { it.widened() };
    let ones = |it: Expr<'b>| wide(it).literal(1.0).expand(it.shape());
    let (sum, count) = (added(wide(data), wide(updates)), added(ones(data), ones(updates)));
    let sum = if is_integer { sum - sum.modulo(count) } else { sum };
    Ok(Patch::new([(sum / count).cast_like(data)], "became a sum over a count"))
}

/// PyTorch slices the updates to the shape of the indices. TensorRT-RTX fails on that Slice where
/// both lengths depend on the data, so they are gathered instead.
fn leading_updates<'b>(cx: &Context<'b>) -> Option<Expr<'b>> {
    let [_, indices, updates] = cx.terms()?;
    let [whole, starts, ends] = updates.made_by(&["Slice"])?;
    let [measured] = ends.made_by(&["Shape"])?;
    let is_plain = updates.producer()?.inputs.len() == 3 && ends.producer()?.attributes.is_empty();
    let (given, wanted) = (whole.shape()?, indices.shape()?);
    let fits = is_plain && starts.is_zero() && measured.id == indices.id;
    let cut = |x: Expr<'b>, axis: usize| x.gather(axis as i64, indices.expr().length(axis).range());
    (fits && given.len() == wanted.len())
        .then(|| (0..given.len()).filter(|&it| given[it] != wanted[it]).fold(whole.expr(), cut))
}

fn element_rows<'b>(cx: &Context<'b>) -> Result<Rows<'b>, NoPatch> {
    let (data, indices) = data_and_indices(cx, cx.b)?;
    let (axis, rank) = cx.axis(0).zip(cx.rank(0)).ok_or_else(unknown_input)?;
    Ok(match same_along_rows(cx, axis) {
        Some(indices) => Rows::of_elements(data, indices, axis, axis + 1),
        None => Rows::of_elements(data, indices, axis, rank),
    })
}

/// The indices without the axes after `axis`, if they span the data there and were only expanded.
fn same_along_rows<'b>(cx: &Context<'b>, axis: usize) -> Option<Expr<'b>> {
    let expansion = cx.made_by(cx.input(1)?, "Expand")?;
    let source = cx.b.value(expansion.input(0)?);
    let (data, source_shape) = (cx.shape(0)?, source.fact().shape?);
    let (kept, dropped) = source_shape.split_at_checked(axis + 1)?;
    let fits = source_shape.len() == data.len()
        && dropped.iter().all(|it| it.is(1))
        && cx.shape(1)?.get(kept.len()..)? == &data[kept.len()..];
    let leading = |it: Expr<'b>| it.shape().part(0, 0, kept.len() as i64);
    fits.then(|| Some(source.reshape(leading(source)).expand(leading(cx.b.input(1)?))))?
}
