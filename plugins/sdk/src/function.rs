//! The model-local function that stands behind a plugin node.

use trtmend_contract::{FLOAT32_INPUTS, Input};
use trtmend_ir::builder::{Builder, Written};
use trtmend_ir::graph::{
    Attribute, Function, Graph, Node, PLUGIN_NAMESPACE, PLUGIN_VERSION, Values,
};
use trtmend_ir::infer::Facts;

use crate::operands::{Operands, distinct};
use crate::operator::Operator;

/// A body that is generic over types needs CastLike.
pub(crate) const OLDEST_FUNCTION_OPSET: i64 = 15;

impl Operator {
    /// Whether [`Self::function`] can be written at this opset.
    pub fn has_function_at(&self, opset: i64) -> bool {
        opset >= OLDEST_FUNCTION_OPSET && self.body.opsets().contains(&opset)
    }

    /// The fallback for any types, ranks and attributes: TensorRT's parser finds a function by its
    /// name alone, so all calls share one.
    pub fn function(&'static self, opset: i64, values: &mut Values) -> Function {
        let contract = &self.contract;
        // Before 10.8 the parser confuses a function's input with an outer value of the same name.
        let name = format!("{}/{}", contract.namespace, contract.name);
        let anchor = Node { name, ..Node::default() };
        let named = |input: &Input| values.add(format!("{}/{}", anchor.name, input.name));
        let inputs: Vec<_> = contract.inputs.iter().map(named).collect();

        let (outputs, Written { nodes, .. }) =
            Builder::run(values, &mut Facts::default(), opset, &anchor, |b| {
                let constant = |it| b.op("Constant", &[], [Attribute::constant_from(it)]);
                let operands = Operands {
                    contract,
                    attributes: contract.attributes.iter().map(constant).collect(),
                    inputs: inputs.iter().map(|&input| b.value(input)).collect(),
                };
                distinct(self.body.write(b, &operands), &operands.inputs)
            });
        let mut body = Graph { inputs, outputs, nodes, ..Graph::default() };
        body.remove_dead_code(values, &mut |_| {});

        let own = contract.attributes.iter().map(|it| it.name);
        Function {
            domain: contract.namespace.to_owned(),
            name: contract.name.to_owned(),
            parameters: own
                .chain([PLUGIN_NAMESPACE, PLUGIN_VERSION, FLOAT32_INPUTS])
                .map(str::to_owned)
                .collect(),
            opsets: [(String::new(), opset)].into(),
            body,
            ..Function::default()
        }
    }
}
