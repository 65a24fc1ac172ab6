//! `torch.unique` over rows, with shapes that do not depend on the data.

pub(crate) mod fallback;
pub(crate) mod kernel;
pub(crate) mod launch;

use trtmend_sdk::Operator;
use trtmend_sdk::contract::Extent::{self, AtLeast, Fixed, Named};
use trtmend_sdk::contract::{Contract, Element, Form, Input, Output};

use crate::common::NAMESPACE;

pub(crate) const K: Extent = AtLeast("K", &Fixed(1));
pub(crate) const N: Extent = Named("N");

pub(crate) const COST: &str = "the standard operators sort N rows in about log2(N)^2 / 2 passes";

pub static OPERATOR: Operator = Operator::new(CONTRACT, fallback::write)
    .plan(launch::PLAN)
    .cost(COST)
    .spellings(&["*::FixedShapeUnique=FixedShapeUnique"])
    .known_as(KNOWN_AS);

const KNOWN_AS: &str = "`unique` in PyTorch, and `Unique` in ONNX";

pub(crate) const CONTRACT: Contract = Contract {
    namespace: NAMESPACE,
    name: "FixedShapeUnique",
    summary: "The distinct rows in ascending order, as `torch.unique(rows[mask], dim=0)`, padded to a fixed shape.",
    definition: "\
Rows are ordered by their first column, then by their second, and so on. The distinct ones come
first in `unique`, and rows of zeros follow. There must be at least one column.

-0 equals 0, and of equal rows the first is given. NaN sorts after infinity and, as in PyTorch,
equals nothing, so every row that has one is given.",
    attributes: &[],
    conditions: &[],
    inputs: &[
        Input::new(
            "rows",
            "N rows of K values.",
            &[Element::Int32, Element::Int64, Element::Float32],
        ),
        Input::mask("mask", "Optional. Not 0 for the rows to keep.", 0),
    ],
    outputs: &[
        Output::like("unique", "The distinct rows, then zeros.", 0),
        Output::like(
            "valid",
            "1 for each distinct row, then 0. Without a mask: bool in a model, int32 from the plugin.",
            1,
        ),
    ],
    forms: &[Form::new(&[&[N, K], &[N]], &[&[N, K], &[N]])],
};
