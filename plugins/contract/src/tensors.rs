//! An operator's inputs and outputs.

use serde::{Deserialize, Serialize};

use crate::element::Element;
use crate::error::ContractError;
use crate::lasting;

/// One input of an operator. Its type is independent of the other inputs'.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    /// What the documentation and the messages call it.
    pub name: &'static str,
    /// What it holds.
    pub doc: &'static str,
    /// The types that it may have.
    #[serde(deserialize_with = "lasting::list")]
    pub elements: &'static [Element],
    /// What stands for it when it is left out; `None` if it must be given.
    pub optional: Option<Filler>,
    /// Whether it holds features, which may be rounded to float16 although the model has float32.
    #[serde(default)]
    pub may_narrow: bool,
}

/// A tensor of one value, in the first of its input's types.
///
/// TensorRT does not tell a plugin which input is omitted, and a function has one signature. So the
/// rewriter puts this in the place of an optional input, and a fallback always has all its inputs.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Filler {
    /// Every element.
    pub value: i64,
    /// The position of the required input that lends its shape.
    pub like: usize,
    /// Which axes of that shape, as a start and an end. A negative one counts from the back.
    pub axes: [i64; 2],
}

impl Input {
    /// An input that must be given.
    pub const fn new(name: &'static str, doc: &'static str, elements: &'static [Element]) -> Self {
        Self { name, doc, elements, optional: None, may_narrow: false }
    }

    /// An optional mask of the rows of the input at position `rows`. Left out, it keeps them all.
    pub const fn mask(name: &'static str, doc: &'static str, rows: usize) -> Self {
        Self::new(name, doc, Element::MASKS).or(Filler { value: 1, like: rows, axes: [0, -1] })
    }

    /// Makes the input optional. Such inputs come after all that are required.
    pub const fn or(self, filler: Filler) -> Self {
        Self { optional: Some(filler), ..self }
    }

    /// Lets `--precision` and TensorRT's `--fp16` round it. That is not for coordinates or keys.
    pub const fn narrowable(self) -> Self {
        Self { may_narrow: true, ..self }
    }

    /// Whether it can be float16, but must not be unless the model says so.
    pub fn keeps_its_digits(&self) -> bool {
        !self.may_narrow && self.elements.contains(&Element::Float16)
    }

    /// Whether it may be bool in a model, and is then int32 for the plugin.
    pub fn takes_bool(&self) -> bool {
        self.elements.contains(&Element::Bool)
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

impl Filler {
    /// Its shape, from that of the input that it is `like`.
    pub fn shape<'a, T>(&self, lent: &'a [T]) -> &'a [T] {
        let rank = lent.len() as i64;
        let from_front = |axis: i64| if axis < 0 { axis + rank } else { axis }.clamp(0, rank);
        let [start, end] = self.axes.map(|axis| from_front(axis) as usize);
        &lent[start..end.max(start)]
    }
}

/// One output of an operator.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Output {
    /// What the documentation calls it.
    pub name: &'static str,
    /// What it holds.
    pub doc: &'static str,
    /// Its type.
    pub element: OutputElement,
}

/// Where an output's type comes from.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutputElement {
    /// The type of the input at this position.
    LikeInput(usize),
    /// This type, which is not bool.
    Always(Element),
}

impl Output {
    /// An output with the type of the input at `position`.
    pub const fn like(name: &'static str, doc: &'static str, position: usize) -> Self {
        Self { name, doc, element: OutputElement::LikeInput(position) }
    }

    /// An output of one type.
    pub const fn new(name: &'static str, doc: &'static str, element: Element) -> Self {
        Self { name, doc, element: OutputElement::Always(element) }
    }
}
