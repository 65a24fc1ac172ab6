//! Sequences and optionals, resolved where they are read. What made them is then dead code.

use crate::builder::Expr;
use crate::graph::{Node, ValueId};
use crate::infer::axis_from_front;
use crate::rules::formulas::{Call, axis_of, formulas, malformed, rank_of};
use crate::rules::{Context, NoPatch, Outcome, declined};

formulas! {
    name: "sequence",
    grade: Exact,
    why: "TensorRT has no sequences and no optionals.",
    doc: "\
A sequence is followed back through SequenceEmpty, SequenceConstruct, SequenceInsert, SequenceErase and
SplitToSequence. One that is the model's own input or output, or that comes from an If, is declined.",
    also: [],
    "ConcatFromSequence" => concat, "Concat, or a Transpose of what was split";
    "OptionalGetElement" => |call| call.gives([content(call)?.ok_or_else(|| malformed("its input is empty"))?]), "the element";
    "OptionalHasElement" => |call| call.gives([call.b.truth(content(call)?.is_some())]), "a constant";
    "SequenceAt" => at, "the element, a Slice, or a Gather from the stacked elements";
    "SequenceLength" => length, "a constant, or the length of what was split";
    "SequenceMap" => map, "its body, once for each element";
}

const MOST_ELEMENTS: i64 = 4096;

/// The node that computes `value`, looking through Identity.
fn maker<'a>(
    mut value: ValueId,
    producer: impl Fn(ValueId) -> Option<&'a Node>,
) -> Option<&'a Node> {
    loop {
        match producer(value)? {
            copy if copy.standard_op() == "Identity" => value = copy.input(0)?,
            node => return Some(node),
        }
    }
}

pub fn is_sequence<'a>(value: ValueId, producer: impl Fn(ValueId) -> Option<&'a Node>) -> bool {
    let op = maker(value, producer).map_or("", Node::standard_op);
    matches!(
        op,
        "SequenceConstruct"
            | "SequenceEmpty"
            | "SequenceErase"
            | "SequenceInsert"
            | "SequenceMap"
            | "SplitToSequence"
    )
}

fn unknown_elements() -> NoPatch {
    declined(
        "which tensors it holds is decided only at run time",
        "Keep them in one tensor, with `torch.stack`, instead of a list.",
    )
}

/// The tensors in a sequence, if their number and order are the same on every run.
pub fn elements<'b>(sequence: Expr<'b>, context: &Context) -> Result<Vec<Expr<'b>>, NoPatch> {
    let b = sequence.builder;
    let made = |value: Option<ValueId>| maker(value?, |it| context.placed.producer(it));
    let (mut node, mut edits) = (made(Some(sequence.id)).ok_or_else(unknown_elements)?, Vec::new());
    while matches!(node.standard_op(), "SequenceErase" | "SequenceInsert") {
        edits.push(node);
        node = made(node.input(0)).ok_or_else(unknown_elements)?;
    }
    let mut list = match node.standard_op() {
        "SequenceEmpty" => Vec::new(),
        "SequenceConstruct" => node.inputs.iter().flatten().map(|&it| b.value(it)).collect(),
        _ => {
            let split = Split::of(sequence, node)?.ok_or_else(unknown_elements)?;
            let count = split
                .count()
                .fact()
                .int()
                .filter(|&it| it <= MOST_ELEMENTS)
                .ok_or_else(unknown_elements)?;
            (0..count).map(|position| split.piece(b.ints(&[position]))).collect()
        }
    };
    for edit in edits.into_iter().rev() {
        let is_insert = edit.op == "SequenceInsert";
        let given = edit
            .input(1 + usize::from(is_insert))
            .map(|it| b.fact(it).int().ok_or_else(unknown_elements))
            .transpose()?;
        let outside = || malformed("a position is outside its sequence");
        if is_insert {
            let position = given
                .filter(|&it| it != list.len() as i64)
                .map_or(Some(list.len()), |it| axis_from_front(it, list.len()));
            list.insert(position.ok_or_else(outside)?, b.value(edit.input(1).ok_or_else(outside)?));
        } else {
            list.remove(axis_from_front(given.unwrap_or(-1), list.len()).ok_or_else(outside)?);
        }
    }
    Ok(list)
}

/// A SplitToSequence.
struct Split<'b> {
    whole: Expr<'b>,
    axis: usize,
    /// A scalar for all pieces, or a vector with each one's length.
    sizes: Expr<'b>,
    drops_axis: bool,
}

