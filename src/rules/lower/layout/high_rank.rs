use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Node;
use trtmend_ir::infer::{
    Dim, Fact, InferredNode, REDUCTIONS, RESHAPES, is_elementwise, permutation, reduced_axes,
};
use trtmend_ir::target::MOST_AXES;

use crate::engine::NoPatch::NotMine;
use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, Outcome, Patch, Phase, Releases, Restriction,
    Rule,
};

pub static RULE: Rule = Rule {
    about: About {
        name: "too-many-axes",
        grade: Grade::Exact,
        why: "TensorRT's tensors have at most 8 axes.",
        doc: "\
A Transpose, an Expand, a reduction or an elementwise operator works on fewer axes, with those merged
that it treats alike. A Transpose that still has too many is done in steps. The Reshapes on either
side then meet and become one. Lengths may be dynamic.",
    },
    phase: Phase::Lower,
    repairs: &[NINE_AXES],
    apply,
};

const NINE_AXES: Restriction = Restriction {
    name: "nine-axes",
    ops: &[],
    applies: |cx| cx.operands().chain(cx.results()).any(is_too_high),
    harm: Harm::Rejected {
        cause: "it reads or writes a tensor with more than TensorRT's 8 axes",
        remedy: "Merge axes that move together.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[2] x) => (float[2] y)
<int64[8] axes = {0, 1, 2, 3, 4, 5, 6, 7}> {
    deep = Unsqueeze(x, axes)
    y = Squeeze(deep, axes)
}",
    },
};

fn is_too_high(tensor: &Fact) -> bool {
    tensor.rank() > Some(MOST_AXES)
}

/// A tensor as its elements in order, in any shape that TensorRT has, and its lengths.
struct Flat<'b> {
    elements: Expr<'b>,
    lengths: Vec<Expr<'b>>,
}

impl<'b> Flat<'b> {
    /// `None` if `value` has too many axes, and is not just another tensor reshaped.
    fn of(value: Expr<'b>, cx: &Context) -> Option<Self> {
        let (b, mut source, mut steps) = (value.builder, value, Vec::new());
        while is_too_high(&source.fact()) {
            let node = cx.producer(source.id).filter(|it| RESHAPES.contains(&it.standard_op()))?;
            source = b.value(node.input(0)?);
            steps.push(node);
        }
        let first = Self { elements: source, lengths: source.lengths(source.fact().rank()?) };
        steps.into_iter().rev().try_fold(first, Self::reshaped)
    }

    /// What `node`, one of those that only reshape, makes of it.
    fn reshaped(self, node: &Node) -> Option<Self> {
        let (b, given) = (self.elements.builder, &self.lengths);
        let inferred = b.inferred(node);
        let shape = inferred.result(0)?.shape.clone()?;
        let is_own =
            |dim: &Dim| inferred.shape(0)?.iter().position(|it| it == dim).map(|axis| given[axis]);
        let requested =
            |axis| b.value(node.input(1).filter(|_| node.op == "Reshape")?).element(axis).into();
        let length = |(axis, dim): (usize, &Dim)| {
            dim.known().map(|it| b.ints(&[it])).or_else(|| is_own(dim)).or_else(|| requested(axis))
        };
        let mut lengths: Vec<_> = shape.iter().enumerate().map(length).collect::<Option<_>>()?;
        if let Some(axis) = lengths.iter().position(|length| length.fact().int() == Some(-1)) {
            lengths.remove(axis);
            lengths.insert(axis, b.volume(given) / b.volume(&lengths));
        }
        Some(Self { lengths, ..self })
    }

    /// With each run of axes merged into one.
    fn merged(&self, runs: &[Vec<usize>]) -> Expr<'b> {
        self.elements.shaped(&self.merged_lengths(runs))
    }

    fn merged_lengths(&self, runs: &[Vec<usize>]) -> Vec<Expr<'b>> {
        let lengths =
            |run: &Vec<usize>| run.iter().map(|&axis| self.lengths[axis]).collect::<Vec<_>>();
        runs.iter().map(|run| self.elements.builder.volume(&lengths(run))).collect()
    }
}

fn is_one(length: Expr) -> bool {
    length.fact().int() == Some(1)
}

/// The runs of neighbouring axes with the same `role`; `None` if there are still too many. An axis
/// without a role has length 1, and is left out.
fn runs<T: PartialEq>(rank: usize, role: impl Fn(usize) -> Option<T>) -> Option<Vec<Vec<usize>>> {
    let axes: Vec<_> = (0..rank).filter(|&axis| axis == 0 || role(axis).is_some()).collect();
    let runs: Vec<_> = axes.chunk_by(|&a, &b| role(a) == role(b)).map(<[usize]>::to_vec).collect();
    (runs.len() <= MOST_AXES).then_some(runs)
}

fn apply(cx: &Context) -> Outcome {
    let output = rewritten(cx).ok_or(NotMine)?;
    Ok(Patch::new([output], "now works on fewer axes"))
}

