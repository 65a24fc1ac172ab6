//! Pooling, resizing and other work on images, in forms that TensorRT rejects or gets wrong.

mod ceil_mode;
mod convolution_offset;
mod dynamic_channels;
mod patches;
mod pooling;
mod resize;
mod window;

use crate::rules::Family;

pub static FAMILY: Family = Family {
    rules: &[
        &pooling::RULE,
        &ceil_mode::RULE,
        &patches::RULE,
        &resize::RULE,
        &convolution_offset::RULE,
        &dynamic_channels::RULE,
    ],
    unrepaired: &[],
};

const POOLS: &[&str] = &["AveragePool", "LpPool", "MaxPool"];
