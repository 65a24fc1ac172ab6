use core::num::NonZeroU32;

use trtmend_device::{Floats, Kernel, kernel, thread_x};

use crate::common::boxes::kernel::Rotated;

trtmend_device::module!();

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub first: Floats,
    pub second: Floats,
    pub overlaps: Floats,
    pub pairs: u32,
    pub rows: NonZeroU32,
    pub columns: NonZeroU32,
    pub is_over_union: bool,
    pub is_over_first: bool,
}

pub const OVERLAP: Kernel<Parameters> = kernel!(rotated_iou(Parameters) = overlap);

/// A thread has one pair.
#[inline(always)]
unsafe fn overlap(p: &Parameters) {
    let (row, column) = (thread_x() / p.columns, thread_x() % p.columns);
    if thread_x() >= p.pairs {
        return;
    }
    // SAFETY: the pair exists, and so do both of its boxes.
    let boxes =
        unsafe { [p.first.row(row), p.second.row(row / p.rows * p.columns.get() + column)] };
    let (first, second) = (Rotated::new(boxes[0]), Rotated::new(boxes[1]));
    let overlap =
        if first.may_touch(second.centre, second.reach) { first.overlap(second) } else { 0.0 };
    let whole = match (overlap > 0.0, p.is_over_union, p.is_over_first) {
        (true, true, _) => first.area() + second.area() - overlap,
        (true, _, true) => first.area(),
        _ => 1.0,
    };
    // SAFETY: no other thread has this pair.
    unsafe { p.overlaps.write(thread_x().into(), overlap / whole) };
}
