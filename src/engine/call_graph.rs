//! Which functions call which.

use trtmend_ir::error::{Error, Result, invalid_model};
use trtmend_ir::graph::{Function, Graph, Model};

const DEEPEST_CALL: usize = 64;
const MOST_INLINED_NODES: usize = trtmend_ir::limit::MOST_NEW_VALUES;

/// The functions that `graph` calls directly.
pub fn called<'a>(graph: &Graph, functions: &'a [Function]) -> Vec<&'a Function> {
    positions_called(graph, functions).into_iter().map(|position| &functions[position]).collect()
}

/// The position of the function behind each call in `graph`.
fn positions_called(graph: &Graph, functions: &[Function]) -> Vec<usize> {
    let mut positions = Vec::new();
    if !functions.is_empty() {
        graph.walk(&mut |node| {
            positions.extend(functions.iter().position(|it| it.is_called_by(node)))
        });
    }
    positions
}

/// Refuses a model whose inlining would not end, or not fit.
pub fn check(model: &Model) -> Result<()> {
    let mut sizer = Sizer {
        functions: &model.functions,
        sizes: vec![None; model.functions.len()],
        callers: Vec::new(),
    };
    if sizer.nodes_called_by(&model.graph)? > MOST_INLINED_NODES {
        return Err(Error::Limit(format!(
            "its functions expand to more than {MOST_INLINED_NODES} nodes"
        )));
    }
    Ok(())
}

struct Sizer<'a> {
    functions: &'a [Function],
    /// The nodes that each function expands to.
    sizes: Vec<Option<usize>>,
    callers: Vec<usize>,
}

impl Sizer<'_> {
    fn nodes_called_by(&mut self, graph: &Graph) -> Result<usize> {
        let mut calls = positions_called(graph, self.functions).into_iter();
        calls.try_fold(0usize, |total, position| Ok(total.saturating_add(self.size(position)?)))
    }

    fn size(&mut self, position: usize) -> Result<usize> {
        let Function { name, body, .. } = &self.functions[position];
        if let Some(size) = self.sizes[position] {
            return Ok(size);
        }
        if self.callers.contains(&position) {
            invalid_model!("the function {name:?} calls itself");
        }
        if self.callers.len() == DEEPEST_CALL {
            return Err(Error::Limit(format!(
                "functions call each other more than {DEEPEST_CALL} deep"
            )));
        }
        self.callers.push(position);
        let size = self.nodes_called_by(body)?.saturating_add(body.node_count());
        self.callers.pop();
        Ok(*self.sizes[position].insert(size))
    }
}
