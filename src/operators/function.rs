//! The model-local function that stands behind a plugin node.

use trtmend_ir::builder::{Builder, Written};
use trtmend_ir::graph::{
    Attribute, Function, Graph, Node, PLUGIN_NAMESPACE, PLUGIN_VERSION, Values,
};
use trtmend_ir::infer::Facts;
use trtmend_ops::NAMESPACE;

use super::Implementation;

/// A body that is generic over types needs CastLike.
pub const OLDEST_FUNCTION_OPSET: i64 = 15;

/// The operator's body for any types, ranks and attributes: TensorRT's parser finds a function by
/// its name alone, so all calls share one.
pub fn function(implementation: &Implementation, opset: i64, values: &mut Values) -> Function {
    let operator = implementation.contract;
    // Before 10.8 the parser confuses a function's input with an outer value of the same name.
    let anchor = Node { name: format!("{NAMESPACE}/{}", operator.name), ..Node::default() };
    let named = |input: &trtmend_ops::Input| values.add(format!("{}/{}", anchor.name, input.name));
    let inputs: Vec<_> = operator.inputs.iter().map(named).collect();

    let (outputs, Written { nodes, .. }) =
        Builder::run(values, &mut Facts::default(), opset, &anchor, |b| {
            let attributes = operator
                .attributes
                .iter()
                .map(|it| b.op("Constant", &[], [Attribute::constant_from(it)]));
            let attributes: Vec<_> = attributes.collect();
            let operands: Vec<_> = inputs.iter().map(|&input| b.value(input)).collect();
            (implementation.body)(b, &operands, &attributes).iter().map(|it| it.id).collect()
        });
    let mut body = Graph { inputs, outputs, nodes, ..Graph::default() };
    body.remove_dead_code(values, &mut |_| {});

    let parameters =
        operator.attributes.iter().map(|it| it.name).chain([PLUGIN_NAMESPACE, PLUGIN_VERSION]);
    Function {
        domain: NAMESPACE.to_owned(),
        name: operator.name.to_owned(),
        parameters: parameters.map(str::to_owned).collect(),
        opsets: [(String::new(), opset)].into(),
        body,
        ..Function::default()
    }
}
