//! Ifs whose branches give results of one rank, but of different lengths.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::{Node, ValueId};
use trtmend_ir::infer::Fact;
use trtmend_ir::target::Feature;

use super::Branches;
use super::branch_ranks::move_into_branches;
use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, Origin, Outcome, Patch, Phase, Releases,
    Restriction, Rule, mine_if,
};
use crate::rules::lower::layout::first_of;

pub static MOVING: Rule = Rule {
    about: About {
        name: "branch-lengths",
        grade: Grade::Exact,
        why: "The target needs both branches of an If to give one shape.",
        doc: "\
If a later node, such as a sum, has one shape whichever branch ran, then it and the nodes on the way
to it move into both branches. At most 64 nodes move.",
    },
    // Before `padded-branches`, which would make a static length dynamic.
    phase: Phase::Recognize,
    repairs: &[],
    apply: move_reader,
};

pub static PADDING: Rule = Rule {
    about: About {
        name: "padded-branches",
        grade: Grade::Exact,
        why: "The target needs both branches of an If to give one shape.",
        doc: "\
The shorter result is padded inside its branch, and cut again after the If. If the condition follows
from a tensor's values, so does that length, which needs trt8.5 or later.",
    },
    phase: Phase::Lower,
    repairs: &[IF_LENGTHS],
    apply: pad,
};

pub const IF_LENGTHS: Restriction = Restriction {
    name: "if-lengths",
    ops: &["If"],
    applies: |cx| is_uneven(cx, cx),
    harm: Harm::Rejected {
        cause: "its branches give results of different lengths",
        remedy: "Pad them to one length, or build with trt10.11 or later.",
    },
    releases: Releases::Without(Feature::BranchLengths),
    evidence: Evidence::Read("`IIfConditional` in NvInfer.h of TensorRT 8.6 to 10.11"),
    example: Example {
        opset: 13,
        graph: r"
g (float[N] x, float[3] z) => (float[?] y)
<int64 one = {1}, float[2] pair = {1, 2}> {
    length = Size(x)
    is_one = Equal(length, one)
    y = If(is_one) <then_branch = t () => (a) { a = Relu(pair) },
                    else_branch = e () => (b) { b = Relu(z) }>
}",
    },
};

/// The results of such an If, for as long as their shapes stay open.
static UNEVEN: Origin = Origin {
    is: |value, node, cx| is_open(value, cx) && node.is_some_and(|node| is_uneven(node, cx)),
    carries: |value, node, cx| is_open(value, cx) && !node.has_subgraphs(),
};

/// Values that the host cannot tell from the inputs' shapes.
static DATA: Origin = Origin {
    is: |value, node, cx| node.is_none_or(Node::has_subgraphs) && cx.fact(value).content.is_none(),
    carries: |_, node, _| !reads_shape(node),
};

fn is_open(value: ValueId, cx: &Context) -> bool {
    cx.fact(value).dims().is_none()
}

fn reads_shape(node: &Node) -> bool {
    matches!(node.standard_op(), "Shape" | "Size")
}

/// For each output and axis, how much longer the then branch is seen to make it.
fn surpluses(node: &Node, cx: &Context) -> Vec<Vec<i64>> {
    let Some((then, otherwise)) = node.graph("then_branch").zip(node.graph("else_branch")) else {
        return Vec::new();
    };
    let of_output = |(&one, &other): (&ValueId, &ValueId)| {
        let shapes = cx.fact(one).shape.zip(cx.fact(other).shape);
        let (one, other) = shapes.filter(|(one, other)| one.len() == other.len())?;
        Some(one.iter().zip(other.iter()).map(|(a, b)| (a - b).known().unwrap_or(0)).collect())
    };
    then.outputs
        .iter()
        .zip(&otherwise.outputs)
        .map(|it| of_output(it).unwrap_or_default())
        .collect()
}

fn is_uneven(node: &Node, cx: &Context) -> bool {
    node.standard_op() == "If"
        && node.input(0).is_some_and(|condition| !cx.fact(condition).is_stored())
        && surpluses(node, cx).iter().flatten().any(|&surplus| surplus != 0)
}

fn move_reader(cx: &Context) -> Outcome {
    mine_if(!cx.options.target.has(Feature::BranchLengths) && !reads_shape(cx))?;
    let is_uneven = |value| UNEVEN.reaches(value, cx);
    mine_if(cx.inputs.iter().flatten().copied().any(is_uneven))?;
    move_into_branches(cx, &is_uneven, |a: &Fact, b| a.shape.is_some() && a.shape == b.shape)
}

fn pad<'b>(cx: &Context<'b>) -> Outcome {
    let (b, branches, surpluses) = (cx.b, Branches::of(cx.node, cx.b)?, surpluses(cx, cx));
    let is_on_device = DATA.reaches(branches.condition.id, cx);
    if is_on_device {
        cx.need_data_dependent_shapes()?;
    }
    let lacking = |surplus: i64, holds| b.ints(&[if holds { -surplus } else { surplus }.max(0)]);
    let each_axis = |outputs: Vec<Expr<'b>>,
                     step: &dyn Fn(Expr<'b>, (usize, usize), i64) -> Expr<'b>| {
        let of_output = |(output, surpluses): (Expr<'b>, &Vec<i64>)| {
            let uneven = surpluses.iter().enumerate().filter(|(_, surplus)| **surplus != 0);
            uneven.fold(output, |it, (axis, &surplus)| step(it, (axis, surpluses.len()), surplus))
        };
        outputs.into_iter().zip(&surpluses).map(of_output).collect::<Vec<_>>()
    };
    let padded = b.branch(branches.condition, |holds| {
        each_axis(branches.taken(holds), &|it, axis, surplus| {
            it.widened().padded(axis, [b.ints(&[0]), lacking(surplus, holds)], 0.0).cast_like(it)
        })
    });
    let holds = branches.condition.item();
    let cut = each_axis(padded, &|it, (axis, _), surplus| {
        let length =
            it.length(axis) - b.select(holds, lacking(surplus, true), lacking(surplus, false));
        if is_on_device { first_of(it, axis, length) } else { it.before(axis as i64, length) }
    });
    Ok(Patch::new(cut, "now pads its shorter results, which are cut again after it"))
}