fn rewritten<'b>(cx: &Context<'b>) -> Option<Expr<'b>> {
    let b = cx.b;
    let (op, input) = (cx.standard_op(), Flat::of(b.input(0)?, cx)?);
    let Flat { elements, lengths } = match op {
        "Shape" => {
            return Some(b.concat(&input.lengths).part(
                0,
                cx.int("start").unwrap_or(0),
                cx.int("end").unwrap_or(i32::MAX.into()),
            ));
        }
        "Size" => return Some(b.volume(&input.lengths).item()),
        _ if RESHAPES.contains(&op) && cx.operands().skip(1).any(is_too_high) => return None,
        // Whatever reads the result looks through it.
        _ if RESHAPES.contains(&op) && is_too_high(cx.result(0)?) => return None,
        "Flatten" => {
            let axis = cx.axis(1).unwrap_or(input.lengths.len());
            return Some(
                input.merged(&[(0..axis).collect(), (axis..input.lengths.len()).collect()]),
            );
        }
        _ if RESHAPES.contains(&op) => input.reshaped(cx)?,
        "Transpose" => transposed(input, permutation(cx)?),
        _ if REDUCTIONS.contains(&op) => reduced(cx, input)?,
        _ if op == "Expand" || is_elementwise(op) => broadcast(cx)?,
        _ => return None,
    };
    Some(if lengths.is_empty() { elements.item() } else { elements.shaped(&lengths) })
}

fn transposed(mut tensor: Flat, mut order: Vec<usize>) -> Flat {
    loop {
        // Axes that stay neighbours move as one. Blocks are in their new order, runs in the old.
        let blocks: Vec<_> = order.chunk_by(|a, b| a + 1 == *b).map(<[usize]>::to_vec).collect();
        let is_last = blocks.len() <= MOST_AXES;
        let blocks = if is_last { blocks } else { first_blocks_forward(&blocks, order.len()) };
        let mut runs = blocks.clone();
        runs.sort();
        let moves: Vec<_> = blocks
            .iter()
            .filter_map(|block| runs.iter().position(|run| run == block))
            .map(|it| it as i64)
            .collect();
        let done = blocks.concat();
        tensor = Flat {
            elements: tensor.merged(&runs).transpose(&moves),
            lengths: done.iter().map(|&axis| tensor.lengths[axis]).collect(),
        };
        if is_last {
            return tensor;
        }
        order = order.iter().filter_map(|axis| done.iter().position(|it| it == axis)).collect();
    }
}

/// A step towards the order of `blocks`: the first three, and then the other axes as they are.
fn first_blocks_forward(blocks: &[Vec<usize>], rank: usize) -> Vec<Vec<usize>> {
    let first = &blocks[..3];
    let others: Vec<_> =
        (0..rank).filter(|axis| !first.iter().any(|block| block.contains(axis))).collect();
    first
        .iter()
        .cloned()
        .chain(others.chunk_by(|a, b| a + 1 == *b).map(<[usize]>::to_vec))
        .collect()
}

fn reduced<'b>(node: &InferredNode, input: Flat<'b>) -> Option<Flat<'b>> {
    let (b, axes) = (input.elements.builder, reduced_axes(node).filter(|axes| !axes.is_empty())?);
    let role = |axis| Some(axes.contains(&axis)).filter(|&it| it || !is_one(input.lengths[axis]));
    let runs = runs(input.lengths.len(), role)?;
    let merged_axes: Vec<_> =
        (0..).zip(&runs).filter(|(_, run)| axes.contains(&run[0])).map(|it| it.0).collect();
    let collapsed = (node.int("keepdims") != Some(0)).then(|| b.ints(&[1]));
    let length = |(axis, &length): (usize, &Expr<'b>)| {
        if axes.contains(&axis) { collapsed } else { Some(length) }
    };
    Some(Flat {
        elements: input.merged(&runs).reduce(&node.op, &merged_axes, true),
        lengths: input.lengths.iter().enumerate().filter_map(length).collect(),
    })
}

fn broadcast<'b>(cx: &Context<'b>) -> Option<Flat<'b>> {
    let b = cx.b;
    let (rank, is_expand) = (cx.result(0)?.rank()?, cx.op == "Expand");
    let operand = |position| {
        let input = b.input(position)?;
        let count = || input.length(0).fact().int().map(|it| it as usize);
        let Flat { elements, lengths } = match is_expand && position == 1 {
            true => Flat {
                elements: input,
                lengths: (0..count()?).map(|axis| input.element(axis)).collect(),
            },
            false => Flat::of(input, cx)?,
        };
        Some(Flat {
            elements,
            lengths: [vec![b.ints(&[1]); rank.checked_sub(lengths.len())?], lengths].concat(),
        })
    };
    let operands: Vec<_> = (0..cx.inputs.len()).map(operand).collect::<Option<_>>()?;

    let spans = |axis: usize| {
        operands.iter().map(move |it| it.lengths[axis]).filter(move |&it| !is_one(it))
    };
    // A dynamic length that meets another may be 1 at run time, so its axis merges with none.
    let is_doubtful =
        |axis| spans(axis).any(|a| spans(axis).any(|b| (a - b).fact().int() != Some(0)));
    let role = |axis: usize| {
        (
            operands.iter().map(|it| is_one(it.lengths[axis])).collect::<Vec<_>>(),
            is_doubtful(axis).then_some(axis),
        )
    };
    let runs = runs(rank, |axis| spans(axis).next().map(|_| role(axis)))?;
    let length = |axis| {
        spans(axis).reduce(|a, c| b.select(a.equal(1), c, a)).unwrap_or_else(|| b.ints(&[1]))
    };
    let lengths: Vec<_> = (0..rank).map(length).collect();
    let elements = if is_expand {
        let whole = Flat { elements: operands[1].elements, lengths: lengths.clone() };
        operands[0].merged(&runs).expand(b.concat(&whole.merged_lengths(&runs)))
    } else {
        let inputs: Vec<_> = operands.iter().map(|it| it.merged(&runs)).collect();
        b.redone(inputs[0], |node| node.inputs = inputs.iter().map(|it| Some(it.id)).collect())
    };
    Some(Flat { elements, lengths })
}
