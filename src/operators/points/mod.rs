//! Operators for point clouds.

pub mod three_interpolate;

use super::Implementation;

pub static IMPLEMENTATIONS: &[&Implementation] = &[&three_interpolate::IMPLEMENTATION];
