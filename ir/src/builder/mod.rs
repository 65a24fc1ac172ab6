//! Writes replacement subgraphs as formulas. Each node is inferred as it is added.

mod control;
mod empty;
mod expr;
mod layout;
mod reduce;

use std::cell::{Cell, RefCell};
use std::mem::take;

pub use control::Trip;
pub use expr::{Expr, Operand};
use rustc_hash::FxHashMap;

use crate::graph::{
    Attribute, Declaration, Element, Graph, Node, Tensor, ValueId, Values, first_opset,
};
use crate::infer::{Fact, Facts, InferredNode};
use crate::limit::{self, LONGEST_PREFIX, MOST_NEW_VALUES};
use crate::target::{Feature, Target};

/// How many of the last nodes a constant may be shared with. All would take quadratic time.
const SEARCHED_FOR_CONSTANTS: usize = 512;

pub struct Builder<'m> {
    values: RefCell<Values>,
    facts: RefCell<Facts>,
    nodes: RefCell<Vec<Node>>,
    /// How many names have been numbered.
    named: Cell<usize>,
    opset: Cell<i64>,
    has_allowzero: Cell<bool>,
    /// New names start with this one's, so that they show which node they stand for.
    anchor: &'m Node,
}

/// The nodes that were added to a builder, in order, and the opset that they need.
pub struct Written {
    pub nodes: Vec<Node>,
    pub opset: i64,
}

impl<'m> Builder<'m> {
    /// Gives what `write` returns, and what it added.
    pub fn run<T>(
        values: &mut Values,
        facts: &mut Facts,
        opset: i64,
        anchor: &'m Node,
        write: impl FnOnce(&Self) -> T,
    ) -> (T, Written) {
        // Holding the tables, not borrowing them, leaves `Expr` with one lifetime.
        let (held_values, held_facts) = (take(values).into(), take(facts).into());
        let builder = Self {
            values: held_values,
            facts: held_facts,
            nodes: RefCell::default(),
            named: Cell::default(),
            opset: opset.into(),
            has_allowzero: true.into(),
            anchor,
        };
        let result = write(&builder);
        (*values, *facts) = (builder.values.into_inner(), builder.facts.into_inner());
        (result, Written { nodes: builder.nodes.into_inner(), opset: builder.opset.get() })
    }

    /// Drops what has been added, to try something else at `opset`.
    pub fn start_over(&self, opset: i64) {
        self.nodes.borrow_mut().clear();
        self.named.set(0);
        self.opset.set(opset);
    }

    pub fn last_added(&self) -> Option<Node> {
        self.nodes.borrow().last().cloned()
    }

    pub fn opset(&self) -> i64 {
        self.opset.get()
    }

    /// Writes what follows at `opset` or later. The driver raises the model's to match.
    pub fn require_opset(&self, opset: i64) {
        self.opset.set(self.opset().max(opset));
    }

    /// Keeps what follows to forms that `target` reads. The default is the newest release.
    pub fn aim_at(&self, target: Target) {
        self.has_allowzero.set(target.has(Feature::AllowZero));
    }

