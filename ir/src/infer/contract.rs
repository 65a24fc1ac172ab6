//! Our own operators, whose types and shapes follow from their contracts.

use trtmend_ops::{Arithmetic, Attributes, Dimensions, Form, NAMESPACE, Operator, OutputElement};

use super::{Dim, Fact, InferredNode};
use crate::graph::{Element, Node};

/// The operator that a node in our domain calls.
pub fn operator_of(node: &Node) -> Option<&'static Operator> {
    (node.domain == NAMESPACE).then(|| trtmend_ops::find(&node.op))?
}

/// The outputs of `operator` at this node, or how the node breaks its contract.
pub fn check_contract(operator: &Operator, site: &InferredNode) -> Result<Vec<Fact>, String> {
    let outputs = outputs(operator, site)?;
    let is_unfit = |position: &usize| {
        site.operand(*position).is_none_or(|mask| mask.element == Some(Element::Bool))
    };
    // TensorRT passes a plugin no bool, and does not tell it which input is omitted.
    match (operator.required_inputs()..operator.inputs.len()).find(is_unfit) {
        Some(position) if site.names_a_plugin() => {
            Err(format!("the plugin needs `{}` as int32", operator.inputs[position].name))
        }
        _ => Ok(outputs),
    }
}

impl InferredNode<'_> {
    /// Whether the node keeps the contract, though its masks may not yet suit the plugin.
    pub fn fits(&self, operator: &Operator) -> bool {
        outputs(operator, self).is_ok()
    }
}

fn outputs(operator: &Operator, site: &InferredNode) -> Result<Vec<Fact>, String> {
    let mut given = Vec::new();
    for attribute in site.attributes.iter().filter(|it| !it.name.starts_with("plugin_")) {
        let Some(value) = attribute.value.to_contract() else {
            return Err(format!("attribute `{}` is not made of numbers", attribute.name));
        };
        given.push((attribute.name.as_str(), value));
    }
    let attributes = Attributes::new(operator, given).map_err(|error| error.to_string())?;
    let inputs = input_facts(operator, site)?;
    if site.outputs.len() != operator.outputs.len() {
        let (expected, found) = (operator.outputs.len(), site.outputs.len());
        return Err(format!("it gives {expected} outputs, not {found}"));
    }
    for (input, found) in operator.inputs.iter().zip(&inputs) {
        if let Some(found) = found.element
            && !found.to_contract().is_some_and(|it| input.elements.contains(&it))
        {
            let (name, allowed) = (input.name, input.describe_elements());
            return Err(format!("input `{name}` is {found}, but must be {allowed}"));
        }
    }
    let shapes = match input_shapes(operator, &inputs)? {
        Some(shapes) => operator.output_shapes(&attributes, &shapes, &mut Symbolic),
        None => Ok(Vec::new()),
    };
    let mut shapes = shapes.map_err(|error| error.to_string())?.into_iter();
    let fact = |output: &trtmend_ops::Output| {
        let element = match output.element {
            OutputElement::LikeInput(position) => inputs[position].element,
            OutputElement::Always(element) => Element::from_contract(element),
        };
        Fact::new(element, shapes.next())
    };
    Ok(operator.outputs.iter().map(fact).collect())
}

/// What is known of every input. An omitted mask counts as a bool for each row of its input.
fn input_facts(operator: &Operator, site: &InferredNode) -> Result<Vec<Fact>, String> {
    let given = site.inputs.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
    operator.check_input_count(given).map_err(|error| error.to_string())?;
    let omitted_mask = |position: usize| {
        let shape = site.shape(position.checked_sub(operator.required_inputs())?);
        let rows = shape.and_then(<[Dim]>::split_last).map(|(_, rows)| rows.to_vec());
        Some(Fact::new(Some(Element::Bool), rows))
    };
    let fact = |(position, input): (usize, &trtmend_ops::Input)| {
        let fact = site.operand(position).cloned().or_else(|| omitted_mask(position));
        fact.ok_or_else(|| format!("input `{}` is omitted", input.name))
    };
    operator.inputs.iter().enumerate().map(fact).collect()
}

/// The inputs' shapes. An unknown rank is filled in if the known ones leave it no choice.
fn input_shapes(operator: &Operator, inputs: &[Fact]) -> Result<Option<Vec<Vec<Dim>>>, String> {
    let admits = |form: &&Form| {
        (0..).zip(inputs).all(|(at, it)| it.rank().is_none_or(|rank| form.admits(at, rank)))
    };
    let forms: Vec<_> = operator.forms.iter().filter(admits).collect();
    // With every rank known, the contract itself says what is wrong.
    if forms.is_empty() && inputs.iter().any(|input| input.rank().is_none()) {
        return Err(format!("the inputs' known ranks do not fit {}", operator.describe_forms()));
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
