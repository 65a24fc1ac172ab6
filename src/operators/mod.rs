//! Writes one of our operators into a graph, by the best route that the target has.

mod function;
pub mod images;
mod masks;
pub mod points;
pub mod voxels;

pub use function::{OLDEST_FUNCTION_OPSET, function};
pub use masks::keep_all;
use trtmend_ir::builder::{Builder, Expr};
use trtmend_ir::graph::{Attribute, Node, PLUGIN_NAMESPACE, PLUGIN_VERSION};
use trtmend_ir::infer::{InferredNode, check_contract};
use trtmend_ir::target::{Feature, Target};
use trtmend_ops::{Attributes, Interface, NAMESPACE, Operator, Value};

use crate::{Options, Plugins};

/// The version of our ONNX domain.
const DOMAIN_VERSION: i64 = 1;

/// An inlined body needs Range, and keeps to what TensorRT 7 imports.
const OLDEST_INLINED_OPSET: i64 = 11;

/// An operator without its kernel.
pub struct Implementation {
    pub contract: &'static Operator,
    pub body: Body,
    pub native: Option<Native>,
    /// What the report says about the body, if its work grows faster than its data.
    pub cost: Option<&'static str>,
}

/// The operator in standard ONNX, from its inputs and its attributes in their declared order.
///
/// The same formula gives the generic function, where nothing is known, and the inlined nodes.
type Body = for<'b> fn(&'b Builder, &[Expr<'b>], &[Expr<'b>]) -> Vec<Expr<'b>>;

/// TensorRT's own layer, if the target has one that is as good for this call.
type Native = for<'b> fn(&'b Builder, &[Expr<'b>], &Attributes, Target) -> Option<Vec<Expr<'b>>>;

/// How an operator without a native layer is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    StandardOperators,
    Plugin,
    PluginAndFunction,
}

impl Route {
    pub fn of(options: &Options) -> Self {
        match options.plugins {
            _ if !options.target.has(Feature::Plugins) => Self::StandardOperators,
            Plugins::Never => Self::StandardOperators,
            Plugins::Prefer if options.target.has(Feature::PluginBeforeFunction) => {
                Self::PluginAndFunction
            }
            Plugins::Prefer | Plugins::Require => Self::Plugin,
        }
    }
}

pub fn implementation(name: &str) -> Option<&'static Implementation> {
    let families = [points::IMPLEMENTATIONS, images::IMPLEMENTATIONS, voxels::IMPLEMENTATIONS];
    families.into_iter().flatten().copied().find(|it| it.contract.name == name)
}

impl Implementation {
    /// Adds the operator. Gives its outputs and what was written, or how the call breaks the contract.
    ///
    /// Masks may be bool or int32, and trailing ones may be left out. For another, pass [`keep_all`].
    pub fn write<'b>(
        &self,
        b: &'b Builder,
        inputs: &[Expr<'b>],
        attributes: &Attributes,
        options: &Options,
    ) -> Result<(Vec<Expr<'b>>, String), String> {
        let name = self.contract.name;
        let given = masks::complete(b, self.contract, inputs)?;
        let route = Route::of(options);
        let inputs = &match route {
            Route::StandardOperators => given.clone(),
            _ => masks::for_plugin(self.contract, &given),
        };
        let call = self.call(inputs, attributes, options.target, route);
        let facts = inputs.iter().map(|input| input.fact());
        check_contract(self.contract, &InferredNode::with_operands(&call, facts))?;
        if let Some(outputs) = self.native.and_then(|it| it(b, inputs, attributes, options.target))
        {
            return Ok((outputs, "became TensorRT's own layer".to_owned()));
        }
        let cost = self.cost.map_or(String::new(), |cost| format!(" ({cost})"));
        if route == Route::StandardOperators {
            b.require_opset(OLDEST_INLINED_OPSET);
            let values: Vec<_> = attributes.iter().map(|(_, value)| constant(b, value)).collect();
            return Ok((
                (self.body)(b, inputs, &values),
                format!("became {name} in standard operators{cost}"),
            ));
        }
        let mut what = format!("became the {name} plugin");
        if route == Route::PluginAndFunction {
            b.require_opset(OLDEST_FUNCTION_OPSET);
            what += &format!(", with a function to fall back on{cost}");
        }
        let outputs = b.node(call, self.contract.outputs.len());
        Ok((masks::from_plugin(self.contract, &given, outputs), what))
    }

    fn call(&self, inputs: &[Expr], attributes: &Attributes, target: Target, route: Route) -> Node {
        let own = attributes.iter().map(|(declared, value)| Attribute::new(declared.name, value));
        let lookup = [(PLUGIN_NAMESPACE, NAMESPACE), (PLUGIN_VERSION, plugin_version(target))];
        let lookup = lookup.into_iter().filter(|_| route != Route::StandardOperators);
        let lookup = lookup.map(|(name, text)| Attribute::new(name, text));
        node_of(self.contract, inputs, own.chain(lookup))
    }
}

/// A call of `operator` that is not in the graph yet.
pub fn node_of(
    operator: &Operator,
    inputs: &[Expr],
    attributes: impl Iterator<Item = Attribute>,
) -> Node {
    Node {
        domain: NAMESPACE.to_owned(),
        op: operator.name.to_owned(),
        opset: DOMAIN_VERSION,
        inputs: inputs.iter().map(|input| Some(input.id)).collect(),
        outputs: vec![None; operator.outputs.len()],
        attributes: attributes.collect(),
        ..Node::default()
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

pub fn plugin_version(target: Target) -> &'static str {
    (if target.has(Feature::PluginV3) { Interface::V3 } else { Interface::V2 }).plugin_version()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_operator_has_an_implementation_and_a_name_of_its_own() {
        for operator in trtmend_ops::operators() {
            assert!(implementation(operator.name).is_some(), "{}", operator.name);
            assert!(!trtmend_ir::target::is_standard_operator(operator.name), "{}", operator.name);
        }
    }
}
