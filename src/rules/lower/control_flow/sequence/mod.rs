//! Sequences and optionals, resolved where they are read. What made them is then dead code.

mod elements;

use elements::{Split, maker};
pub use elements::{elements, is_sequence};
use trtmend_ir::builder::Expr;
use trtmend_ir::infer::axis_from_front;

use crate::engine::{Context, NoPatch, Outcome, axis_of, declined, malformed, rank_of};
use crate::rules::formulas::formulas;

formulas! {
    name: "sequence",
    grade: Exact,
    why: "TensorRT has no sequences and no optionals.",
    doc: "\
A sequence is followed back through SequenceEmpty, SequenceConstruct, SequenceInsert, SequenceErase and
SplitToSequence. One that is the model's own input or output, or that comes from an If, is declined.",
    "ConcatFromSequence" => concat, "Concat, or a Transpose of what was split";
    "OptionalGetElement" => get_element, "the element";
    "OptionalHasElement" => has_element, "a constant";
    "SequenceAt" => at, "the element, a Slice, or a Gather from the stacked elements";
    "SequenceLength" => length, "a constant, or the length of what was split";
    "SequenceMap" => map, "its body, once for each element";
}

fn length(cx: &Context) -> Outcome {
    cx.gives([match Split::read_by(cx)? {
        Some(split) => split.count().item(),
        None => cx.b.scalar(elements(cx.required(0)?, cx)?.len() as i64),
    }])
}

fn at(cx: &Context) -> Outcome {
    let ([sequence, position], b) = (cx.leading()?, cx.b);
    if let Some(split) = Split::read_by(cx)? {
        return cx.gives([split.piece(position.long().ravel().counted_from_front(split.count()))]);
    }
    let list = elements(sequence, cx)?;
    let shape = |element: &Expr| element.fact().shape;
    cx.gives([match position.fact().int() {
        Some(position) => {
            list[axis_from_front(position, list.len())
                .ok_or_else(|| malformed("its position is outside its sequence"))?]
        }
        None if list.first().and_then(shape).is_some()
            && list.iter().all(|it| shape(it) == shape(&list[0])) =>
        {
            b.stack(0, &list).gather(0, position.item())
        }
        None => {
            return Err(declined(
                "it picks at run time among tensors that may differ in shape",
                "Stack them, and index the stack.",
            ));
        }
    }])
}

fn concat(cx: &Context) -> Outcome {
    let (axis, is_stack) = (cx.int("axis").unwrap_or(0), cx.flag("new_axis"));
    if let Some(split) = Split::read_by(cx)?.filter(Split::is_into_slices) {
        // The pieces, stacked along the first axis.
        let own = rank_of(split.whole)?;
        let pieces = split.whole.moved(split.axis, 0, own);
        let (pieces, rank) = if split.drops_axis {
            (pieces, own)
        } else {
            (pieces.unsqueeze(&[split.axis as i64 + 1]), own + 1)
        };
        let axis = axis_of(axis, rank - usize::from(!is_stack))?;
        let moved = pieces.moved(0, axis, rank);
        let mut lengths = moved.lengths(rank);
        if !is_stack {
            let count = lengths.remove(axis);
            lengths[axis] = lengths[axis] * count;
        }
        return cx.gives([if is_stack { moved } else { moved.shaped(&lengths) }]);
    }
    let list = elements(cx.required(0)?, cx)?;
    if list.is_empty() {
        return Err(malformed("its sequence is empty"));
    }
    cx.gives([if is_stack { cx.b.stack(axis, &list) } else { cx.b.join(axis, &list) }])
}

fn map(cx: &Context) -> Outcome {
    let body = cx
        .graph("body")
        .filter(|it| it.inputs.len() == cx.inputs.len())
        .ok_or_else(|| malformed("its body does not fit it"))?;
    let count = elements(cx.required(0)?, cx)?.len();
    let column = |position| match cx.required(position)? {
        tensor if cx.element(position).is_some() => Ok(vec![tensor; count]),
        sequence => elements(sequence, cx),
    };
    let columns = (0..cx.inputs.len()).map(column).collect::<Result<Vec<_>, _>>()?;
    if count == 0 || columns.iter().any(|column| column.len() != count) {
        return Err(malformed("its sequences are empty, or differ in length"));
    }
    let row = |position: usize| {
        cx.b.inline(body, &columns.iter().map(|it| it[position]).collect::<Vec<_>>())
    };
    let rows: Vec<_> = (0..count).map(row).collect();
    let output = |position: usize| {
        cx.b.op("SequenceConstruct", &rows.iter().map(|it| it[position]).collect::<Vec<_>>(), [])
    };
    cx.gives((0..body.outputs.len()).map(output))
}

fn get_element(cx: &Context) -> Outcome {
    cx.gives([content(cx)?.ok_or_else(|| malformed("its input is empty"))?])
}

fn has_element(cx: &Context) -> Outcome {
    cx.gives([cx.b.truth(content(cx)?.is_some())])
}

/// What the optional that the node reads holds.
fn content<'b>(cx: &Context<'b>) -> Result<Option<Expr<'b>>, NoPatch> {
    let producer = |value| cx.producer(value);
    let Some(input) = cx.b.input(0) else { return Ok(None) };
    match maker(input.id, producer) {
        Some(node) if node.standard_op() == "Optional" => {
            Ok(node.input(0).map(|it| cx.b.value(it)))
        }
        _ if cx.element(0).is_some() || is_sequence(input.id, producer) => Ok(Some(input)),
        _ => Err(declined(
            "whether it holds anything is decided only at run time",
            "Pass a tensor and a flag instead.",
        )),
    }
}
