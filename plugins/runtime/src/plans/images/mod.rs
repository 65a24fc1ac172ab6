//! Launch plans for images and optical flow.

mod correlation;
mod grid_sampler;

use super::Plan;

pub static PLANS: &[&Plan] = &[&grid_sampler::PLAN, &correlation::PLAN];
