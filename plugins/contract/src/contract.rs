use serde::{Deserialize, Serialize};

use crate::attribute::{Attribute, Value};
use crate::element::Element;
use crate::error::ContractError;
use crate::form::{Condition, Form};
use crate::lasting;
use crate::tensors::{Input, Output, OutputElement};
use crate::values::Attributes;

/// Everything about an operator but how it is computed.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contract {
    /// The ONNX node's domain and the plugin's TensorRT namespace.
    pub namespace: &'static str,
    /// The ONNX node's type and the plugin's name. Never the name of a standard ONNX operator:
    /// TensorRT's parser ignores domains, and a built-in name wins.
    pub name: &'static str,
    /// One sentence.
    pub summary: &'static str,
    /// The definition, in Markdown, including the result for every unusual input.
    pub definition: &'static str,
    /// `DECLARED` of a struct that [`attributes!`](crate::attributes) made. Engines store them in
    /// this order.
    #[serde(deserialize_with = "lasting::list")]
    pub attributes: &'static [Attribute],
    /// What the attributes must meet together.
    #[serde(deserialize_with = "lasting::list")]
    pub conditions: &'static [Condition],
    /// The required inputs, and then the optional ones.
    #[serde(deserialize_with = "lasting::list")]
    pub inputs: &'static [Input],
    /// At least one.
    #[serde(deserialize_with = "lasting::list")]
    pub outputs: &'static [Output],
    /// The accepted shapes. The first that fits the inputs' ranks and whose conditions hold applies.
    #[serde(deserialize_with = "lasting::list")]
    pub forms: &'static [Form],
}

impl Contract {
    /// The declaration of the attribute with this name.
    pub fn attribute(&self, name: &str) -> Option<&'static Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }

    /// Checks `given` against the declarations of the attributes, and fills in the defaults.
    pub fn admit<'a>(
        &self,
        given: impl IntoIterator<Item = (&'a str, impl Into<Value>)>,
    ) -> Result<Attributes, ContractError> {
        Attributes::new(self.attributes, given)
    }

    /// How many inputs come before the optional ones.
    pub fn required_inputs(&self) -> usize {
        self.inputs.iter().take_while(|input| input.optional.is_none()).count()
    }

    /// Fails unless the operator takes `found` inputs.
    pub fn check_input_count(&self, found: usize) -> Result<(), ContractError> {
        let (least, most) = (self.required_inputs(), self.inputs.len());
        if (least..=most).contains(&found) {
            return Ok(());
        }
        let expected = if least == most { most.to_string() } else { format!("{least} to {most}") };
        Err(ContractError::InputCount { expected, found })
    }

    /// Checks the types of a plugin's inputs, and gives those of the outputs.
    pub fn output_elements(&self, inputs: &[Element]) -> Result<Vec<Element>, ContractError> {
        self.check_input_count(inputs.len())?;
        for (input, &found) in self.inputs.iter().zip(inputs) {
            input.check_element(found)?;
        }
        let omitted = |input: &Input| match input.elements[0] {
            Element::Bool => Element::Int32,
            element => element,
        };
        let element = |output: &Output| match output.element {
            OutputElement::LikeInput(position) => {
                inputs.get(position).copied().unwrap_or_else(|| omitted(&self.inputs[position]))
            }
            OutputElement::Always(element) => element,
        };
        Ok(self.outputs.iter().map(element).collect())
    }
}
