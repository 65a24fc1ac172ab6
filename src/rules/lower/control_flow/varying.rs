//! What changes from one iteration of a Loop to the next.

use rustc_hash::FxHashSet;
use trtmend_ir::graph::{Graph, Node, ValueId};
use trtmend_ir::infer::Dim;

use crate::engine::Context;
use crate::rules::lower::layout::sizes;

/// Operators whose lengths follow from their inputs' values.
pub const SELECTIONS: &[&str] = &["Compress", "NonMaxSuppression", "NonZero", "Unique"];

/// Those that follow from the values of the body's inputs, and not just from their shapes.
pub fn varying_values(body: &Graph) -> FxHashSet<ValueId> {
    let mut varying: FxHashSet<_> = body.inputs.iter().copied().collect();
    body.walk(&mut |node| {
        if reads_any(node, &varying) && !is_measure(node) {
            varying.extend(node.defined());
        }
    });
    varying
}

pub fn has_varying_size(body: &Graph) -> bool {
    let (varying, mut found) = (varying_values(body), false);
    body.walk(&mut |node| {
        // A nested Loop may run a different number of times.
        found |= node.op != "Loop" && sizes(node).any(|size| varying.contains(&size));
    });
    found
}

/// The values in the Loop's `body` whose shapes are not seen to be the same on every iteration.
pub fn varying_shapes(body: &Graph, cx: &Context) -> FxHashSet<ValueId> {
    let outside = cx.inputs.iter().flatten().copied().chain(cx.captures());
    let steady: Vec<Dim> =
        outside.filter_map(|it| cx.fact(it).shape).flat_map(|it| it.to_vec()).collect();
    let is_unsteady = |value: &ValueId| {
        let is_steady = |length: &Dim| length.known().is_some() || steady.contains(length);
        !cx.fact(*value).shape.is_some_and(|shape| shape.iter().all(is_steady))
    };
    let mut values: FxHashSet<_> = body.inputs.iter().copied().collect();
    let mut shapes: FxHashSet<_> = body.inputs.iter().copied().filter(is_unsteady).collect();
    for node in &body.nodes {
        let sizes_by_value = node.has_subgraphs()
            || !node.domain.is_empty()
            || SELECTIONS.contains(&&*node.op)
            || matches!(&*node.op, "OneHot" | "Resize" | "SequenceAt" | "Upsample");
        let (reads_values, reads_shapes) = (reads_any(node, &values), reads_any(node, &shapes));
        if reads_shapes
            || sizes_by_value && reads_values
            || sizes(node).any(|it| values.contains(&it))
        {
            shapes.extend(node.defined().filter(is_unsteady));
        }
        let is_constant = |value: &ValueId| cx.fact(*value).constant().is_some();
        if reads_shapes || reads_values && !is_measure(node) {
            values.extend(node.defined().filter(|value| !is_constant(value)));
        }
    }
    shapes
}

fn is_measure(node: &Node) -> bool {
    matches!(node.standard_op(), "Shape" | "Size")
}

pub fn reads_any(node: &Node, values: &FxHashSet<ValueId>) -> bool {
    let mut found = false;
    node.for_each_read(|value| found |= values.contains(&value));
    found
}
