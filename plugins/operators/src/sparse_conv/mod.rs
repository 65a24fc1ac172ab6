//! The product of a sparse convolution, with what usually follows it.

mod fallback;
mod kernel;
mod launch;

use trtmend_sdk::contract::Extent::{self, AtLeast, Fixed, Named};
use trtmend_sdk::contract::{Contract, Element, Form, Input, Output};
use trtmend_sdk::{Operator, attributes};

use crate::common::NAMESPACE;
use crate::common::points::{M, N};

attributes! {
    pub struct Settings {
        /// Whether a negative result becomes 0.
        relu: bool = false;
    }
}

const C: Extent = AtLeast("C", &Fixed(1));
const D: Extent = Named("D");
const K: Extent = AtLeast("K", &Fixed(1));

pub static OPERATOR: Operator =
    Operator::new(CONTRACT, fallback::write).plan(launch::PLAN).known_as(KNOWN_AS);

const KNOWN_AS: &str = "the product of spconv's `SubMConv3d`, `SparseConv3d` and `SparseInverseConv3d`, and Autoware's `ImplicitGemm` and `IndiceConv`";

const CONTRACT: Contract = Contract {
    namespace: NAMESPACE,
    name: "SparseConv",
    summary: "Gathers rows by a table and multiplies them with a weight for each tap, as spconv's layers do.",
    definition: "\
`output[m] = bias + residual[m] + sum over t of weight[:, t] @ features[table[t, m]]`. An entry of the table
that is outside `0..N` adds nothing, and so does a row that `residual` lacks. Without a residual, pass one
row of zeros. A spare site reads nothing, so its row holds the bias.

Sums are float32, in an order that is left open, and are rounded once. If the features and the weight are
both float16, and C is a multiple of 16, the kernel runs on tensor cores. Otherwise it uses plain float32
multiply-adds. A weight that is not finite may spoil rows that do not read its tap.",
    attributes: Settings::DECLARED,
    conditions: &[],
    inputs: &[
        Input::new("features", "A row of C channels for each input site.", Element::FLOATS).narrowable(),
        Input::new("table", "As `SparseTable` gives it.", &[Element::Int32]),
        Input::new("weight", "In spconv 2's order, with the taps on one axis.", Element::FLOATS).narrowable(),
        Input::new("bias", "One number for each output channel.", Element::FLOATS).narrowable(),
        Input::new("residual", "Added to the first R rows, before the ReLU.", Element::FLOATS).narrowable(),
    ],
    outputs: &[Output::like("output", "A row of D channels for each output site.", 0)],
    forms: &[Form::new(&[&[N, C], &[K, M], &[D, K, C], &[D], &[Named("R"), D]], &[&[M, D]])],
};
