use super::{Graph, Model, Node, ValueId, Values};

impl Model {
    /// [`Graph::remove_dead_code`] for each function, and then for the main graph.
    pub fn remove_dead_code(&mut self, removed: &mut impl FnMut(&Node, &Values)) {
        let Self { graph, functions, values, .. } = self;
        let mut needed = vec![false; values.count()];
        for graph in functions.iter_mut().map(|it| &mut it.body).chain([graph]) {
            graph.keep_needed(&mut needed, &mut |node| removed(node, values));
        }
    }
}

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
