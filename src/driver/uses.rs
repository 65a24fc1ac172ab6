use rustc_hash::FxHashMap;
use trtmend_ir::graph::{Graph, Node, ValueId};

/// How often each value is read. Being part of a graph's interface counts.
#[derive(Default)]
pub struct Uses(FxHashMap<ValueId, usize>);

impl Uses {
    pub fn of(graph: &Graph) -> Self {
        let mut uses = Self::default();
        uses.add_interface(graph);
        graph.nodes.iter().for_each(|node| uses.add(node));
        uses
    }

    pub fn count(&self, value: ValueId) -> usize {
        self.0.get(&value).copied().unwrap_or(0)
    }

    pub(super) fn add(&mut self, node: &Node) {
        node.for_each_read(|value| *self.0.entry(value).or_default() += 1);
        node.walk(&mut |inner| inner.subgraphs().for_each(|graph| self.add_interface(graph)));
    }

    pub(super) fn remove(&mut self, node: &Node) {
        node.for_each_read(|value| {
            self.0.entry(value).and_modify(|count| *count = count.saturating_sub(1));
        });
    }

    pub(super) fn transfer(&mut self, from: ValueId, to: ValueId) {
        let count = self.0.remove(&from).unwrap_or(0);
        *self.0.entry(to).or_default() += count;
    }

    fn add_interface(&mut self, graph: &Graph) {
        for &value in graph.inputs.iter().chain(&graph.outputs).chain(&graph.pinned) {
            *self.0.entry(value).or_default() += 1;
        }
    }
}
