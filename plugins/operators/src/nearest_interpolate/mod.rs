//! PointNet++'s feature propagation, from the search to the weighted sum.

mod kernel;
mod launch;

use trtmend_sdk::contract::{Contract, Form, Output};
use trtmend_sdk::{Builder, Expr, Operands, Operator, attributes};

use crate::common::features::weighted_sum;
use crate::common::points::{B, C, FEATURES, M, N, POINTS, POINTS_SHAPE, QUERIES, QUERIES_SHAPE};
use crate::common::query_chunks::EVERY_PAIR;
use crate::common::{NAMESPACE, tree};
use crate::knn::fallback::nearest;

attributes! {
    pub struct Settings {
        /// What is added to each distance.
        epsilon: f32 = 1e-8, in 0.0..=f32::MAX;
        /// Whether the distances are left squared.
        squared: bool = false;
    }
}

pub static OPERATOR: Operator =
    Operator::new(CONTRACT, fallback).plan(launch::PLAN).cost(EVERY_PAIR).known_as(KNOWN_AS);

const KNOWN_AS: &str = "the first half of `PointnetFPModule` in pointnet2_ops and OpenPCDet";

const CONTRACT: Contract = Contract {
    namespace: NAMESPACE,
    name: "NearestInterpolate",
    summary: "`ThreeNN` and `ThreeInterpolate`, with PointNet++'s weights between them.",
    definition: "\
Each of a query's three neighbours has the weight `1 / (distance + epsilon)`, divided by the sum of those three.
Distances and weights are float32. The rule `interpolated-neighbours` writes this operator.",
    attributes: Settings::DECLARED,
    conditions: &[],
    inputs: &[POINTS, QUERIES, FEATURES, tree::optional(0)],
    outputs: &[Output::like("output", "The features of M queries.", 2)],
    forms: &[
        Form::new(&[POINTS_SHAPE, QUERIES_SHAPE, &[B, C, N], &[B]], &[&[B, C, M]]),
        Form::new(&[POINTS_SHAPE, QUERIES_SHAPE, &[B, C, N], tree::SHAPE], &[&[B, C, M]]),
    ],
};

fn fallback<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let ([points, queries, features, _], Settings { epsilon, squared }) =
        (call.inputs(), call.attributes());
    let found = nearest(b, [points, queries.float()], true, b.ints(&[3]), squared);
    let closeness = (found[0] + epsilon).unary("Reciprocal");
    vec![weighted_sum(b, features, found[1], closeness / closeness.sum(2).unsqueeze(&[2]))]
}
