//! Launch plans for point clouds.

mod three_interpolate;

use super::Plan;

pub static PLANS: &[&Plan] = &[&three_interpolate::PLAN];
