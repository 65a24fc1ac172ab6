//! Operators whose types and shapes follow from their contracts.

use trtmend_contract::{
    Arithmetic, Attributes, Contract, Dimensions, Form, Input, Output, OutputElement,
};

use super::{Dim, Fact, InferredNode};
use crate::graph::Element;

/// The outputs of `contract` at this node, or how the node breaks its contract.
pub fn check_contract(contract: &Contract, node: &InferredNode) -> Result<Vec<Fact>, String> {
    let outputs = outputs(contract, node)?;
    // TensorRT passes a plugin no bool, and does not tell it which input is omitted.
    let is_unfit = |(position, _): &(usize, &Input)| {
        node.operand(*position).is_none_or(|input| input.element == Some(Element::Bool))
    };
    match contract.inputs.iter().enumerate().find(is_unfit) {
        Some((_, input)) if node.names_a_plugin() => {
            let form = if input.takes_bool() { "as int32" } else { "to be given" };
            Err(format!("the plugin needs `{}` {form}", input.name))
        }
        _ => Ok(outputs),
    }
}

impl InferredNode<'_> {
    /// Whether the node keeps the contract, though its inputs may not yet suit the plugin.
    pub fn fits(&self, contract: &Contract) -> bool {
        outputs(contract, self).is_ok()
    }
}

fn outputs(contract: &Contract, node: &InferredNode) -> Result<Vec<Fact>, String> {
    let mut given = Vec::new();
    for attribute in node
        .attributes
        .iter()
        .filter(|it| !it.name.starts_with("plugin_") && it.name != trtmend_contract::FLOAT32_INPUTS)
    {
        let Some(value) = attribute.value.to_contract() else {
            return Err(format!("attribute `{}` is not made of numbers", attribute.name));
        };
        given.push((attribute.name.as_str(), value));
    }
    let attributes = contract.admit(given).map_err(|error| error.to_string())?;
    let inputs: Vec<_> = (0..node.inputs.len()).map(|it| node.operand(it).cloned()).collect();
    let outputs = results_by_contract(contract, &attributes, &inputs)?;
    if node.outputs.len() != outputs.len() {
        let (expected, found) = (outputs.len(), node.outputs.len());
        return Err(format!("it gives {expected} outputs, not {found}"));
    }
    Ok(outputs)
}

/// The outputs of `contract` for these inputs, of which `None` is omitted, or how they break it.
pub fn results_by_contract(
    contract: &Contract,
    attributes: &Attributes,
    inputs: &[Option<Fact>],
) -> Result<Vec<Fact>, String> {
    let inputs = input_facts(contract, inputs)?;
    for (input, found) in contract.inputs.iter().zip(&inputs) {
        if let Some(found) = found.element
            && !found.to_contract().is_some_and(|it| input.elements.contains(&it))
        {
            let (name, allowed) = (input.name, input.describe_elements());
            return Err(format!("input `{name}` is {found}, but must be {allowed}"));
        }
    }
    let shapes = match input_shapes(contract, &inputs)? {
        Some(shapes) => contract.output_shapes(attributes, &shapes, &mut Symbolic),
        None => Ok(Vec::new()),
    };
    let mut shapes = shapes.map_err(|error| error.to_string())?.into_iter();
    let fact = |output: &Output| {
        let element = match output.element {
            OutputElement::LikeInput(position) => inputs[position].element,
            OutputElement::Always(element) => Element::from_contract(element),
        };
        Fact::new(element, shapes.next())
    };
    Ok(contract.outputs.iter().map(fact).collect())
}

/// What is known of every input. One that is omitted counts as its filler.
fn input_facts(contract: &Contract, inputs: &[Option<Fact>]) -> Result<Vec<Fact>, String> {
    let operand = |position: usize| inputs.get(position)?.as_ref();
    let given = inputs.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
    contract.check_input_count(given).map_err(|error| error.to_string())?;
    let omitted = |input: &Input| {
        let filler = input.optional?;
        let shape = operand(filler.like)
            .and_then(|it| it.shape.as_deref())
            .map(|lent| filler.shape(lent).to_vec());
        Some(Fact::new(Element::from_contract(input.elements[0]), shape))
    };
    let fact = |(position, input): (usize, &Input)| {
        let fact = operand(position).cloned().or_else(|| omitted(input));
        fact.ok_or_else(|| format!("input `{}` is omitted", input.name))
    };
    contract.inputs.iter().enumerate().map(fact).collect()
}

/// The inputs' shapes. An unknown rank is filled in if the known ones leave it no choice.
fn input_shapes(contract: &Contract, inputs: &[Fact]) -> Result<Option<Vec<Vec<Dim>>>, String> {
    let admits = |form: &&Form| {
        (0..).zip(inputs).all(|(at, it)| it.rank().is_none_or(|rank| form.admits(at, rank)))
    };
    let forms: Vec<_> = contract.forms.iter().filter(admits).collect();
    // With every rank known, the contract itself says what is wrong.
    if forms.is_empty() && inputs.iter().any(|input| input.rank().is_none()) {
        return Err(format!("the inputs' known ranks do not fit {}", contract.describe_forms()));
    }
    let rank = |position| {
        let mut ranks = forms.iter().map(|form| form.rank(position));
        ranks.next()?.filter(|&first| ranks.all(|other| other == Some(first)))
    };
    let shape = |(position, input): (usize, &Fact)| match &input.shape {
        Some(shape) => Some(shape.to_vec()),
        None => Some(super::fact::unknown_shape(rank(position)?)),
    };
    Ok(inputs.iter().enumerate().map(shape).collect())
}

struct Symbolic;

impl Dimensions for Symbolic {
    type Dim = Dim;

    fn constant(&mut self, value: i64) -> Dim {
        value.into()
    }

    fn compute(&mut self, left: &Dim, op: Arithmetic, right: &Dim) -> Dim {
        match op {
            Arithmetic::Add => left + right,
            Arithmetic::Subtract => left - right,
            Arithmetic::Multiply => left * right,
            Arithmetic::FloorDivide => {
                right.known().map_or_else(Dim::some_length, |divisor| left.divide_length(divisor))
            }
        }
    }

    fn value(&self, dim: &Dim) -> Option<i64> {
        dim.known()
    }
}