    /// A value that the graph already has.
    pub fn value(&self, id: ValueId) -> Expr<'_> {
        Expr { builder: self, id }
    }

    /// The input at `position` of the node being replaced.
    pub fn input(&self, position: usize) -> Option<Expr<'_>> {
        Some(self.value(self.anchor.input(position)?))
    }

    pub fn fact(&self, value: ValueId) -> Fact {
        self.facts.borrow().get(value).clone()
    }

    /// What the file claims about a value.
    pub fn declared(&self, value: ValueId) -> Declaration {
        self.values.borrow()[value].declared.clone()
    }

    /// What inference would make of a node that is not added.
    pub fn results_of(&self, node: &InferredNode) -> Option<Vec<Fact>> {
        self.facts.borrow().results_of(node)
    }

    pub fn inferred<'n>(&self, node: &'n Node) -> InferredNode<'n> {
        InferredNode::new(node, &self.facts.borrow())
    }

    pub fn constant(&self, tensor: Tensor) -> Expr<'_> {
        let is_equal = |node: &&Node| {
            node.op == "Constant"
                && node.tensor("value").is_some_and(|it| {
                    (it.element, &it.dims) == (tensor.element, &tensor.dims)
                        && it.bytes.is_some()
                        && it.bytes == tensor.bytes
                })
        };
        let existing = self
            .nodes
            .borrow()
            .iter()
            .rev()
            .take(SEARCHED_FOR_CONSTANTS)
            .find(is_equal)
            .and_then(|node| node.output(0));
        existing.map_or_else(
            || self.op("Constant", &[], [Attribute::new("value", tensor)]),
            |id| self.value(id),
        )
    }

    pub fn scalar<'b>(&'b self, value: impl Operand<'b>) -> Expr<'b> {
        value.expr(self)
    }

    /// A bool scalar. Not every TensorRT takes bool constants.
    pub fn truth(&self, holds: bool) -> Expr<'_> {
        self.scalar(i64::from(holds)).cast(Element::Bool)
    }

    /// An int64 vector.
    pub fn ints(&self, values: &[i64]) -> Expr<'_> {
        self.constant(Tensor::int64(&[values.len() as i64], values))
    }

    /// A float32 vector.
    pub fn floats(&self, values: &[f32]) -> Expr<'_> {
        self.constant(Tensor::float32(&[values.len() as i64], values))
    }

    /// A standard operator with one output.
    pub fn op(
        &self,
        op: &str,
        inputs: &[Expr],
        attributes: impl IntoIterator<Item = Attribute>,
    ) -> Expr<'_> {
        let [output] = self.op_with_outputs(op, inputs, attributes);
        output
    }

    /// A standard operator. The opset is raised if it does not have the operator at all.
    pub fn op_with_outputs<const N: usize>(
        &self,
        op: &str,
        inputs: &[Expr],
        attributes: impl IntoIterator<Item = Attribute>,
    ) -> [Expr<'_>; N] {
        self.require_opset(first_opset(op));
        let node = Node {
            op: op.to_owned(),
            opset: self.opset(),
            inputs: inputs.iter().map(|input| Some(input.id)).collect(),
            attributes: attributes.into_iter().collect(),
            ..Node::default()
        };
        let outputs = self.node(node, N);
        std::array::from_fn(|position| outputs[position])
    }

    /// Adds `node` with `count` new outputs.
    pub fn node(&self, mut node: Node, count: usize) -> Vec<Expr<'_>> {
        let name = self.numbered(&node.op);
        let outputs: Vec<_> = (0..count).map(|_| self.new_value(name.clone())).collect();
        node.outputs = outputs.iter().copied().map(Some).collect();
        (node.name, node.origin) = (name, self.anchor.origin);
        self.push(node);
        outputs.into_iter().map(|id| self.value(id)).collect()
    }

    /// Adds an edited copy of the node being replaced, which keeps its name and documentation.
    pub fn edited(&self, edit: impl FnOnce(&mut Node)) -> Vec<Option<ValueId>> {
        self.copied(self.anchor, edit)
    }

    /// Adds an edited copy of a node that has no subgraphs, or is the one being replaced.
    pub fn copied(&self, node: &Node, edit: impl FnOnce(&mut Node)) -> Vec<Option<ValueId>> {
        let mut node = node.clone();
        edit(&mut node);
        node.outputs
            .iter_mut()
            .flatten()
            .for_each(|it| *it = self.new_value(self.scoped(&node.op)));
        let outputs = node.outputs.clone();
        self.push(node);
        outputs
    }

    /// The first output of an edited copy of the node being replaced, which reads `input` first.
    pub fn redone<'b>(&'b self, input: Expr<'b>, edit: impl FnOnce(&mut Node)) -> Expr<'b> {
        let outputs = self.edited(|node| {
            node.inputs.splice(..node.inputs.len().min(1), [Some(input.id)]);
            node.outputs = vec![Some(input.id)];
            edit(node);
        });
        self.value(outputs[0].unwrap_or(input.id))
    }

    /// Adds the contents of a graph whose values nothing else defines.
    pub fn splice(&self, graph: Graph) {
        for (value, tensor) in graph.initializers {
            self.push(Node::constant(tensor, self.opset(), value));
        }
        for node in graph.nodes {
            // A function may import a newer opset than its model does.
            node.walk(&mut |it| {
                if it.domain.is_empty() {
                    self.require_opset(it.opset)
                }
            });
            self.push(node);
        }
    }

    /// A graph of another model, whose `values` those are, as if it had been written here.
    pub fn adopt(&self, graph: &Graph, values: &Values) -> Graph {
        let (mut graph, mut renewed) = (graph.clone(), FxHashMap::default());
        graph.substitute(&mut |value| {
            *renewed.entry(value).or_insert_with(|| self.new_value(values[value].name.clone()))
        });
        graph.walk_mut(&mut |node| {
            (node.opset, node.origin, node.extras) = (self.opset(), self.anchor.origin, None);
        });
        graph
    }

    /// A copy of `graph` with a new value for each that it defines, however deep.
    pub fn copy(&self, graph: &Graph) -> Graph {
        let mut renewed = FxHashMap::default();
        let mut renew = |graph: &Graph| {
            for value in graph.definitions() {
                let name = self.scoped(&self.values.borrow()[value].name);
                renewed
                    .entry(value)
                    .or_insert_with(|| self.values.borrow_mut().add_like(value, name));
            }
        };
        renew(graph);
        graph.walk(&mut |node| node.subgraphs().for_each(&mut renew));
        let mut copy = graph.clone();
        copy.substitute(&mut |value| renewed.get(&value).copied().unwrap_or(value));
        copy.walk_mut(&mut |node| {
            node.name = self.scoped(if node.name.is_empty() { &node.op } else { &node.name });
        });
        copy
    }

    /// `then` where `condition` holds, else `otherwise`.
    pub fn select<'b>(
        &'b self,
        condition: Expr<'b>,
        then: impl Operand<'b>,
        otherwise: impl Operand<'b>,
    ) -> Expr<'b> {
        self.op("Where", &[condition, then.expr(self), otherwise.expr(self)], [])
    }

    /// `options[choice]`, where `choice` is one integer: decided now if it is constant.
    pub fn choose<'b, T: Operand<'b>, const N: usize>(
        &'b self,
        choice: Expr<'b>,
        options: [T; N],
    ) -> Expr<'b> {
        let options = options.map(|option| option.expr(self));
        let decided = choice.fact().int().and_then(|it| options.get(usize::try_from(it).ok()?));
        let undecided = || {
            let others = (1..).zip(&options[1..]).filter(|(_, option)| option.id != options[0].id);
            others.fold(options[0], |rest, (value, &it)| self.select(choice.equal(value), it, rest))
        };
        decided.copied().unwrap_or_else(undecided)
    }

    fn push(&self, node: Node) {
        if self.values.borrow().is_overgrown() {
            let values = self.values.borrow();
            let (name, op) = (self.anchor.label(&values), &self.anchor.op);
            limit::exceeded(format!(
                "inlining, unrolling and rewriting add more than {MOST_NEW_VALUES} values to the \
                 model, the last for {name:?} ({op})"
            ));
        }
        self.facts.borrow_mut().infer_node(&node, &self.values.borrow());
        self.nodes.borrow_mut().push(node);
    }

    fn new_value(&self, name: String) -> ValueId {
        self.values.borrow_mut().add(name)
    }

    fn numbered(&self, name: &str) -> String {
        self.scoped(&format!("{name}_{}", self.named.replace(self.named.get() + 1)))
    }

    fn scoped(&self, name: &str) -> String {
        let values = self.values.borrow();
        let [prefix, name] = [self.anchor.label(&values), name.trim_start_matches('/')]
            .map(|it| &it[it.ceil_char_boundary(it.len().saturating_sub(LONGEST_PREFIX))..]);
        format!("{prefix}/{name}")
    }
}
