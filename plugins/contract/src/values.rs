//! The attributes of one call, checked against their declarations.

use crate::attribute::{Attribute, Value};
use crate::error::ContractError;
use crate::typed::Typed;

/// A valid value for every attribute of one operator, from [`Contract::admit`](crate::Contract::admit).
#[derive(Clone, Debug, PartialEq)]
pub struct Attributes(Vec<(&'static Attribute, Value)>);

impl Attributes {
    pub(crate) fn new<'a>(
        declared: &'static [Attribute],
        given: impl IntoIterator<Item = (&'a str, impl Into<Value>)>,
    ) -> Result<Self, ContractError> {
        let mut values = vec![None; declared.len()];
        for (name, value) in given {
            let position = (declared.iter())
                .position(|attribute| attribute.name == name)
                .ok_or_else(|| ContractError::UnknownAttribute(name.to_owned()))?;
            let (Attribute { name, kind, .. }, value) = (&declared[position], value.into());
            let refusal = || ContractError::AttributeValue {
                name,
                value: value.to_string(),
                allowed: kind.to_string(),
            };
            if values[position].replace(kind.admit(&value).ok_or_else(refusal)?).is_some() {
                return Err(ContractError::RepeatedAttribute(name));
            }
        }
        let complete = |(declared, given): (&'static Attribute, Option<Value>)| {
            let value = given.or_else(|| declared.kind.admit(declared.default.as_ref()?));
            Ok((declared, value.ok_or(ContractError::MissingAttribute(declared.name))?))
        };
        declared.iter().zip(values).map(complete).collect::<Result<_, _>>().map(Self)
    }

    /// The values, as the struct that declared the operator's attributes.
    ///
    /// # Panics
    /// If the struct is another operator's.
    pub fn read<T: Typed>(&self) -> T {
        T::from_values(|name| self.get(name).expect("the struct is this operator's"))
    }

    /// Every attribute with its value, in the order of declaration.
    pub fn iter(&self) -> impl Iterator<Item = (&'static Attribute, &Value)> {
        self.0.iter().map(|(declared, value)| (*declared, value))
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Value> {
        self.iter().find(|(declared, _)| declared.name == name).map(|(_, value)| value)
    }
}
