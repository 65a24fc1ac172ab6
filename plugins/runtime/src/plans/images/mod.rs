//! Launch plans for images and optical flow.

mod grid_sampler;

use super::Plan;

pub static PLANS: &[&Plan] = &[&grid_sampler::PLAN];
