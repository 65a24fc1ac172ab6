//! Reduces runs of rows, as in pooling over sorted points.

mod fallback;
mod kernel;
mod launch;

use trtmend_sdk::contract::Extent::{self, Any, AtLeast, Fixed, Named};
use trtmend_sdk::contract::{Contract, Element, Form, Input, Output};
use trtmend_sdk::{Operator, attributes};

use crate::common::NAMESPACE;

attributes! {
    pub struct Settings {
        /// How the rows of a segment are combined.
        reduction: Reduction { Add = "add", Mean = "mean", Max = "max", Min = "min" } = Add;
    }
}

const POINTERS: Extent = AtLeast("P", &Fixed(1));
const SEGMENTS: &[Extent] = &[POINTERS.minus(&Fixed(1)), Any("S")];

pub static OPERATOR: Operator = Operator::new(CONTRACT, fallback::write)
    .plan(launch::PLAN)
    .cost("the standard operators pass over N rows log2(N) times")
    .known_as(KNOWN_AS);

const KNOWN_AS: &str = "`segment_csr` in torch_scatter, and `segment_reduce` in PyTorch";

const CONTRACT: Contract = Contract {
    namespace: NAMESPACE,
    name: "SegmentReduce",
    summary: "The sum, mean, maximum or minimum of each run of rows, as torch_scatter's `segment_csr`.",
    definition: "\
Row `i` of the output combines the rows of `data` from `pointers[i]` up to, but not including,
`pointers[i + 1]`. Each pointer is first clamped to lie from 0 to N. A segment with no rows, as when
its pointers descend, gives 0. NaN spreads through all four reductions, and the maximum or minimum of
0 and -0 is either.

Arithmetic is float32, rounded once to the output's type. The order of a sum is left open, but there
are no atomics, so the same inputs always give the same result.",
    attributes: Settings::DECLARED,
    conditions: &[],
    inputs: &[
        Input::new("data", "N rows.", Element::FLOATS).narrowable(),
        Input::new("pointers", "Where each segment starts, and where the last ends.", Element::INDICES),
    ],
    outputs: &[Output::like("output", "A row for each segment.", 0)],
    forms: &[Form::new(&[&[Named("N"), Any("S")], &[POINTERS]], &[SEGMENTS])],
};
