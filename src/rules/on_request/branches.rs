//! Ifs that need not be Ifs.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::{Graph, Node};
use trtmend_ir::infer::{Dim, Fact, InferredNode, is_elementwise};
use trtmend_ir::target::MOST_AXES;

use super::spelling;
use crate::engine::NoPatch::NotMine;
use crate::engine::{
    Context, Evidence, Example, Harm, Outcome, Patch, Releases, Restriction, mine_if,
};
use crate::rules::lower::RECURRENT;
use crate::rules::lower::control_flow::Branches;

spelling! {
    IMPOSSIBLE, "impossible-branch", Exact, the_possible_one,
    "TensorRT must build both branches of an If, even one that would fail whenever it ran.",
    "If a branch gives a recurrent layer, a Gemm or a Transpose a tensor of the wrong rank, the If becomes
the other branch. PyTorch exports such an If for `squeeze`.",
    repairs: [BRANCH_OF_WRONG_RANK]
}

spelling! {
    BOTH, "harmless-branches", Exact, |cx| both(cx),
    "The builder fails on this If, or on what it holds.",
    "Both branches run, and a Where picks the results. Their results must have one shape, and no node in
them may be able to fail: none may take indices from the data, divide integers, or need more of a
dynamic length than the model shows it to have.",
    repairs: [SIZES_FROM_BRANCHES]
}

const BRANCH_OF_WRONG_RANK: Restriction = Restriction {
    name: "branch-of-wrong-rank",
    ops: &["If"],
    applies: |cx| cx.subgraphs().any(|branch| any_node(cx, branch, must_fail)),
    harm: Harm::Rejected {
        cause: "one of its branches gives a layer a tensor of the wrong rank",
        remedy: "If it comes from `squeeze` on a dynamic axis, index or reshape instead.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[2, 2] x, float[2] z, bool flag) => (float[2, 2] y) {
    y = If(flag) <then_branch = t () => (a) { a = Gemm(x, x) },
                  else_branch = e () => (b) { b = Gemm(z, x) }>
}",
    },
};

/// Whether the integers become sizes is not known yet, and a Where costs less than an If anyway.
const SIZES_FROM_BRANCHES: Restriction = Restriction {
    name: "sizes-from-branches",
    ops: &["If"],
    applies: |cx| {
        let is_sizes = |it: &Fact| {
            it.element.is_some_and(|it| it.is_index())
                && it.dims().is_some_and(|dims| {
                    dims.len() <= 1 && dims.iter().sum::<i64>() <= 2 * MOST_AXES as i64
                })
        };
        cx.results().all(is_sizes)
    },
    harm: Harm::Doubtful,
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r#"
g (float[1, 2] x, int64 level) => (float[?, ?] y)
<int64 zero = {0}, int64[2] small = {1, 3}, int64[2] large = {1, 4}> {
    is_large = Greater(level, zero)
    sizes = If(is_large) <then_branch = t () => (a) { a = Identity(large) },
                          else_branch = e () => (b) { b = Identity(small) }>
    y = Resize(x, "", "", sizes)
}"#,
    },
};

fn any_node(cx: &Context, graph: &Graph, holds: fn(&InferredNode) -> bool) -> bool {
    graph.nodes.iter().any(|node: &Node| holds(&cx.b.inferred(node)))
}

fn the_possible_one(cx: &Context) -> Outcome {
    mine_if(cx.standard_op() == "If")?;
    let fails = |name| cx.graph(name).is_some_and(|branch| any_node(cx, branch, must_fail));
    let holds = fails("else_branch");
    mine_if(holds != fails("then_branch"))?;
    let what = format!("became its {}_branch", if holds { "then" } else { "else" });
    Ok(Patch::new(Branches::of(cx, cx.b)?.taken(holds), what))
}

fn must_fail(node: &InferredNode) -> bool {
    let needed = match node.standard_op() {
        op if RECURRENT.contains(&op) => Some(3),
        "Gemm" if node.opset < 29 => Some(2),
        "Transpose" => node.ints("perm").map(<[_]>::len),
        _ => None,
    };
    let rank = node.operand(0).filter(|it| !it.is_declared).and_then(|it| it.rank());
    needed.zip(rank).is_some_and(|(needed, rank)| needed != rank)
}

fn both<'b>(cx: &'b Context<'b>) -> Outcome {
    mine_if(cx.standard_op() == "If" && !cx.subgraphs().any(|it| any_node(cx, it, may_fail)))?;
    let branches = Branches::of(cx, cx.b)?;
    let holds = branches.condition.item();
    let pick = |(then, otherwise): (Expr<'b>, Expr<'b>)| {
        let [one, other] = [then, otherwise].map(Expr::fact);
        let is_alike = one.element.is_some() && one.shape.is_some() && one.shape == other.shape;
        is_alike.then(|| cx.b.select(holds, then.widened(), otherwise.widened()).cast_like(then))
    };
    let pairs = branches.taken(true).into_iter().zip(branches.taken(false));
    let outputs: Vec<_> = pairs.map(pick).collect::<Option<_>>().ok_or(NotMine)?;
    Ok(Patch::new(outputs, "now runs both branches, and picks one's results"))
}

fn may_fail(node: &InferredNode) -> bool {
    if node.results().all(|it| it.constant().is_some()) {
        return false;
    }
    let is_static = || node.operands().chain(node.results()).all(|it| it.dims().is_some());
    let is_constant = |position| node.operand(position).is_none_or(|it| it.constant().is_some());
    let is_harmless = match node.standard_op() {
        "Div" | "Mod" if !node.element(0).is_some_and(|it| it.is_float()) => {
            node.operand(1).and_then(|it| it.ints()).is_some_and(|it| it.iter().all(|&it| it > 0))
                && broadcasts(node)
        }
        op if is_elementwise(op) => broadcasts(node),
        "LogSoftmax" | "Shape" | "Size" | "Softmax" | "Transpose" => true,
        "Unsqueeze" => is_constant(1),
        "MatMul" => {
            node.rank(1) == Some(2)
                && node.shape(0).and_then(<[_]>::last) == node.shape(1).and_then(<[_]>::first)
        }
        // Inputs from the fifth on must suit the lengths of the first.
        op if RECURRENT.contains(&op) => {
            let width = |position| node.shape(position)?.last()?.known();
            let is_sized = width(0).is_some() && node.inputs.iter().skip(4).all(Option::is_none);
            is_sized || node.input(4).is_none() && is_static()
        }
        "AveragePool" | "BatchNormalization" | "Concat" | "Conv" | "ConvTranspose" | "Flatten"
        | "Gemm" | "GlobalAveragePool" | "LayerNormalization" | "MaxPool" => is_static(),
        "Expand" | "Gather" | "Pad" | "ReduceMax" | "ReduceMean" | "ReduceMin" | "ReduceSum"
        | "Reshape" | "Resize" | "Slice" | "Split" | "Squeeze" | "Tile" => {
            is_static() && (1..node.inputs.len()).all(is_constant)
        }
        _ => false,
    };
    !is_harmless || node.results().any(|it| it.is_declared)
}

/// Whether the inputs are seen to broadcast, whatever their dynamic lengths.
fn broadcasts(node: &InferredNode) -> bool {
    let Some(result) = node.result(0).and_then(|it| it.shape.as_deref()) else { return false };
    let fits = |shape: &[Dim]| {
        shape.iter().rev().zip(result.iter().rev()).all(|(own, all)| own == all || own.is(1))
    };
    node.operands().all(|it| it.shape.as_deref().is_some_and(fits))
}
