//! The kernels of `ThreeInterpolate`.

use crate::blend::Layout;
use crate::kernel::float_kernels;
use crate::{Floats, Indices};

/// `indices` and `weights` hold three values for each of the layout's queries.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub layout: Layout,
    pub indices: Indices,
    pub weights: Floats,
}

float_kernels!(DIRECT: Parameters = points::three_interpolate::direct
    as three_interpolate_f32, three_interpolate_f16);
float_kernels!(STAGED: Parameters = points::three_interpolate::staged
    as three_interpolate_staged_f32, three_interpolate_staged_f16);
