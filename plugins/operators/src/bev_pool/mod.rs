//! Pools camera features into a view from above.

mod fallback;
mod kernel;
mod launch;

use trtmend_sdk::contract::Extent::{self, Attribute, Named};
use trtmend_sdk::contract::{Contract, Element, Form, Input, LARGEST_INT, Output};
use trtmend_sdk::{Operator, attributes};

use crate::common::NAMESPACE;
use crate::common::points::N;

attributes! {
    pub struct Settings {
        /// How many cells the output has.
        cell_count: i64, in 1..=LARGEST_INT;
    }
}

const C: Extent = Named("C");
const I: Extent = Named("I");

pub static OPERATOR: Operator = Operator::new(CONTRACT, fallback::write)
    .plan(launch::PLAN)
    .cost("the standard operators hold the C channels of all N points")
    .known_as(KNOWN_AS);

const KNOWN_AS: &str =
    "`bev_pool_v2` in BEVDet, `bev_pool` in BEVFusion, and `BEVPoolV2TRT` in BEVFormer_tensorrt";

const CONTRACT: Contract = Contract {
    namespace: NAMESPACE,
    name: "BevPool",
    summary: "Sums features, weighted by depth, over the points in each cell, as BEVDet's `bev_pool_v2` does.",
    definition: "\
Point `n` has the channels `depth[depth_indices[n]] * features[feature_indices[n]]`. Interval `i` has the
`lengths[i]` points from `starts[i]` on, and their sum goes to the cell `cells[starts[i]]`. Other cells are 0.

A point with an index outside its tensor adds nothing, and an interval ends with the last point. An interval is
ignored if it is empty, or if its start or its cell does not exist, so lists may be padded. If several name one
cell, the last wins. Sums are float32, in an order that is left open but is the same in every run.",
    attributes: Settings::DECLARED,
    conditions: &[],
    inputs: &[
        Input::new("depth", "A weight for each pixel and depth.", Element::FLOATS).narrowable(),
        Input::new("features", "C channels for each pixel.", Element::FLOATS).narrowable(),
        Input::new("depth_indices", "The weight of each point.", Element::INDICES),
        Input::new("feature_indices", "The pixel of each point.", Element::INDICES),
        Input::new("cells", "The cell of each point.", Element::INDICES),
        Input::new("starts", "The first point of each interval.", Element::INDICES),
        Input::new("lengths", "How many points each interval has.", Element::INDICES),
    ],
    outputs: &[Output::like("output", "C channels for each cell.", 1)],
    forms: &[Form::new(
        &[&[Named("D")], &[Named("F"), C], &[N], &[N], &[N], &[I], &[I]],
        &[&[Attribute(Settings::NAMES.cell_count), C]],
    )],
};
