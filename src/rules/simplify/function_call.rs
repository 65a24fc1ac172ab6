use rustc_hash::FxHashMap;
use trtmend_ir::builder::Builder;
use trtmend_ir::graph::{AttributeValue, Function, Node};
use trtmend_ir::target::{Feature, is_standard_operator};

use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, Outcome, Patch, Phase, Rule, declined, mine_if};

pub static RULE: Rule = Rule {
    about: About {
        name: "function-call",
        grade: Grade::Exact,
        why: "TensorRT imports functions only from 9.0, and confuses those that share a name.",
        doc: "\
A call of a model-local function becomes the function's body, with the call's attributes filled in.
The engine is the same, since TensorRT's parser expands functions too.

From trt10.7, a call with a `plugin_version` or `plugin_namespace` attribute stays: your own plugin
takes its place if it is loaded. The function is then fixed where it stands.",
    },
    phase: Phase::Inline,
    repairs: &[],
    apply,
};

fn apply(cx: &Context) -> Outcome {
    let b = cx.b;
    let function = cx.functions.called_by(cx).ok_or(NotMine)?;
    mine_if(cx.options.mapping(cx).is_none() && !stands_for_a_plugin(cx, cx))?;
    if cx.inputs.len() > function.body.inputs.len()
        || cx.outputs.len() > function.body.outputs.len()
    {
        return Err(declined(
            "it has more inputs or outputs than its function",
            "Export the model again.",
        ));
    }
    let mut body = b.copy(&function.body);
    let parameters: FxHashMap<_, _> = body.inputs.drain(..).zip(0..).collect();
    let argument = |value| match parameters.get(&value) {
        Some(&position) => cx.input(position),
        None => Some(value),
    };
    body.walk_mut(&mut |node| {
        node.inputs.iter_mut().for_each(|input| *input = input.and_then(argument));
    });
    body.nodes.iter_mut().for_each(|node| bind_attributes(node, cx, function, b));
    let outputs = body.outputs.iter().take(cx.outputs.len()).map(|&it| argument(it)).collect();
    b.splice(body);
    Ok(Patch::of_values(outputs, "was inlined"))
}

fn stands_for_a_plugin(call: &Node, cx: &Context) -> bool {
    call.names_a_plugin()
        && cx.options.target.has(Feature::PluginBeforeFunction)
        && !is_standard_operator(&call.op)
        && !cx.functions.is_shared(&call.op)
}

/// Replaces each reference with the call's value or else the default; with neither, it is omitted.
fn bind_attributes(node: &mut Node, call: &Node, function: &Function, b: &Builder) {
    // Subgraphs first: one that the call passes in refers to the caller's attributes, not to these.
    let inner = node.subgraphs_mut().flat_map(|subgraph| &mut subgraph.nodes);
    inner.for_each(|inner| bind_attributes(inner, call, function, b));
    node.attributes.retain_mut(|attribute| {
        let AttributeValue::Reference(name, _) = &attribute.value else { return true };
        let given = call.attributes.iter().chain(&function.defaults).find(|it| it.name == *name);
        attribute.value = match given.map(|it| &it.value) {
            Some(AttributeValue::Graph(graph)) => AttributeValue::Graph(Box::new(b.copy(graph))),
            Some(value) => value.clone(),
            None => return false,
        };
        true
    });
}
