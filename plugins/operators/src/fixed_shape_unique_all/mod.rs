//! `FixedShapeUnique` with its inverse and its counts. Stored engines fix that operator's outputs.

mod fallback;
mod kernel;
mod launch;

use trtmend_sdk::Operator;
use trtmend_sdk::contract::{Contract, Element, Form, Output};

use crate::fixed_shape_unique::{self, COST, K, N};

pub static OPERATOR: Operator =
    Operator::new(CONTRACT, fallback::write).plan(launch::PLAN).cost(COST).known_as(KNOWN_AS);

const KNOWN_AS: &str = "`unique` in PyTorch, `CustomUnique` in Autoware, and the first step of mmcv's `DynamicScatter`";

const UNIQUE: Contract = fixed_shape_unique::CONTRACT;

const CONTRACT: Contract = Contract {
    name: "FixedShapeUniqueAll",
    summary: "`FixedShapeUnique` with `return_inverse` and `return_counts`, as voxel pooling needs them.",
    definition: "\
The first two outputs are those of `FixedShapeUnique`. Row `i` of the input, if it is kept, is row
`inverse[i]` of `unique`. A row that has a NaN is a group of its own.",
    outputs: &[
        UNIQUE.outputs[0],
        UNIQUE.outputs[1],
        Output::new(
            "inverse",
            "Where each row is in `unique`, or -1 if the mask drops it.",
            Element::Int32,
        ),
        Output::new(
            "counts",
            "How many rows each distinct one stands for, then 0.",
            Element::Int32,
        ),
    ],
    forms: &[Form::new(&[&[N, K], &[N]], &[&[N, K], &[N], &[N], &[N]])],
    ..UNIQUE
};
