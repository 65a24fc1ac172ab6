//! Operators for point clouds.

pub mod three_interpolate;

use crate::Operator;

pub static OPERATORS: &[&Operator] = &[&three_interpolate::OPERATOR];
