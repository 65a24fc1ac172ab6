//! Pooling, resizing and other work on images, in forms that TensorRT rejects or gets wrong.

mod ceil_mode;
mod convolution_offset;
mod dynamic_channels;
pub mod patches;
pub mod pooling;
pub mod regions;
pub mod resize;
mod resize_rank;
mod window;

pub use resize_rank::resized_as_image;

use crate::engine::Rule;

pub static RULES: &[&Rule] = &[
    &pooling::RULE,
    &ceil_mode::RULE,
    &patches::RULE,
    &regions::RULE,
    &resize::RULE,
    &convolution_offset::RULE,
    &dynamic_channels::RULE,
];

pub const POOLS: &[&str] = &["AveragePool", "LpPool", "MaxPool"];
