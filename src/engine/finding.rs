use serde::Serialize;
use trtmend_ir::graph::{Node, ValueId, Values};

/// A blocker or a warning.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// A name that `trtmend explain` takes.
    pub check: &'static str,
    /// The node's name or, if it has none, its first output's; `None` for the model as a whole.
    pub node: Option<String>,
    /// The node's operator, with its domain unless that is the standard one.
    pub op: Option<String>,
    /// What is wrong.
    pub cause: String,
    /// What to do about it.
    pub remedy: String,
    /// Whether `fix` removes it. Never true in the report of `fix`.
    pub fixable: bool,
    /// The restriction that the node runs into, if that is what was found.
    #[serde(skip)]
    pub(crate) restriction: Option<&'static str>,
    #[serde(skip)]
    pub(crate) blocks: bool,
    /// Whether all that it says is that the builder will refuse. An engine then refutes it.
    #[serde(skip)]
    pub(crate) predicts_rejection: bool,
    /// The user's node or tensor that it goes back to, if it can be followed through a run.
    #[serde(skip)]
    pub(crate) origin: Option<ValueId>,
}

impl Finding {
    /// About the model as a whole. The engine adds which check found it.
    pub(crate) fn new(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            check: "",
            node: None,
            op: None,
            cause: cause.into(),
            remedy: remedy.into(),
            fixable: false,
            restriction: None,
            blocks: true,
            predicts_rejection: false,
            origin: None,
        }
    }

    /// The same, as no more than a prediction that the builder will refuse.
    pub(crate) fn rejection(self) -> Self {
        Self { predicts_rejection: true, ..self }
    }

    /// The same, naming a node.
    pub(crate) fn at(self, node: &Node, values: &Values) -> Self {
        Self { node: Some(node.label(values).to_owned()), op: Some(node.qualified_op()), ..self }
    }

    /// The same, about an input or an output.
    pub(crate) fn at_tensor(self, tensor: ValueId, values: &Values) -> Self {
        Self { node: Some(values[tensor].name.clone()), origin: Some(tensor), ..self }
    }
}
