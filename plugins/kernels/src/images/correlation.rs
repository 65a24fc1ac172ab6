//! The kernels of `Correlation`.

use core::num::NonZeroU32;

use crate::kernel::float_kernels;
use crate::{Address, Floats};

/// The height or the width. Positions wrap, so one before the input is far beyond it.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub pixels: u32,
    pub outputs: NonZeroU32,
    pub displacements: NonZeroU32,
    pub taps: u32,
    pub stride: u32,
    pub dilation: u32,
    pub displacement_step: u32,
    /// Where the first window starts in `first`.
    pub first_start: u32,
    /// Where it starts in `second`, at the first displacement.
    pub second_start: u32,
}

/// The output and one channel of an input each have fewer than 2^31 elements.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub first: Address,
    pub second: Floats,
    pub output: Address,
    pub output_elements: u32,
    pub channels: u32,
    /// What each sum is multiplied by.
    pub scale: f32,
    /// Height, then width.
    pub axes: [Axis; 2],
}

/// The outputs that one block of a tiled kernel computes, as rows and columns.
pub const TILE: [u32; 2] = [4, 32];

/// How one axis is divided among blocks.
///
/// Outputs that lie `phases` apart are one displacement step apart in the input, so they read the
/// same pixels of `second`. A tile is made of such outputs.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    pub phases: NonZeroU32,
    pub tiles_per_phase: NonZeroU32,
    /// The runs of displacements, each as long as the kernel's span.
    pub runs: NonZeroU32,
}

/// For one tap, inputs of one type, and displacement steps that are `phases` strides.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Tiled {
    pub call: Parameters,
    pub tilings: [Tiling; 2],
}

float_kernels!(GENERAL: Parameters = images::correlation::general
    as correlation_f32, correlation_f16);
// A block has a warp for each displacement of the span.
float_kernels!(SPAN_7: Tiled = images::correlation::span_7
    as correlation_span_7_f32, correlation_span_7_f16);
float_kernels!(SPAN_9: Tiled = images::correlation::span_9
    as correlation_span_9_f32, correlation_span_9_f16);
