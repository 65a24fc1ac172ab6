use super::{Graph, Node, ValueId, Values};

impl Graph {
    /// Removes the nodes and initializers that no output needs, showing each node to `removed`.
    ///
    /// The interface stays whole: an unused input keeps its place and its default.
    pub fn remove_dead_code(&mut self, values: &Values, removed: &mut impl FnMut(&Node)) {
        self.keep_needed(&mut vec![false; values.count()], removed);
    }

    fn keep_needed(&mut self, needed: &mut [bool], removed: &mut impl FnMut(&Node)) {
        let roots = self.inputs.iter().chain(&self.outputs).chain(&self.pinned);
        roots.for_each(|value| needed[value.index()] = true);
        self.nodes.reverse();
        self.nodes.retain_mut(|node| {
            if !node.defined().any(|value| needed[value.index()]) {
                removed(node);
                return false;
            }
            node.subgraphs_mut().for_each(|subgraph| subgraph.keep_needed(needed, removed));
            node.inputs.iter().flatten().for_each(|value: &ValueId| needed[value.index()] = true);
            true
        });
        self.nodes.reverse();
        self.initializers.retain(|(value, _)| needed[value.index()]);
    }
}
