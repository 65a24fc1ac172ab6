//! Which functions call which.

use trtmend_ir::error::{Error, Result, invalid_model};
use trtmend_ir::graph::{Function, Graph, Model};

use super::library::Library;

const DEEPEST_CALL: usize = 64;
const MOST_INLINED_NODES: usize = trtmend_ir::limit::MOST_NEW_VALUES;

/// Refuses a model whose inlining would not end, or not fit.
pub fn check(model: &Model) -> Result<()> {
    let functions = &Library::new(&model.functions);
    let mut sizer =
        Sizer { functions, sizes: vec![None; model.functions.len()], callers: Vec::new() };
    if sizer.nodes_called_by(&model.graph)? > MOST_INLINED_NODES {
        return Err(Error::Limit(format!(
            "its functions expand to more than {MOST_INLINED_NODES} nodes"
        )));
    }
    Ok(())
}

struct Sizer<'a> {
    functions: &'a Library<'a>,
    /// The nodes that each function expands to.
    sizes: Vec<Option<usize>>,
    callers: Vec<usize>,
}

impl Sizer<'_> {
    fn nodes_called_by(&mut self, graph: &Graph) -> Result<usize> {
        let mut calls = self.functions.calls_in(graph).into_iter();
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
