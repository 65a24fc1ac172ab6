//! The parts of the contracts for point clouds.

use trtmend_sdk::contract::Extent::{self, Fixed, Named};
use trtmend_sdk::contract::{Element, Input};

pub const B: Extent = Named("B");
pub const C: Extent = Named("C");
pub const M: Extent = Named("M");
pub const N: Extent = Named("N");

pub const POINTS: Input = Input::new("points", "The x, y and z of each point.", Element::FLOATS);
pub const POINTS_SHAPE: &[Extent] = &[B, N, Fixed(3)];

pub const QUERIES: Input = Input::new("queries", "The places to search around.", Element::FLOATS);
pub const QUERIES_SHAPE: &[Extent] = &[B, M, Fixed(3)];

pub const FEATURES: Input =
    Input::new("features", "The features of N points.", Element::FLOATS).narrowable();
