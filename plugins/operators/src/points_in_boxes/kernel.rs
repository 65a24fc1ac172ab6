use core::num::NonZeroU32;

use trtmend_device::math::sin_cos;
use trtmend_device::{Floats, Global, Kernel, kernel, thread_x};

use crate::common::boxes::kernel::LARGEST_ANGLE;

trtmend_device::module!();

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub points: Floats,
    pub boxes: Floats,
    pub indices: Global<u32>,
    /// The points of all items, and of one.
    pub total: u32,
    pub length: NonZeroU32,
    pub boxes_per_item: u32,
    pub margin: f32,
}

pub const FIND: Kernel<Parameters> = kernel!(points_in_boxes(Parameters) = find);

/// A thread has one point. It turns the point only for a box that is near enough to hold it.
#[inline(always)]
unsafe fn find(p: &Parameters) {
    if thread_x() >= p.total {
        return;
    }
    let (first_box, mut found) = (thread_x() / p.length * p.boxes_per_item, u32::MAX);
    // SAFETY: the point exists, and so do its item's boxes.
    unsafe {
        let own: [f32; 3] = p.points.row(thread_x());
        for number in 0..p.boxes_per_item {
            let [x, y, z, dx, dy, dz, heading] = p.boxes.row(first_box + number);
            let (x, y, dx, dy) = (own[0] - x, own[1] - y, dx * 0.5 + p.margin, dy * 0.5 + p.margin);
            let is_near = ((own[2] - z).abs() <= dz * 0.5) & (x.abs().max(y.abs()) <= dx + dy);
            if is_near & (heading.abs() < LARGEST_ANGLE) {
                let (sin, cos) = sin_cos(heading);
                if ((x * cos + y * sin).abs() < dx) & ((y * cos - x * sin).abs() < dy) {
                    found = number;
                    break;
                }
            }
        }
        p.indices.at(thread_x()).store(found);
    }
}
