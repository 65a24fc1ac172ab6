//! The nearest neighbours of each query.

pub(crate) mod fallback;
mod kernel;
mod launch;

use trtmend_sdk::contract::Extent::{self, AtLeast, Attribute, Fixed};
use trtmend_sdk::contract::{Contract, Element, Form, Input, Output};
use trtmend_sdk::{Operator, attributes};

use crate::common::NAMESPACE;
use crate::common::points::{B, M, N, QUERIES};
use crate::common::query_chunks::EVERY_PAIR;

pub const MOST_NEIGHBOURS: i64 = 128;

attributes! {
    pub struct Settings {
        /// How many neighbours to find for each query.
        k: i64, in 1..=MOST_NEIGHBOURS;
        /// Whether the distances are left squared.
        squared: bool = false;
    }
}

/// `queries` is the position of that input.
pub(crate) const fn outputs(queries: usize) -> [Output; 2] {
    [
        Output::like("distances", "Each query's distances to its neighbours, ascending.", queries),
        Output::new("indices", "Those neighbours.", Element::Int32),
    ]
}

const D: Extent = AtLeast("D", &Fixed(1));
pub(crate) const K_EACH: &[Extent] = &[B, M, Attribute(Settings::NAMES.k)];

pub static OPERATOR: Operator =
    Operator::new(CONTRACT, fallback::write).plan(launch::PLAN).cost(EVERY_PAIR).known_as(KNOWN_AS);

const KNOWN_AS: &str =
    "`knn` in mmcv, torch_cluster and torch-points-kernels, and `knn_points` in PyTorch3D";

const CONTRACT: Contract = Contract {
    namespace: NAMESPACE,
    name: "Knn",
    summary: "The k points nearest to each query, and their distances.",
    definition: "\
Points are ordered by their squared distance, `(dx*dx + dy*dy) + dz*dz` with each step rounded to
float32, and then by index. A point whose squared distance is NaN or infinite is no neighbour. Where
there are fewer than `k` neighbours, the rest have index 0 and an infinite distance.

With fewer than three coordinates, the missing terms are 0. With more, the order in which the squares
are added is left open, so points within rounding of a tie may change places. Only with three does the
kernel search a large cloud through a tree.",
    attributes: Settings::DECLARED,
    conditions: &[],
    inputs: &[Input::new("points", "The D coordinates of each point.", Element::FLOATS), QUERIES],
    outputs: &outputs(1),
    forms: &[Form::new(&[&[B, N, D], &[B, M, D]], &[K_EACH, K_EACH])],
};
