//! Keeps a node from failing when it runs although its branch was not taken.

use trtmend_ir::builder::Expr;
use trtmend_ir::infer::{Dim, Fact, InferredNode, is_elementwise};

/// Whether the node can fail on an empty or otherwise unexpected input.
pub fn may_fail(node: &InferredNode) -> bool {
    let length = |default| Some(&node.shape(0)?[node.axis(default)?]);
    let is_safe = || match node.standard_op() {
        "Gather" => {
            let is_inside = |index: i64| {
                length(0).is_some_and(|it| it.is_at_least(index.max(!index).saturating_add(1)))
            };
            Some(node.operand(1)?.ints()?.into_iter().all(is_inside))
        }
        "ArgMax" | "ArgMin" => Some(length(0)?.is_at_least(1)),
        "TopK" => Some(length(-1)?.is_at_least(node.operand(1)?.int()?)),
        "Div" | "Mod" => {
            Some(node.element(0)?.is_float() || !node.operand(1)?.ints()?.contains(&0))
        }
        "Reshape" | "Squeeze" => {
            let (input, output) = (node.shape(0)?, node.result(0)?.shape.as_deref()?);
            let dynamic = output.iter().filter(|length| length.known().is_none()).count();
            Some(
                Dim::product(input) == Dim::product(output)
                    && (node.op == "Squeeze" || dynamic <= 1),
            )
        }
        "Split" => Some(node.operand(0)?.dims().is_some()),
        op => {
            Some(!node.has_subgraphs() && !op.starts_with("Gather") && !op.starts_with("Scatter"))
        }
    };
    is_safe() != Some(true)
}

/// Whether the node needs lengths of its inputs to agree that are not seen to.
pub fn may_disagree(node: &InferredNode) -> bool {
    let op = node.standard_op();
    let is_static = || node.operands().all(|it| it.dims().is_some());
    let Some(result) = node.result(0).and_then(|it| it.shape.as_deref()) else { return true };
    let fits = |operand: &Fact| {
        let Some(shape) = &operand.shape else { return false };
        let agrees = |(axis, length): (usize, &Dim)| {
            result.get(axis + result.len().saturating_sub(shape.len())) == Some(length)
                || if op == "Concat" { node.axis(0) == Some(axis) } else { length.is(1) }
        };
        shape.iter().enumerate().all(agrees)
    };
    match op {
        "Expand" => !node.operand(0).is_some_and(fits),
        "Einsum" | "Gemm" | "MatMul" => !is_static(),
        _ => (op == "Concat" || is_elementwise(op)) && !node.operands().all(fits),
    }
}

/// The node's results if `runs`, and otherwise zeros. `None` if their types or ranks are not known.
pub fn guarded<'b>(node: &InferredNode, runs: Expr<'b>) -> Option<Vec<Expr<'b>>> {
    let b = runs.builder;
    let inputs = || node.inputs.iter().flatten().map(|&input| b.value(input));
    let length = |dim: &Dim| {
        let same = |input: Expr<'b>| {
            Some(input.length(input.fact().shape?.iter().position(|it| it == dim)?))
        };
        let known = dim.known().map(|length| b.ints(&[length]));
        known.or_else(|| inputs().find_map(same)).unwrap_or_else(|| b.ints(&[1]))
    };
    let results = (0..node.outputs.len()).map(|position| {
        let result = node.result(position)?;
        result.element.zip(result.shape.clone())
    });
    let results = results.collect::<Option<Vec<_>>>()?;
    Some(b.branch(runs, |holds| {
        if holds {
            return b.node(node.node.clone(), results.len());
        }
        let zeros = results.iter().map(|(element, shape)| {
            let zero = b.scalar(0.0).cast(*element);
            let lengths: Vec<_> = shape.iter().map(length).collect();
            if lengths.is_empty() { zero } else { zero.expand(b.concat(&lengths)) }
        });
        zeros.collect()
    }))
}
