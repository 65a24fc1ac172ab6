//! Operators for point clouds.

pub mod ball_query;
pub mod furthest_point_sample;
pub mod group_points;
pub mod nearest;
pub mod three_interpolate;

use crate::Extent::{self, Fixed, Named};
use crate::{Element, Input, Operator};

pub static OPERATORS: &[&Operator] = &[
    &furthest_point_sample::OPERATOR,
    &ball_query::OPERATOR,
    &nearest::KNN,
    &nearest::THREE_NN,
    &group_points::OPERATOR,
    &three_interpolate::OPERATOR,
];

const B: Extent = Named("B");
const C: Extent = Named("C");
const M: Extent = Named("M");
const N: Extent = Named("N");

const POINTS: Input =
    Input { name: "points", doc: "The x, y and z of each point.", elements: Element::FLOATS };
const POINTS_SHAPE: &[Extent] = &[B, N, Fixed(3)];

const QUERIES: Input =
    Input { name: "queries", doc: "The places to search around.", elements: Element::FLOATS };
const QUERIES_SHAPE: &[Extent] = &[B, M, Fixed(3)];

const FEATURES: Input =
    Input { name: "features", doc: "The features of N points.", elements: Element::FLOATS };
