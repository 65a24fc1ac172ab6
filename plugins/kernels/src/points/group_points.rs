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

float_kernels!(GROUP: Parameters = points::group_points::group as group_points_f32, group_points_f16);
