//! An axis that a node names must be one that its input has.

use super::Demands;
use crate::infer::{REDUCTIONS, permutation};

impl Demands<'_> {
    pub(super) fn axes(&mut self) {
        let node = self.node;
        let Some(rank) = node.rank(0).map(|rank| rank as i64) else { return };
        let listed = |position| node.list("axes", position).known().unwrap_or_default();
        let named = || node.int("axis").into_iter().collect();
        // The axes, and how many there are to choose from.
        let (axes, count): (Vec<i64>, _) = match node.standard_op() {
            "Gather" | "GatherElements" | "ScatterElements" | "Split" => {
                (vec![node.int("axis").unwrap_or(0)], rank)
            }
            "Unsqueeze" => (listed(1), rank + listed(1).len() as i64),
            "Flatten" | "OneHot" => (named(), rank + 1),
            "Hardmax" | "LogSoftmax" | "Softmax" if node.opset < 11 => (named(), rank + 1),
            // Runtimes differ in whether a scalar counts as a vector.
            _ if rank == 0 => return,
            "ArgMax" | "ArgMin" | "Compress" | "Concat" | "Hardmax" | "LayerNormalization"
            | "LogSoftmax" | "LpNormalization" | "RMSNormalization" | "Softmax" | "TopK"
            | "Unique" => (named(), rank),
            "CumSum" | "Squeeze" => (listed(1), rank),
            "Pad" | "Slice" => (listed(3), rank),
            "Transpose" => {
                let fault = || "its `perm` is no order of its input's axes".to_owned();
                return self.require(permutation(node).is_some(), fault);
            }
            op if REDUCTIONS.contains(&op) => (listed(1), rank),
            _ => return,
        };
        for axis in axes {
            self.require((-count..count).contains(&axis), || format!("there is no axis {axis}"));
        }
    }
}
