//! The kernels of `GridSampler`.

use crate::Floats;
use crate::blend::Layout;
use crate::kernel::float_kernels;

/// What lies outside the input.
#[repr(u64)]
#[derive(Clone, Copy, Debug)]
pub enum Padding {
    Zeros,
    Border,
    Reflection,
}

/// One spatial axis of the input. A grid value `g` is the position `(g + 1) * half_span + low`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Axis {
    /// From 1 to 2^24.
    pub pixels: u32,
    /// The position of the last pixel: `pixels - 1`.
    pub last: f32,
    pub low: f32,
    pub half_span: f32,
}

/// `grid` holds `RANK` values for each of the layout's queries.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters<const RANK: usize> {
    pub layout: Layout,
    pub grid: Floats,
    pub padding: Padding,
    /// In the grid's order: x, y, z. Their pixels multiply to the layout's plane.
    pub axes: [Axis; RANK],
}

float_kernels!(NEAREST_2D: Parameters<2> = images::grid_sampler::nearest_2d
    as grid_nearest_2d_f32, grid_nearest_2d_f16);
float_kernels!(LINEAR_2D: Parameters<2> = images::grid_sampler::linear_2d
    as grid_linear_2d_f32, grid_linear_2d_f16);
float_kernels!(CUBIC_2D: Parameters<2> = images::grid_sampler::cubic_2d
    as grid_cubic_2d_f32, grid_cubic_2d_f16);
float_kernels!(NEAREST_3D: Parameters<3> = images::grid_sampler::nearest_3d
    as grid_nearest_3d_f32, grid_nearest_3d_f16);
float_kernels!(LINEAR_3D: Parameters<3> = images::grid_sampler::linear_3d
    as grid_linear_3d_f32, grid_linear_3d_f16);
