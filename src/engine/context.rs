//! All that a rule, a restriction or a check may know.

use std::cell::RefCell;
use std::ops::Deref;

use rustc_hash::{FxHashMap, FxHashSet};
use trtmend_ir::builder::{Builder, Expr};
use trtmend_ir::graph::{Graph, Node, ValueId};
use trtmend_ir::infer::{Fact, InferredNode};
use trtmend_ir::matching::{Producers, Term};

use super::library::Library;
use super::uses::Uses;
use crate::options::Options;

/// One node in its model. It reads as that node: `cx.rank(0)`, `cx.int("axis")`.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub node: &'a InferredNode<'a>,
    /// Writes the node's replacement. What it holds is dropped unless a rule answers with a patch.
    pub b: &'a Builder<'a>,
    pub options: &'a Options,
    /// The functions that the model came with.
    pub functions: &'a Library<'a>,
    /// Our operators that the judged model has a function for.
    pub fallbacks: &'a [String],
    /// The restriction whose repair the user kept from this node. Other patches may have hidden
    /// it since, without lifting it.
    pub spared: Option<&'static str>,
    /// Whether an If encloses the node.
    pub is_in_branch: bool,
    /// Whether calls of our operators may stay as they are for now, on a route without plugins.
    pub defers_inlining: bool,
    pub uses: &'a Uses,
    pub(super) earlier: &'a dyn Producers,
    /// The nodes that the sweep has yet to reach, with the next one last.
    pub(super) queue: &'a [(Node, usize)],
    pub(super) interface: &'a Interface,
    pub(super) lineage: &'a Lineage,
    pub(super) shared: &'a Shared,
}

impl<'a> Deref for Context<'a> {
    type Target = InferredNode<'a>;

    fn deref(&self) -> &InferredNode<'a> {
        self.node
    }
}

impl<'a> Context<'a> {
    pub fn fact(&self, value: ValueId) -> Fact {
        self.b.fact(value)
    }

    /// The node that computes a value from before this node, as the rules have left it; `None` for
    /// an input or an initializer.
    pub fn producer(&self, value: ValueId) -> Option<&'a Node> {
        self.earlier.producer(value)
    }

    /// The node that computes `value`, if it is the standard operator `op`.
    pub fn made_by(&self, value: ValueId, op: &str) -> Option<&'a Node> {
        self.producer(value).filter(|node| node.standard_op() == op)
    }

    /// Follows `value` back through the operators in `copies`, as [`trtmend_ir::graph::source`].
    pub fn source(&self, value: ValueId, copies: &[&str]) -> (ValueId, Option<&'a Node>) {
        trtmend_ir::graph::source(value, copies, |value| self.producer(value))
    }

    /// The node's leading inputs, to match how they are computed.
    pub fn terms<const N: usize>(&self) -> Option<[Term<'a>; N]> {
        Term::inputs_of(self.node, self.b, self.earlier)
    }

    /// What an earlier patch of this sweep has made from `source` for others too, if it is in scope.
    pub fn shared_from(&self, source: ValueId) -> Option<Expr<'a>> {
        let made = self.shared.borrow().get(&source).copied()?;
        self.producer(made).map(|_| self.b.value(made))
    }

    pub fn share(&self, source: ValueId, made: Expr) {
        self.shared.borrow_mut().insert(source, made.id);
    }

    pub fn is_model_input(&self, value: ValueId) -> bool {
        self.interface.inputs.contains(&value)
    }

    pub fn is_model_output(&self, value: ValueId) -> bool {
        self.interface.outputs.contains(&value)
    }
}

/// The inputs and outputs of a model.
pub(super) struct Interface {
    inputs: FxHashSet<ValueId>,
    outputs: FxHashSet<ValueId>,
}

impl Interface {
    pub fn of(Graph { inputs, outputs, .. }: &Graph) -> Self {
        let [inputs, outputs] = [inputs, outputs].map(|it| it.iter().copied().collect());
        Self { inputs, outputs }
    }
}

/// Whether an `Origin`, known by its address, reaches a value. Each pair is judged once, so a whole
/// graph's questions take linear time.
pub(super) type Lineage = RefCell<FxHashMap<(usize, ValueId), bool>>;

pub(super) type Shared = RefCell<FxHashMap<ValueId, ValueId>>;
