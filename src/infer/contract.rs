//! Our own operators, whose types and shapes follow from their contracts.

use trtmend_ops::{Arithmetic, Attributes, Dimensions, Form, NAMESPACE, Operator, OutputElement};

use super::{Dim, Fact, Site};
use crate::graph::{Element, Node};

/// The operator that a node in our domain calls.
pub fn operator_of(node: &Node) -> Option<&'static Operator> {
    (node.domain == NAMESPACE).then(|| trtmend_ops::find(&node.op))?
}

/// The outputs of `operator` at this node, or how the node breaks its contract.
pub fn check_contract(operator: &Operator, site: &Site) -> Result<Vec<Fact>, String> {
    let mut given = Vec::new();
    for attribute in site.attributes.iter().filter(|it| !it.name.starts_with("plugin_")) {
        let Some(value) = attribute.value.to_contract() else {
            return Err(format!("attribute `{}` is not made of numbers", attribute.name));
        };
        given.push((attribute.name.as_str(), value));
    }
    let attributes = Attributes::new(operator, given).map_err(|error| error.to_string())?;
    let inputs: Vec<_> = site.operands().collect();
    operator.check_input_count(inputs.len()).map_err(|error| error.to_string())?;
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
    let shapes = match input_shapes(operator, &inputs) {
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

/// The inputs' shapes. An unknown rank is filled in if the known ones leave only one form.
fn input_shapes(operator: &Operator, inputs: &[&Fact]) -> Option<Vec<Vec<Dim>>> {
    let admits = |form: &&Form| {
        (0..).zip(inputs).all(|(at, it)| it.rank().is_none_or(|rank| form.admits(at, rank)))
    };
    let mut forms = operator.forms.iter().filter(admits);
    let form = forms.next().filter(|_| forms.next().is_none());
    let shape = |(position, input): (usize, &&Fact)| match &input.shape {
        Some(shape) => Some(shape.to_vec()),
        None => Some(super::fact::unknown_shape(form?.rank(position)?)),
    };
    inputs.iter().enumerate().map(shape).collect()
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
