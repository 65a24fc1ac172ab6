//! A patch must agree with what the file declares of the node's results.
//!
//! For a custom node that is the only witness of what its author meant. A length that was frozen
//! while tracing contradicts nothing, since only static lengths are compared.

use rustc_hash::FxHashMap;
use trtmend_ir::graph::{Declaration, ValueId};
use trtmend_ir::infer::Fact;

use super::context::Context;
use super::outcome::{NoPatch, declined};

/// How the file's declaration of a result stands to what the result would be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Declared {
    Agrees,
    /// It disagrees in a way that exporters and model editors are known for.
    Mistaken,
}

/// The results of the custom nodes that rules have given a meaning.
pub type Interpreted = FxHashMap<ValueId, Declared>;

impl Context<'_> {
    /// Declines if the file rules out that the node's output `result` is `fact`.
    pub fn compare_with_file(&self, result: ValueId, fact: &Fact) -> Result<Declared, NoPatch> {
        let declared = self.b.declared(result);
        if !fact.refutes(&declared) {
            return Ok(Declared::Agrees);
        }
        if self.follows_a_mistake()
            || self.is_borrowed(&declared, fact) && !self.is_model_output(result)
        {
            return Ok(Declared::Mistaken);
        }
        Err(declined(
            format!("its result would be {fact}, but the file declares {declared}"),
            "If the declaration is wrong, correct or remove it. Otherwise the node has a meaning \
             that trtmend does not know: export it as standard operators.",
        ))
    }

    /// Whether an input is declared wrongly too, as after a model's batch size is edited.
    fn follows_a_mistake(&self) -> bool {
        self.inputs.iter().flatten().any(|&it| self.fact(it).refutes(&self.b.declared(it)))
    }

    /// Whether what is wrong in the declaration is the first input's type, or its type and its
    /// shape. Exporters fall back on those for a node that they do not know.
    fn is_borrowed(&self, declared: &Declaration, fact: &Fact) -> bool {
        let shape = self.shape(0).map(|shape| shape.iter().map(|dim| dim.known()).collect());
        declared.element == self.element(0)
            && (declared.shape == shape || !fact.without_type().refutes(declared))
    }
}
