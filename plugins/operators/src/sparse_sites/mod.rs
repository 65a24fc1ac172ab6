//! The sites that a sparse layer makes active.

mod fallback;
mod kernel;
mod launch;

use trtmend_sdk::Operator;
use trtmend_sdk::contract::Extent::{Fixed, Product};
use trtmend_sdk::contract::{Contract, Element, Form, Input, Output};

use crate::common::points::{M, N};
use crate::common::sparse::{COORDINATES, LONGEST_AXIS, window_attributes};
use crate::common::{NAMESPACE, few_enough};

window_attributes! {
    /// The same four numbers for the output.
    output_grid: Vec<i64>, in 1..=LONGEST_AXIS, count 4..=4;
}

pub static OPERATOR: Operator = Operator::new(CONTRACT, fallback::write)
    .plan(launch::PLAN)
    .cost("the standard operators sort every site that an input reaches")
    .known_as(KNOWN_AS);

const KNOWN_AS: &str =
    "the output indices of spconv's `SparseConv3d`, and of Autoware's `GetIndicePairs`";

const CONTRACT: Contract = Contract {
    namespace: NAMESPACE,
    name: "SparseSites",
    summary: "The output sites of a sparse layer that is not submanifold, padded to a capacity.",
    definition: "\
A site of `output_grid` is active if one of its taps reads an active input, as `SparseTable` defines
that. The active sites come in ascending order, and rows of -1 follow. If there are more than M, the last
are left out, and `count` is greater than M. An input row outside `grid` is passed over, and several rows at
one site count as one.

The capacity M is the length of `room`, so that it can follow from the length of a dynamic input.",
    attributes: Settings::DECLARED,
    conditions: &[
        few_enough(Product(Settings::NAMES.grid)),
        few_enough(Product(Settings::NAMES.output_grid)),
    ],
    inputs: &[COORDINATES, Input::new("room", "Only its length is used.", Element::INDICES)],
    outputs: &[
        Output::new("sites", "The active sites, then -1.", Element::Int32),
        Output::new("count", "How many sites are active.", Element::Int32),
    ],
    forms: &[Form::new(&[&[N, Fixed(4)], &[M]], &[&[M, Fixed(4)], &[Fixed(1)]])],
};
