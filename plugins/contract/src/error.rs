use crate::element::Element;

/// A way in which a node or a plugin call breaks its operator's contract.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum ContractError {
    #[error("there is no attribute `{0}`")]
    UnknownAttribute(String),
    #[error("attribute `{0}` must be given")]
    MissingAttribute(&'static str),
    #[error("attribute `{0}` is given twice")]
    RepeatedAttribute(&'static str),
    #[error("attribute `{name}` is {value}, but must be {allowed}")]
    AttributeValue { name: &'static str, value: String, allowed: String },
    #[error("it takes {expected} inputs, not {found}")]
    InputCount { expected: String, found: usize },
    #[error("input `{name}` is {found}, but must be {allowed}")]
    InputElement { name: &'static str, found: Element, allowed: String },
    #[error("the inputs have ranks {found:?}, but must be {allowed}")]
    Ranks { found: Vec<usize>, allowed: String },
    #[error("axis {axis} of `{name}` is {found}, but must be {expected} in {form}")]
    Extent { name: &'static str, axis: usize, found: i64, expected: i64, form: String },
    #[error("axis {axis} of `{name}` is {found}, but must be at least {least}")]
    ShortAxis { name: &'static str, axis: usize, found: i64, least: i64 },
    #[error("{0}")]
    Combination(&'static str),
}
