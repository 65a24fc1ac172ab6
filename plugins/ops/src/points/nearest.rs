//! The nearest neighbours of each query.

use super::{B, M, POINTS, POINTS_SHAPE, QUERIES, QUERIES_SHAPE};
use crate::Extent::{self, Derived, Fixed};
use crate::{Attribute, Element, Form, Kind, Operator, Output, OutputElement, Value};

pub const MOST_NEIGHBOURS: i64 = 128;

pub static K: Attribute = Attribute {
    name: "k",
    doc: "How many neighbours to find for each query.",
    kind: Kind::Int(1..=MOST_NEIGHBOURS),
    default: None,
};

pub static SQUARED: Attribute = Attribute {
    name: "squared",
    doc: "Whether the distances are left squared.",
    kind: Kind::FLAG,
    default: Some(Value::Int(0)),
};

const fn outputs(queries: usize) -> [Output; 2] {
    [
        Output {
            name: "distances",
            doc: "Each query's distances to its neighbours, ascending.",
            element: OutputElement::LikeInput(queries),
        },
        Output {
            name: "indices",
            doc: "Those neighbours.",
            element: OutputElement::Always(Element::Int32),
        },
    ]
}

const K_EACH: &[Extent] = &[B, M, Derived("k", |attributes| attributes.int(&K))];
const THREE_EACH: &[Extent] = &[B, M, Fixed(3)];

pub static KNN: Operator = Operator {
    name: "Knn",
    summary: "The k points nearest to each query, and their distances.",
    definition: "\
Points are ordered by their squared distance, `(dx*dx + dy*dy) + dz*dz` with each step rounded to
float32, and then by index. A point whose squared distance is NaN or infinite is no neighbour. Where
there are fewer than `k` neighbours, the rest have index 0 and an infinite distance.",
    attributes: &[&K, &SQUARED],
    inputs: &[POINTS, QUERIES],
    outputs: &outputs(1),
    forms: &[Form { inputs: &[POINTS_SHAPE, QUERIES_SHAPE], outputs: &[K_EACH, K_EACH] }],
    conflict: |_, _| None,
};

pub static THREE_NN: Operator = Operator {
    name: "ThreeNN",
    summary: "The three points nearest to each query, as in PointNet++.",
    definition: "\
`Knn` with `k` = 3, except that the queries come first, as in every library's `three_nn`. Their
Python functions give plain distances, and their kernels squared ones.",
    attributes: &[&SQUARED],
    inputs: &[QUERIES, POINTS],
    outputs: &outputs(0),
    forms: &[Form { inputs: &[QUERIES_SHAPE, POINTS_SHAPE], outputs: &[THREE_EACH, THREE_EACH] }],
    conflict: |_, _| None,
};
