//! The attributes of one call, checked against their declarations.

use crate::{Attribute, ContractError, Kind, Operator, Value};

/// A valid value for every attribute of one operator.
///
/// The getters take one of that operator's declarations, of the kind that they are named for.
#[derive(Clone, Debug, PartialEq)]
pub struct Attributes(Vec<(&'static Attribute, Value)>);

impl Attributes {
    /// Checks `given` against the operator's declarations and fills in the defaults.
    pub fn new<'a>(
        operator: &Operator,
        given: impl IntoIterator<Item = (&'a str, impl Into<Value>)>,
    ) -> Result<Self, ContractError> {
        let mut values = vec![None; operator.attributes.len()];
        for (name, value) in given {
            let position = (operator.attributes.iter())
                .position(|attribute| attribute.name == name)
                .ok_or_else(|| ContractError::UnknownAttribute(name.to_owned()))?;
            let (Attribute { name, kind, .. }, value) =
                (operator.attributes[position], value.into());
            let refusal = || ContractError::AttributeValue {
                name,
                value: value.to_string(),
                allowed: kind.to_string(),
            };
            if values[position].replace(kind.admit(&value).ok_or_else(refusal)?).is_some() {
                return Err(ContractError::RepeatedAttribute(name));
            }
        }
        let complete = |(&declared, given): (&&'static Attribute, Option<Value>)| {
            let value = given.or_else(|| declared.default.clone());
            Ok((declared, value.ok_or(ContractError::MissingAttribute(declared.name))?))
        };
        operator.attributes.iter().zip(values).map(complete).collect::<Result<_, _>>().map(Self)
    }

    pub fn int(&self, attribute: &Attribute) -> i64 {
        self.ints(attribute)[0]
    }

    pub fn flag(&self, attribute: &Attribute) -> bool {
        self.int(attribute) != 0
    }

    /// The name of a choice.
    pub fn word(&self, attribute: &Attribute) -> &'static str {
        let Kind::Choice(words) = attribute.kind else {
            panic!("`{}` is no choice", attribute.name)
        };
        words[self.int(attribute) as usize]
    }

    pub fn float(&self, attribute: &Attribute) -> f32 {
        self.floats(attribute)[0]
    }

    pub fn ints(&self, attribute: &Attribute) -> &[i64] {
        self.value(attribute).ints().expect("the attribute is declared with integers")
    }

    pub fn floats(&self, attribute: &Attribute) -> &[f32] {
        self.value(attribute).floats().expect("the attribute is declared with floats")
    }

    /// Every attribute with its value, in the order of declaration.
    pub fn iter(&self) -> impl Iterator<Item = (&'static Attribute, &Value)> {
        self.0.iter().map(|(declared, value)| (*declared, value))
    }

    fn value(&self, attribute: &Attribute) -> &Value {
        let found = self.iter().find(|(declared, _)| declared.name == attribute.name);
        found.expect("the attribute is this operator's").1
    }
}
