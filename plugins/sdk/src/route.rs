//! Writes an operator into a graph, by the best route that the target has.

use trtmend_contract::{Attributes, Interface, Value};
use trtmend_ir::builder::{Builder, Expr};
use trtmend_ir::graph::{Attribute, Node, PLUGIN_NAMESPACE, PLUGIN_VERSION};
use trtmend_ir::infer::{InferredNode, check_contract};
use trtmend_ir::target::{Feature, Target};

use crate::function::OLDEST_FUNCTION_OPSET;
use crate::inputs::{complete_inputs, for_plugin, from_plugin};
use crate::operands::Operands;
use crate::operator::Operator;

/// The version of an operator's ONNX domain.
const DOMAIN_VERSION: i64 = 1;

/// How an operator without a native layer is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// Its fallback, inlined.
    StandardOperators,
    /// A bare plugin node.
    Plugin,
    /// A plugin node, with its fallback as a function of the same name.
    PluginAndFunction,
}

impl Operator {
    /// Adds the operator. Gives its outputs and what was written, or how the call breaks the contract.
    ///
    /// Optional inputs may be `None` or, at the end, left out.
    pub fn write<'b>(
        &'static self,
        b: &'b Builder,
        inputs: &[Option<Expr<'b>>],
        attributes: &Attributes,
        (target, route): (Target, Route),
    ) -> Result<(Vec<Expr<'b>>, String), String> {
        let (contract, name) = (&self.contract, self.contract.name);
        let given = complete_inputs(b, contract, inputs)?;
        let inputs = match route {
            Route::StandardOperators => given.clone(),
            _ => for_plugin(contract, &given),
        };
        let own = attributes.iter().map(|(declared, value)| Attribute::new(declared.name, value));
        let lookup =
            [(PLUGIN_NAMESPACE, contract.namespace), (PLUGIN_VERSION, plugin_version(target))];
        let lookup = lookup.into_iter().filter(|_| route != Route::StandardOperators);
        let call = self.node(&inputs, own.chain(lookup.map(|it| Attribute::new(it.0, it.1))));
        check_contract(
            contract,
            &InferredNode::with_operands(&call, inputs.iter().map(|it| it.fact())),
        )?;
        if let Some(outputs) = self.native.and_then(|it| it(b, &inputs, attributes, target)) {
            return Ok((outputs, "became TensorRT's own layer".to_owned()));
        }
        if route != Route::Plugin {
            let (oldest, newest) = self.body.opsets().into_inner();
            b.require_opset(oldest);
            if b.opset() > newest {
                return Err(format!("its file has no fallback for opsets after {newest}"));
            }
        }
        if route == Route::StandardOperators {
            let attributes = attributes.iter().map(|(_, value)| constant(b, value)).collect();
            let outputs = self.body.write(b, &Operands { contract, inputs, attributes });
            return Ok((outputs, self.describe_inlining()));
        }
        let mut what = format!("became the {name} plugin");
        if route == Route::PluginAndFunction {
            b.require_opset(OLDEST_FUNCTION_OPSET);
            what += &format!(", with a function to fall back on{}", self.cost_note());
        }
        let outputs = b.node(call, contract.outputs.len());
        Ok((from_plugin(contract, &given, outputs), what))
    }

    /// What [`Self::write`] says for [`Route::StandardOperators`].
    pub fn describe_inlining(&self) -> String {
        format!("became {} in standard operators{}", self.contract.name, self.cost_note())
    }

    fn cost_note(&self) -> String {
        self.cost.map_or(String::new(), |cost| format!(" ({cost})"))
    }

    /// A call that is not in the graph yet.
    pub fn node(&self, inputs: &[Expr], attributes: impl Iterator<Item = Attribute>) -> Node {
        Node {
            domain: self.contract.namespace.to_owned(),
            op: self.contract.name.to_owned(),
            opset: DOMAIN_VERSION,
            inputs: inputs.iter().map(|input| Some(input.id)).collect(),
            outputs: vec![None; self.contract.outputs.len()],
            attributes: attributes.collect(),
            ..Node::default()
        }
    }
}

fn constant<'b>(b: &'b Builder, value: &Value) -> Expr<'b> {
    match value {
        Value::Int(value) => b.scalar(*value),
        Value::Float(value) => b.scalar(*value),
        Value::Ints(values) => b.ints(values),
        Value::Floats(values) => b.floats(values),
    }
}

/// The `plugin_version` of the newest interface that the target has.
pub fn plugin_version(target: Target) -> &'static str {
    (if target.has(Feature::PluginV3) { Interface::V3 } else { Interface::V2 }).plugin_version()
}
