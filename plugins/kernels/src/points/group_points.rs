//! The kernels of `GroupPoints`.

use crate::Indices;
use crate::blend::Layout;
use crate::kernel::float_kernels;

/// `indices` holds one value for each of the layout's queries.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub layout: Layout,
    pub indices: Indices,
}

float_kernels!(DIRECT: Parameters = points::group_points::direct
    as group_points_f32, group_points_f16);
float_kernels!(STAGED: Parameters = points::group_points::staged
    as group_points_staged_f32, group_points_staged_f16);
