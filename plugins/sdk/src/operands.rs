use trtmend_contract::{ByName, Contract};
use trtmend_ir::builder::{Builder, Expr};
use trtmend_ir::graph::ValueId;

/// The operator in standard ONNX: gives its outputs.
pub type Fallback = for<'b> fn(&'b Builder, &Operands<'b>) -> Vec<Expr<'b>>;

/// The inputs and attributes of one call, as values in the graph.
///
/// A fallback gives both the inlined nodes, where attributes are constants and most types and ranks
/// are known, and the one function behind all of a model's calls, where nothing is.
pub struct Operands<'b> {
    pub(crate) contract: &'static Contract,
    pub(crate) inputs: Vec<Expr<'b>>,
    pub(crate) attributes: Vec<Expr<'b>>,
}

impl<'b> Operands<'b> {
    /// Every input, the optional ones too: `let [points, mask] = call.inputs();`.
    ///
    /// # Panics
    /// If the contract does not have `N` inputs.
    pub fn inputs<const N: usize>(&self) -> [Expr<'b>; N] {
        self.inputs[..].try_into().expect("the fallback takes as many inputs as its contract has")
    }

    /// Every attribute: `let Settings { radius, .. } = call.attributes();`. An integer, a flag or a
    /// choice is an int64 scalar, a float is a float32 scalar, and a list is a vector.
    ///
    /// # Panics
    /// If the struct is another operator's.
    pub fn attributes<T: ByName<Expr<'b>>>(&self) -> T {
        T::by_name(|name| {
            let position = self.contract.attributes.iter().position(|it| it.name == name);
            self.attributes[position.expect("the struct is this operator's")]
        })
    }
}

/// The outputs of a function, which must differ from each other and from its inputs.
pub(crate) fn distinct(outputs: Vec<Expr>, inputs: &[Expr]) -> Vec<ValueId> {
    let mut taken: Vec<_> = inputs.iter().map(|input| input.id).collect();
    for output in outputs {
        taken.push(if taken.contains(&output.id) {
            output.unary("Identity").id
        } else {
            output.id
        });
    }
    taken.split_off(inputs.len())
}
