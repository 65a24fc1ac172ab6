//! Scatter with a reduction, as in graph networks and BEV pooling.

use crate::Extent::{self, Any, Named};
use crate::{Attribute, Element, Form, Input, Kind, Operator, Output, OutputElement, Value};

pub const ADD: i64 = 0;
pub const MUL: i64 = 1;
pub const MAX: i64 = 2;
pub const MIN: i64 = 3;

pub static REDUCTION: Attribute = Attribute {
    name: "reduction",
    doc: "How an update is combined with what its row holds.",
    kind: Kind::Choice(&["add", "mul", "max", "min"]),
    default: Some(Value::Int(ADD)),
};

const DATA: &[Extent] = &[Named("N"), Any("S")];
const M: Extent = Named("M");

pub static OPERATOR: Operator = Operator {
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
    attributes: &[&REDUCTION],
    inputs: &[
        Input { name: "data", doc: "What the rows hold at first.", elements: Element::FLOATS },
        Input { name: "indices", doc: "The row of each update.", elements: Element::INDICES },
        Input { name: "updates", doc: "A row for each index.", elements: Element::FLOATS },
    ],
    outputs: &[Output {
        name: "output",
        doc: "The combined rows.",
        element: OutputElement::LikeInput(0),
    }],
    forms: &[Form { inputs: &[DATA, &[M], &[M, Any("S")]], outputs: &[DATA] }],
    conflict: |_, _| None,
};
