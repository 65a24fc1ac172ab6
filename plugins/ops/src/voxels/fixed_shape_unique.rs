//! `torch.unique` over rows, with shapes that do not depend on the data.

use crate::Extent::{self, AtLeast, Named};
use crate::{Element, Form, Input, Operator, Output, OutputElement};

const K: Extent = AtLeast("K", |_| 1);
const N: Extent = Named("N");

pub static OPERATOR: Operator = Operator {
    name: "FixedShapeUnique",
    summary: "The distinct rows in ascending order, as `torch.unique(rows[mask], dim=0)`, padded to a fixed shape.",
    definition: "\
Rows are ordered by their first column, then by their second, and so on. The distinct ones come
first in `unique`, and rows of zeros follow. There must be at least one column.

-0 equals 0, and of equal rows the first is given. NaN sorts after infinity and, as in PyTorch,
equals nothing, so every row that has one is given.",
    attributes: &[],
    inputs: &[
        Input {
            name: "rows",
            doc: "N rows of K values.",
            elements: &[Element::Int32, Element::Int64, Element::Float32],
        },
        Input {
            name: "mask",
            doc: "Optional. Not 0 for the rows to keep.",
            elements: Element::MASKS,
        },
    ],
    outputs: &[
        Output {
            name: "unique",
            doc: "The distinct rows, then zeros.",
            element: OutputElement::LikeInput(0),
        },
        Output {
            name: "valid",
            doc: "1 for each distinct row, then 0. Without a mask: bool in a model, int32 from the plugin.",
            element: OutputElement::LikeInput(1),
        },
    ],
    forms: &[Form { inputs: &[&[N, K], &[N]], outputs: &[&[N, K], &[N]] }],
    conflict: |_, _| None,
};
