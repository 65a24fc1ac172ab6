//! A stable sort of any length. TensorRT's TopK stops at K = 3840.

mod fallback;
pub(crate) mod kernel;
mod launch;

pub(crate) use launch::sort_for;

use trtmend_sdk::contract::Extent::{self, Named};
use trtmend_sdk::contract::{Contract, Element, Form, Input, Output};
use trtmend_sdk::{Operator, attributes};

use crate::common::NAMESPACE;

attributes! {
    pub struct Settings {
        /// Whether the greatest comes first.
        descending: bool = false;
    }
}

const ROWS: &[Extent] = &[Named("B"), Named("N")];

pub static OPERATOR: Operator = Operator::new(CONTRACT, fallback::write)
    .plan(launch::PLAN)
    .cost("the standard operators sort N keys in about log2(N)^2 / 2 passes")
    .known_as(KNOWN_AS);

const KNOWN_AS: &str = "`sort` and `argsort` in PyTorch, and `Argsort` in Autoware";

const CONTRACT: Contract = Contract {
    namespace: NAMESPACE,
    name: "Sort",
    summary: "Sorts each row, as `torch.sort` with `stable=True`.",
    definition: "\
Equal keys keep their order, also in a descending sort. -0 equals 0. All NaNs are equal, and greater
than infinity.",
    attributes: Settings::DECLARED,
    conditions: &[],
    inputs: &[Input::new(
        "keys",
        "B rows, each sorted on its own.",
        &[Element::Float32, Element::Float16, Element::Int32, Element::Int64],
    )],
    outputs: &[
        Output::like("sorted", "The keys in order.", 0),
        Output::new("indices", "Where each was in its row.", Element::Int32),
    ],
    forms: &[Form::new(&[ROWS], &[ROWS, ROWS])],
};
