use rustc_hash::FxHashMap;
use trtmend_ir::graph::{Node, ValueId};
use trtmend_ir::matching::Producers;

/// The nodes that a sweep has passed, in the current graph and in those that enclose it.
#[derive(Default)]
pub struct PassedNodes {
    nodes: Vec<Node>,
    positions: FxHashMap<ValueId, usize>,
}

impl Producers for PassedNodes {
    fn producer(&self, value: ValueId) -> Option<&Node> {
        self.nodes.get(*self.positions.get(&value)?)
    }
}

impl PassedNodes {
    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    pub fn push(&mut self, node: Node) {
        self.positions.extend(node.defined().map(|value| (value, self.nodes.len())));
        self.nodes.push(node);
    }

    /// Takes back the nodes after the first `count`.
    pub fn take_after(&mut self, count: usize) -> Vec<Node> {
        let nodes = self.nodes.split_off(count);
        nodes.iter().flat_map(Node::defined).for_each(|value| _ = self.positions.remove(&value));
        nodes
    }
}
