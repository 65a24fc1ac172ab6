//! Points, and the clouds that they are in.

use trtmend_device::Floats;

pub type Point = [f32; 3];

/// Stands in for a point past a cloud's end: no comparison holds for a distance to it.
pub const NOWHERE: Point = [f32::NAN; 3];

/// Not fused, so that it rounds as in the function bodies.
#[inline(always)]
pub fn squared_distance(a: Point, b: Point) -> f32 {
    let [dx, dy, dz] = [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
    (dx * dx + dy * dy) + dz * dz
}

/// One batch item of a (cloud, point, 3) input.
#[derive(Clone, Copy)]
pub struct Cloud {
    rows: Floats,
    pub first_row: u32,
    pub length: u32,
}

impl Cloud {
    /// # Safety
    /// `rows` is an input that has this cloud, and fewer than 2^31 rows.
    #[inline(always)]
    pub unsafe fn new(rows: Floats, number: u32, length: u32) -> Self {
        Self { rows, first_row: number * length, length }
    }

    #[inline(always)]
    pub fn point(self, index: u32) -> Point {
        // SAFETY: the row is within the cloud.
        if index < self.length { unsafe { self.rows.row(self.first_row + index) } } else { NOWHERE }
    }

    /// As `point`, with all the loads in flight at once.
    ///
    /// # Safety
    /// The cloud is not empty.
    #[inline(always)]
    pub unsafe fn points<const N: usize>(self, indices: [u32; N]) -> [Point; N] {
        let rows = indices.map(|index| self.first_row + index.min(self.length - 1));
        // SAFETY: the rows are within the cloud.
        let points = unsafe { self.rows.rows(rows) };
        core::array::from_fn(|j| if indices[j] < self.length { points[j] } else { NOWHERE })
    }

    #[inline(always)]
    pub fn entry(self, index: u32) -> Entry {
        Entry { point: self.point(index), index }
    }
}

/// A point and its index in the cloud. Padding is nowhere, and has an index past the cloud's end.
#[derive(Clone, Copy)]
pub struct Entry {
    pub point: Point,
    pub index: u32,
}

impl Entry {
    #[inline(always)]
    pub fn from_words([x, y, z, index]: [u32; 4]) -> Self {
        Self { point: [x, y, z].map(f32::from_bits), index }
    }

    #[inline(always)]
    pub fn words(self) -> [u32; 4] {
        let [x, y, z] = self.point.map(f32::to_bits);
        [x, y, z, self.index]
    }
}
