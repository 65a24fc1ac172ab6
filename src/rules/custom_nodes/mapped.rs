use trtmend_contract::{Attribute, Value};
use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Element;
use trtmend_ir::infer::InferredNode;
use trtmend_ir::target;

use super::{call_with_gaps, is_foreign, refuse_other_attributes};
use crate::engine::NoPatch::{self, NotMine};
use crate::engine::{About, Context, Grade, Outcome, Patch, Phase, Rule, declined, mine_if};
use crate::mapping::{Mapping, Source, literal};

pub static RULE: Rule = Rule {
    about: About {
        name: "custom-node",
        grade: Grade::ChangesRounding,
        why: "TensorRT does not know the node, but it is one of trtmend's operators.",
        doc: "\
A node that `--map` names, or that an operator's page lists, becomes that operator. Where several
spellings share a name, the first that accounts for all the node's inputs and attributes applies.",
    },
    phase: Phase::Translate,
    repairs: &[],
    apply,
};

fn apply(cx: &Context) -> Outcome {
    if let Some(mapping) = cx.options.mapping(cx) {
        return rewrite(mapping, cx);
    }
    mine_if(!target::is_standard_operator(cx.standard_op()) && is_foreign(cx))?;
    let mut first_refusal = None;
    for mapping in cx.options.catalog.spellings().iter().filter(|mapping| mapping.matches(cx)) {
        match rewrite(mapping, cx) {
            Ok(patch) => {
                let assumption = format!("{} is as `--map {mapping}` says.", cx.qualified_op());
                return Ok(patch.assuming(Some(assumption)));
            }
            Err(refusal) => _ = first_refusal.get_or_insert(refusal),
        }
    }
    Err(first_refusal.unwrap_or(NotMine))
}

fn rewrite(mapping: &Mapping, cx: &Context) -> Outcome {
    let operator = cx.options.catalog.find(&mapping.operator).ok_or(NotMine)?;
    let contract = &operator.contract;
    let mut understood: Vec<_> = mapping.ignored.iter().map(String::as_str).collect();
    let mut data_inputs: Vec<_> = (0..cx.inputs.len()).collect();
    let mut attributes = Vec::new();
    for declared in contract.attributes {
        let given = mapping.attributes.iter().find(|(name, _)| name == declared.name);
        let value = match given.map(|(_, source)| source) {
            None if cx.attribute(declared.name).is_none()
                || understood.contains(&declared.name) =>
            {
                continue;
            }
            None => from_attribute(cx, declared, declared.name, &mut understood)?,
            Some(Source::Literal(text)) => literal(declared, text).map_err(unmapped)?,
            Some(Source::Attribute(name)) => from_attribute(cx, declared, name, &mut understood)?,
            Some(Source::Input(position)) => {
                data_inputs.retain(|it| it != position);
                from_input(cx, *position)
                    .ok_or_else(|| unmapped(format!("its input {position} is not a constant")))?
            }
        };
        attributes.push((declared.name, value));
    }
    refuse_other_attributes(cx, &understood)?;

    let input = |&position| {
        let input = (position < cx.inputs.len()).then(|| cx.b.input(position));
        input.ok_or_else(|| unmapped(format!("it has no input {position}")))
    };
    let inputs = mapping
        .inputs
        .as_ref()
        .unwrap_or(&data_inputs)
        .iter()
        .map(input)
        .collect::<Result<Vec<_>, _>>()?;
    let order = mapping.outputs.clone().unwrap_or_else(|| (0..contract.outputs.len()).collect());
    if order.len() != cx.outputs.len() {
        return Err(unmapped(format!("it has {} outputs, not {}", cx.outputs.len(), order.len())));
    }
    let (outputs, what) = call_with_gaps(operator, &inputs, attributes, cx)?;
    let is_narrow =
        |output: &Expr| mapping.widens_indices && output.fact().element == Some(Element::Int32);
    let outputs = order.into_iter().map(|position| outputs[position]);
    Ok(Patch::new(outputs.map(|it| if is_narrow(&it) { it.long() } else { it }), what))
}

fn from_attribute<'a>(
    node: &InferredNode,
    declared: &Attribute,
    name: &'a str,
    understood: &mut Vec<&'a str>,
) -> Result<Value, NoPatch> {
    understood.push(name);
    let attribute =
        node.attribute(name).ok_or_else(|| unmapped(format!("it has no attribute `{name}`")))?;
    let value =
        attribute.to_contract().or_else(|| Some(declared.kind.choice(node.text(name)?)?.into()));
    value.ok_or_else(|| unmapped(format!("its `{name}` is not {}", declared.kind)))
}

fn from_input(node: &InferredNode, position: usize) -> Option<Value> {
    let input = node.operand(position)?;
    let floats = || Some(Value::Floats(input.floats()?.into_iter().map(|it| it as f32).collect()));
    input.ints().map(|values| Value::Ints(values.into())).or_else(floats)
}

fn unmapped(cause: String) -> NoPatch {
    declined(
        cause,
        "Say with --map how it spells the operator: `trtmend fix --help` lists the settings.",
    )
}
