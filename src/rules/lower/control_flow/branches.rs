//! An If taken apart, so that a rule can put it together in another way.

use trtmend_ir::builder::{Builder, Expr};
use trtmend_ir::graph::{Element, Graph, Node};

use crate::engine::NoPatch::{self, NotMine};
use crate::engine::mine_if;

pub struct Branches<'b> {
    pub condition: Expr<'b>,
    /// The else branch, and the then branch.
    graphs: [&'b Graph; 2],
}

impl<'b> Branches<'b> {
    pub fn of(node: &'b Node, b: &'b Builder) -> Result<Self, NoPatch> {
        let (then, otherwise) =
            node.graph("then_branch").zip(node.graph("else_branch")).ok_or(NotMine)?;
        mine_if([then, otherwise].iter().all(|it| {
            it.is_movable() && it.inputs.is_empty() && it.outputs.len() == node.outputs.len()
        }))?;
        let condition = b.value(node.input(0).ok_or(NotMine)?);
        // A rule would pass on a condition of the wrong type, and then meet it again.
        mine_if(condition.may_be(Element::Bool))?;
        Ok(Self { condition, graphs: [otherwise, then] })
    }

    pub fn graph(&self, holds: bool) -> &'b Graph {
        self.graphs[usize::from(holds)]
    }

    /// Adds a copy of one branch, and gives its outputs.
    pub fn taken(&self, holds: bool) -> Vec<Expr<'b>> {
        self.condition.builder.inline(self.graph(holds), &[])
    }

    /// A new If, whose branches end with `finish` of what they gave.
    pub fn rebuilt(&self, mut finish: impl FnMut(Vec<Expr<'b>>) -> Vec<Expr<'b>>) -> Vec<Expr<'b>> {
        self.condition.builder.branch(self.condition, |holds| finish(self.taken(holds)))
    }
}
