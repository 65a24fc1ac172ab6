use crate::{ContractError, Operator};

/// An integer attribute that picks one of a few behaviours.
///
/// Integers, unlike strings, can steer a generic ONNX function body.
#[derive(Debug, PartialEq, Eq)]
pub struct Attribute {
    pub name: &'static str,
    pub doc: &'static str,
    /// What each value means, counting from 0.
    pub choices: &'static [&'static str],
    pub default: i64,
}

impl Attribute {
    /// The allowed values with their meanings, such as `0 (false), 1 (true)`.
    pub fn describe_values(&self) -> String {
        let choices = self.choices.iter().enumerate();
        choices.map(|(value, name)| format!("{value} ({name})")).collect::<Vec<_>>().join(", ")
    }

    fn check(&self, value: i64) -> Result<i64, ContractError> {
        if usize::try_from(value).is_ok_and(|choice| choice < self.choices.len()) {
            return Ok(value);
        }
        let allowed = self.describe_values();
        Err(ContractError::AttributeValue { name: self.name, value, allowed })
    }
}

/// A valid value for every attribute of one operator.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attributes(Vec<(&'static Attribute, i64)>);

impl Attributes {
    /// Checks `given` against the operator's declarations and fills in the defaults.
    pub fn new<'a>(
        operator: &Operator,
        given: impl IntoIterator<Item = (&'a str, i64)>,
    ) -> Result<Self, ContractError> {
        let mut values = vec![None; operator.attributes.len()];
        for (name, value) in given {
            let position = (operator.attributes.iter())
                .position(|attribute| attribute.name == name)
                .ok_or_else(|| ContractError::UnknownAttribute(name.to_owned()))?;
            let attribute = operator.attributes[position];
            if values[position].replace(attribute.check(value)?).is_some() {
                return Err(ContractError::RepeatedAttribute(attribute.name));
            }
        }
        let declared = operator.attributes.iter().zip(values);
        Ok(Self(declared.map(|(&it, value)| (it, value.unwrap_or(it.default))).collect()))
    }

    /// The value of `attribute`; its default, if it belongs to another operator.
    pub fn get(&self, attribute: &Attribute) -> i64 {
        let found = self.iter().find(|(declared, _)| declared.name == attribute.name);
        found.map_or(attribute.default, |(_, value)| value)
    }

    /// Every attribute with its value, in the order of declaration.
    pub fn iter(&self) -> impl Iterator<Item = (&'static Attribute, i64)> + '_ {
        self.0.iter().copied()
    }
}
