//! A ball query that also gives where each hit lies, as seen from its query.

mod kernel;
mod launch;

use trtmend_sdk::contract::Extent::{self, Fixed};
use trtmend_sdk::contract::{Contract, Form, Output};
use trtmend_sdk::{Builder, Expr, Operands, Operator};

use crate::ball_query::{self, INDICES, S, Settings};
use crate::common::features::features_at;
use crate::common::points::{B, M, POINTS, POINTS_SHAPE, QUERIES, QUERIES_SHAPE};
use crate::common::query_chunks::EVERY_PAIR;
use crate::common::{NAMESPACE, tree};

pub static OPERATOR: Operator =
    Operator::new(CONTRACT, fallback).plan(launch::PLAN).cost(EVERY_PAIR).known_as(KNOWN_AS);

const KNOWN_AS: &str =
    "the search and the centring of `QueryAndGroup` in pointnet2_ops, OpenPCDet and mmcv";

const RESULTS: &[&[Extent]] = &[&[B, M, S], &[B, Fixed(3), M, S]];

const CONTRACT: Contract = Contract {
    namespace: NAMESPACE,
    name: "BallGroup",
    summary: "`BallQuery`, with the hits' coordinates grouped and centred, as PointNet++ feeds them to its layers.",
    definition: "\
`indices` is the result of `BallQuery`, and `offsets[b, c, m, s]` is `points[b, indices[b, m, s], c] - queries[b, m, c]`.
An index that is no point's reads a coordinate of 0. The rules `grouped-ball-query` and `shared-tree` write this operator.",
    attributes: Settings::DECLARED,
    conditions: &[],
    inputs: &[POINTS, QUERIES, tree::optional(0)],
    outputs: &[INDICES, Output::like("offsets", "From each query to each of those.", 0)],
    forms: &[Form::new(&[POINTS_SHAPE, QUERIES_SHAPE, &[B]], RESULTS), Form::new(&[POINTS_SHAPE, QUERIES_SHAPE, tree::SHAPE], RESULTS)],
};

fn fallback<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let [points, queries, _] = call.inputs();
    let indices = ball_query::fallback::indices(b, [points, queries], call);
    let offsets =
        features_at(b, points.transpose(&[0, 2, 1]), indices) - queries.float().unsqueeze(&[2]);
    vec![indices, offsets.transpose(&[0, 3, 1, 2]).cast_like(points)]
}
