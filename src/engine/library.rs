//! Finds a model's functions without going through all of them.

use std::ops::Index;

use rustc_hash::FxHashMap;
use trtmend_ir::graph::{Function, Graph, Node};

/// The functions that a model came with.
pub struct Library<'a> {
    functions: &'a [Function],
    /// By domain, name and overload. A function that is defined twice has its first position.
    positions: FxHashMap<[&'a str; 3], usize>,
    /// How many different functions have each name.
    names: FxHashMap<&'a str, usize>,
}

impl<'a> Library<'a> {
    pub fn new(functions: &'a [Function]) -> Self {
        let (mut positions, mut names) = (FxHashMap::default(), FxHashMap::default());
        for (position, function) in functions.iter().enumerate() {
            positions.entry(function.key()).or_insert_with(|| {
                *names.entry(function.name.as_str()).or_default() += 1;
                position
            });
        }
        Self { functions, positions, names }
    }

    pub fn called_by(&self, node: &Node) -> Option<&'a Function> {
        Some(&self.functions[self.position_called_by(node)?])
    }

    /// Whether several functions have this name, in different domains or as overloads.
    pub fn is_shared(&self, name: &str) -> bool {
        self.names.get(name).is_some_and(|&count| count > 1)
    }

    pub(super) fn position_of(&self, function: &Function) -> Option<usize> {
        self.positions.get(&function.key()).copied()
    }

    /// The position of the function behind each call in `graph`.
    pub(super) fn calls_in(&self, graph: &Graph) -> Vec<usize> {
        let mut positions = Vec::new();
        if !self.functions.is_empty() {
            graph.walk(&mut |node| positions.extend(self.position_called_by(node)));
        }
        positions
    }

    fn position_called_by(&self, node: &Node) -> Option<usize> {
        self.positions.get(&[&*node.domain, &*node.op, &*node.overload]).copied()
    }
}

impl Index<usize> for Library<'_> {
    type Output = Function;

    fn index(&self, position: usize) -> &Function {
        &self.functions[position]
    }
}