impl<'b> Split<'b> {
    fn of(sequence: Expr<'b>, node: &Node) -> Result<Option<Self>, NoPatch> {
        let b = sequence.builder;
        let Some(whole) = node.input(0).filter(|_| node.standard_op() == "SplitToSequence") else {
            return Ok(None);
        };
        let (whole, sizes) = (b.value(whole), node.input(1).map(|it| b.value(it).long()));
        sizes.map(rank_of).transpose()?;
        let axis = axis_of(node.int("axis").unwrap_or(0), rank_of(whole)?)?;
        let drops_axis = sizes.is_none() && node.int("keepdims") == Some(0);
        Ok(Some(Self { whole, axis, sizes: sizes.unwrap_or_else(|| b.scalar(1)), drops_axis }))
    }

    fn read_by(call: &Call<'b>) -> Result<Option<Self>, NoPatch> {
        let sequence = call.required(0)?;
        maker(sequence.id, |it| call.context.placed.producer(it))
            .map_or(Ok(None), |node| Self::of(sequence, node))
    }

    fn is_even(&self) -> bool {
        self.sizes.fact().rank() == Some(0)
    }

    fn count(&self) -> Expr<'b> {
        if self.is_even() {
            (self.whole.length(self.axis) + self.sizes - 1) / self.sizes
        } else {
            self.sizes.length(0)
        }
    }

    fn piece(&self, position: Expr<'b>) -> Expr<'b> {
        let (b, axis) = (position.builder, self.axis as i64);
        if self.drops_axis {
            return self.whole.gather(axis, position.item());
        }
        let start = match self.is_even() {
            true => position * self.sizes,
            false => b.select(self.count().range().less(position), self.sizes, 0).reduce(
                "ReduceSum",
                &[0],
                true,
            ),
        };
        let size = if self.is_even() { self.sizes } else { self.sizes.gather(0, position) };
        self.whole.slice(axis, start, start + size)
    }
}

fn length(call: &Call) -> Outcome {
    call.gives([match Split::read_by(call)? {
        Some(split) => split.count().item(),
        None => call.b.scalar(elements(call.required(0)?, call.context)?.len() as i64),
    }])
}

fn at(call: &Call) -> Outcome {
    let ([sequence, position], b) = (call.leading()?, call.b);
    if let Some(split) = Split::read_by(call)? {
        let position = position.long().ravel();
        return call.gives([split.piece(b.select(
            position.less(0),
            position + split.count(),
            position,
        ))]);
    }
    let list = elements(sequence, call.context)?;
    let shape = |element: &Expr| element.fact().shape;
    call.gives([match position.fact().int() {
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

fn concat(call: &Call) -> Outcome {
    let (axis, is_stack) = (call.int("axis").unwrap_or(0), call.flag("new_axis"));
    if let Some(split) =
        Split::read_by(call)?.filter(|it| it.sizes.fact().int() == Some(1) && it.is_even())
    {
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
        return call.gives([if is_stack { moved } else { moved.shaped(&lengths) }]);
    }
    let list = elements(call.required(0)?, call.context)?;
    if list.is_empty() {
        return Err(malformed("its sequence is empty"));
    }
    call.gives([if is_stack { call.b.stack(axis, &list) } else { call.b.join(axis, &list) }])
}

fn map(call: &Call) -> Outcome {
    let body = call
        .graph("body")
        .filter(|it| it.inputs.len() == call.inputs.len())
        .ok_or_else(|| malformed("its body does not fit it"))?;
    let count = elements(call.required(0)?, call.context)?.len();
    let column = |position| match call.required(position)? {
        tensor if call.element(position).is_some() => Ok(vec![tensor; count]),
        sequence => elements(sequence, call.context),
    };
    let columns = (0..call.inputs.len()).map(column).collect::<Result<Vec<_>, _>>()?;
    if count == 0 || columns.iter().any(|column| column.len() != count) {
        return Err(malformed("its sequences are empty, or differ in length"));
    }
    let row = |position: usize| {
        call.b.inline(body, &columns.iter().map(|it| it[position]).collect::<Vec<_>>())
    };
    let rows: Vec<_> = (0..count).map(row).collect();
    let output = |position: usize| {
        call.b.op("SequenceConstruct", &rows.iter().map(|it| it[position]).collect::<Vec<_>>(), [])
    };
    call.gives((0..body.outputs.len()).map(output))
}

/// What the optional that the node reads holds.
fn content<'b>(call: &Call<'b>) -> Result<Option<Expr<'b>>, NoPatch> {
    let producer = |value| call.context.placed.producer(value);
    let Some(input) = call.b.input(0) else { return Ok(None) };
    match maker(input.id, producer) {
        Some(node) if node.standard_op() == "Optional" => {
            Ok(node.input(0).map(|it| call.b.value(it)))
        }
        _ if call.element(0).is_some() || is_sequence(input.id, producer) => Ok(Some(input)),
        _ => Err(declined(
            "whether it holds anything is decided only at run time",
            "Pass a tensor and a flag instead.",
        )),
    }
}
