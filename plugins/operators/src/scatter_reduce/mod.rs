//! Scatter with a reduction, as in graph networks and BEV pooling.

mod fallback;
mod kernel;
mod launch;

pub use fallback::reduce_into;
use trtmend_sdk::contract::Extent::{self, Any, Named};
use trtmend_sdk::contract::{Contract, Element, Form, Input, Output};
use trtmend_sdk::{Operator, attributes};

use crate::common::NAMESPACE;

attributes! {
    pub struct Settings {
        /// How an update is combined with what its row holds.
        reduction: Reduction { Add = "add", Mul = "mul", Max = "max", Min = "min" } = Add;
    }
}

const DATA: &[Extent] = &[Named("N"), Any("S")];
const M: Extent = Named("M");

pub static OPERATOR: Operator = Operator::new(CONTRACT, fallback::write)
    .plan(launch::PLAN)
    .cost("the standard operators sort M updates, and pass over them log2(M) times")
    .known_as(KNOWN_AS);

const KNOWN_AS: &str = "`scatter_reduce` and `index_add` in PyTorch, `scatter` in torch_scatter, and `ScatterElements` or `ScatterND` with a reduction in ONNX";

const CONTRACT: Contract = Contract {
    namespace: NAMESPACE,
    name: "ScatterReduce",
    summary: "Combines updates with the rows that they name, by sum, product, maximum or minimum.",
    definition: "\
The output starts as `data`. Row `i` of `updates` is then combined with row `indices[i]`, as in
`torch.index_add` and `torch.index_reduce` on axis 0. ScatterND and ScatterElements with a reduction
are this on a reshaped tensor.

An index from -N to -1 counts from the end. The update of any other outside `0..N` is dropped. NaN
spreads through all four reductions, and the maximum or minimum of 0 and -0 is either.

Arithmetic is float32, rounded once to the output's type. The kernel uses atomics, as PyTorch does:
the rounding of a sum or product may differ between runs, and a sum takes subnormal float32 numbers
as 0. The function body's order is fixed.",
    attributes: Settings::DECLARED,
    conditions: &[],
    inputs: &[
        Input::new("data", "What the rows hold at first.", Element::FLOATS).narrowable(),
        Input::new("indices", "The row of each update.", Element::INDICES),
        Input::new("updates", "A row for each index.", Element::FLOATS).narrowable(),
    ],
    outputs: &[Output::like("output", "The combined rows.", 0)],
    forms: &[Form::new(&[DATA, &[M], &[M, Any("S")]], &[DATA])],
};
