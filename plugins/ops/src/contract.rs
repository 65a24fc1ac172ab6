use std::fmt;

use crate::{Attribute, Attributes, ContractError, Form};

/// An element type that some operator reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    Float32,
    Float16,
    Int32,
    Int64,
    /// Only in a model: TensorRT gives a plugin no bool tensors.
    Bool,
}

impl Element {
    /// The types of features, weights and coordinates.
    pub const FLOATS: &[Self] = &[Self::Float32, Self::Float16];
    /// The types of indices.
    pub const INDICES: &[Self] = &[Self::Int32, Self::Int64];
    /// The types of masks. The rewriter casts a bool mask to int32 for the plugin.
    pub const MASKS: &[Self] = &[Self::Bool, Self::Int32];
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Float32 => "float32",
            Self::Float16 => "float16",
            Self::Int32 => "int32",
            Self::Int64 => "int64",
            Self::Bool => "bool",
        })
    }
}

/// One input of an operator. Its type is independent of the other inputs'.
#[derive(Debug)]
pub struct Input {
    pub name: &'static str,
    pub doc: &'static str,
    pub elements: &'static [Element],
}

impl Input {
    /// Masks come after the other inputs, and the n-th mask selects rows of the n-th input.
    /// One that is omitted keeps every row.
    pub fn is_mask(&self) -> bool {
        self.elements == Element::MASKS
    }

    /// The allowed types, such as `float32 or float16`.
    pub fn describe_elements(&self) -> String {
        self.elements.iter().map(Element::to_string).collect::<Vec<_>>().join(" or ")
    }

    /// Fails unless this input may have the type `found`.
    pub fn check_element(&self, found: Element) -> Result<(), ContractError> {
        if self.elements.contains(&found) {
            return Ok(());
        }
        let allowed = self.describe_elements();
        Err(ContractError::InputElement { name: self.name, found, allowed })
    }
}

/// One output of an operator.
#[derive(Debug)]
pub struct Output {
    pub name: &'static str,
    pub doc: &'static str,
    pub element: OutputElement,
}

/// Where an output's type comes from.
#[derive(Clone, Copy, Debug)]
pub enum OutputElement {
    /// The type of the input at this position.
    LikeInput(usize),
    Always(Element),
}

/// Everything about an operator but how it is computed.
#[derive(Debug)]
pub struct Operator {
    /// The ONNX node's type and the plugin's name. Never the name of a standard ONNX operator:
    /// TensorRT's parser ignores domains, and a built-in name wins.
    pub name: &'static str,
    /// One sentence.
    pub summary: &'static str,
    /// The definition, in Markdown, including the result for every unusual input.
    pub definition: &'static str,
    pub attributes: &'static [&'static Attribute],
    pub inputs: &'static [Input],
    pub outputs: &'static [Output],
    /// The accepted shapes. The first that fits the inputs' ranks and has no conflict applies.
    pub forms: &'static [Form],
    /// Why these attributes cannot be used with this form, if they cannot.
    pub conflict: fn(&Attributes, &Form) -> Option<&'static str>,
}

impl Operator {
    /// How many inputs come before the masks.
    pub fn required_inputs(&self) -> usize {
        self.inputs.iter().take_while(|input| !input.is_mask()).count()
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
        let element = |output: &Output| match output.element {
            OutputElement::LikeInput(position) => {
                inputs.get(position).copied().unwrap_or(Element::Int32)
            }
            OutputElement::Always(element) => element,
        };
        Ok(self.outputs.iter().map(element).collect())
    }
}
