use rustc_hash::FxHashMap;
use trtmend_ir::graph::{Node, ValueId};

/// The nodes that a sweep has passed, in the current graph and in those that enclose it.
#[derive(Default)]
pub struct Placed {
    nodes: Vec<Node>,
    positions: FxHashMap<ValueId, usize>,
}

impl Placed {
    /// The node that computes `value`; `None` for an input or an initializer.
    pub fn producer(&self, value: ValueId) -> Option<&Node> {
        self.nodes.get(*self.positions.get(&value)?)
    }

    /// The node that computes `value`, if it is the standard operator `op`.
    pub fn made_by(&self, value: ValueId, op: &str) -> Option<&Node> {
        self.producer(value).filter(|node| node.standard_op() == op)
    }

    pub(super) fn count(&self) -> usize {
        self.nodes.len()
    }

    pub(super) fn push(&mut self, node: Node) {
        self.positions.extend(node.defined().map(|value| (value, self.nodes.len())));
        self.nodes.push(node);
    }

    /// Takes back the nodes after the first `count`.
    pub(super) fn take_after(&mut self, count: usize) -> Vec<Node> {
        let nodes = self.nodes.split_off(count);
        nodes.iter().flat_map(Node::defined).for_each(|value| _ = self.positions.remove(&value));
        nodes
    }
}
