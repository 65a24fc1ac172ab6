use trtmend_ir::graph::{Graph, Node, ValueId};

/// How often each value is read. Being part of a graph's interface counts.
#[derive(Default)]
pub struct Uses(Vec<usize>);

impl Uses {
    pub fn of<'a>(graphs: impl IntoIterator<Item = &'a Graph>) -> Self {
        let mut uses = Self::default();
        graphs.into_iter().for_each(|graph| uses.add_graph(graph));
        uses
    }

    pub fn count(&self, value: ValueId) -> usize {
        self.0.get(value.index()).copied().unwrap_or(0)
    }

    pub(super) fn add_graph(&mut self, graph: &Graph) {
        self.add_interface(graph);
        graph.nodes.iter().for_each(|node| self.add(node));
    }

    pub(super) fn add(&mut self, node: &Node) {
        node.for_each_read(|value| *self.entry(value) += 1);
        node.walk(&mut |inner| inner.subgraphs().for_each(|graph| self.add_interface(graph)));
    }

    pub(super) fn remove(&mut self, node: &Node) {
        node.for_each_read(|value| {
            *self.entry(value) = self.count(value).saturating_sub(1);
        });
    }

    pub(super) fn transfer(&mut self, from: ValueId, to: ValueId) {
        let count = std::mem::take(self.entry(from));
        *self.entry(to) += count;
    }

    fn entry(&mut self, value: ValueId) -> &mut usize {
        if self.0.len() <= value.index() {
            self.0.resize(value.index() + 1, 0);
        }
        &mut self.0[value.index()]
    }

    fn add_interface(&mut self, graph: &Graph) {
        for &value in graph.inputs.iter().chain(&graph.outputs).chain(&graph.pinned) {
            *self.entry(value) += 1;
        }
    }
}
