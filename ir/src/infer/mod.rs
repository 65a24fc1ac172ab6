//! Works out each value's type, its symbolic shape and, for small values, its contents.
//!
//! A fact is true or absent, never a guess, because rules act on it.

mod content;
mod contract;
mod control_flow;
mod demands;
mod dim;
mod fact;
mod inferred_node;
mod shape;
mod slice;

pub use contract::{check_contract, results_by_contract};
pub use demands::{Demands, type_conflict};
pub use dim::Dim;
pub use fact::{Content, Fact, Scalar};
pub use inferred_node::{InferredNode, List, axes_from_front, axis_from_front};
pub use shape::{
    REDUCTIONS, RESHAPES, common_element, is_elementwise, operands_of_one_type, permutation,
    reduced_axes,
};
pub use slice::{Cut, FAR};
use trtmend_contract::Contract;

use crate::graph::{Graph, Node, Tensor, ValueId, Values};
use crate::limit::{self, MOST_COMPUTED_ELEMENTS};

/// Before this opset, broadcasting and many operators worked differently.
pub const OLDEST_OPSET: i64 = 7;

/// What a later opset makes of an operator cannot be known here.
pub const NEWEST_OPSET: i64 = 29;

/// The facts of one model's values.
#[derive(Default)]
pub struct Facts {
    known: Vec<Fact>,
    nothing: Fact,
    /// The operators that are not standard, but whose outputs are known all the same.
    contracts: Vec<&'static Contract>,
    /// How many loops enclose the node being inferred.
    loop_depth: usize,
    /// The elements of the constants that have been computed.
    computed: usize,
}

impl Facts {
    pub fn new(contracts: impl IntoIterator<Item = &'static Contract>) -> Self {
        Self { contracts: contracts.into_iter().collect(), ..Self::default() }
    }

    pub fn get(&self, value: ValueId) -> &Fact {
        self.known.get(value.index()).unwrap_or(&self.nothing)
    }

    pub fn set(&mut self, value: ValueId, fact: Fact) {
        if self.known.len() <= value.index() {
            self.known.resize(value.index() + 1, Fact::default());
        }
        if let (Some(Content::Computed(tensor)), None) = (&fact.content, self.get(value).constant())
        {
            self.computed += Tensor::volume(&tensor.dims).unwrap_or(0);
            if self.computed > MOST_COMPUTED_ELEMENTS {
                limit::exceeded(format!(
                    "the constants that it computes have more than {MOST_COMPUTED_ELEMENTS} elements"
                ));
            }
        }
        self.known[value.index()] = fact;
    }

    /// Takes the model's inputs as they are declared. `bounds` gives the least and the most for a
    /// dynamic axis, by its input's name and its position.
    pub fn declare_inputs(
        &mut self,
        graph: &Graph,
        values: &Values,
        bounds: impl Fn(&str, usize) -> (i64, i64),
    ) {
        for &input in &graph.inputs {
            let bounds = |axis| bounds(&values[input].name, axis);
            self.set(input, Fact::of_input(&values[input].declared, bounds));
        }
    }

    pub fn declare_initializers(&mut self, graph: &Graph) {
        for (value, tensor) in &graph.initializers {
            self.set(*value, Fact::stored(tensor));
        }
    }

    /// Infers every value of a graph whose inputs have their facts.
    pub fn infer_graph(&mut self, graph: &Graph, values: &Values) {
        self.declare_initializers(graph);
        graph.nodes.iter().for_each(|node| self.infer_node(node, values));
    }

    /// What follows for the outputs of a node without subgraphs, which is not recorded.
    pub fn results_of(&self, node: &InferredNode) -> Option<Vec<Fact>> {
        outputs(node, &self.contracts)
    }

    /// Infers a node's outputs, and every value in its subgraphs.
    pub fn infer_node(&mut self, node: &Node, values: &Values) {
        let inferred = if node.has_subgraphs() {
            control_flow::infer(node, self, values)
        } else {
            self.results_of(&InferredNode::new(node, self))
        };
        let mut inferred = inferred.unwrap_or_default().into_iter();
        for output in &node.outputs {
            let mut fact = inferred.next().unwrap_or_default();
            let Some(output) = *output else { continue };
            if fact.element.is_none() || fact.shape.is_none() {
                let declared = Fact::of_opaque(&values[output].declared);
                fact.is_declared = true;
                fact.element = fact.element.or(declared.element);
                fact.shape = fact.shape.or(declared.shape);
            }
            self.set(output, fact);
        }
    }
}

fn outputs(node: &InferredNode, contracts: &[&Contract]) -> Option<Vec<Fact>> {
    if node.has_references() {
        return None;
    }
    if let Some(contract) =
        contracts.iter().find(|it| it.namespace == node.domain && it.name == node.op)
    {
        return check_contract(contract, node).ok();
    }
    match node.standard_op() {
        "Constant" => Some(vec![Fact::stored(&constant(node)?)]),
        _ if !(OLDEST_OPSET..=NEWEST_OPSET).contains(&node.opset) => None,
        _ => {
            let mut facts = shape::infer(node)?;
            for (position, fact) in facts.iter_mut().enumerate() {
                fact.content = content::evaluate(node, position, fact);
            }
            Some(facts)
        }
    }
}

fn constant(node: &Node) -> Option<Tensor> {
    (node.tensor("value").cloned())
        .or_else(|| Some(Tensor::int64(&[], &[node.int("value_int")?])))
        .or_else(|| Some(Tensor::float32(&[], &[node.float("value_float")?])))
        .or_else(|| node.ints("value_ints").map(|it| Tensor::int64(&[it.len() as i64], it)))
        .or_else(|| node.floats("value_floats").map(|it| Tensor::float32(&[it.len() as i64], it)))
}
