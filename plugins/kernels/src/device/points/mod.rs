//! GPU code for point clouds.

pub mod ball_query;
mod descent;
pub mod furthest_point_sample;
pub mod group_points;
pub mod nearest;
mod ranking;
mod search;
pub mod three_interpolate;
pub mod tree;

type Point = [f32; 3];

/// Stands in for a point past a cloud's end: no comparison holds for a distance to it.
const NOWHERE: Point = [f32::NAN; 3];

/// Not fused, so that it rounds as in the function bodies.
#[inline(always)]
fn squared_distance(a: Point, b: Point) -> f32 {
    let [dx, dy, dz] = [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
    (dx * dx + dy * dy) + dz * dz
}

/// One batch item of a (cloud, point, 3) input.
#[derive(Clone, Copy)]
struct Cloud {
    rows: crate::Floats,
    first_row: u32,
    length: u32,
}

impl Cloud {
    /// # Safety
    /// `rows` is an input that has this cloud, and fewer than 2^31 rows.
    #[inline(always)]
    unsafe fn new(rows: crate::Floats, number: u32, length: u32) -> Self {
        Self { rows, first_row: number * length, length }
    }

    #[inline(always)]
    fn point(self, index: u32) -> Point {
        // SAFETY: the row is within the cloud.
        if index < self.length { unsafe { self.rows.row(self.first_row + index) } } else { NOWHERE }
    }

    /// As `point`, with all the loads in flight at once.
    ///
    /// # Safety
    /// The cloud is not empty.
    #[inline(always)]
    unsafe fn points<const N: usize>(self, indices: [u32; N]) -> [Point; N] {
        let rows = indices.map(|index| self.first_row + index.min(self.length - 1));
        // SAFETY: the rows are within the cloud.
        let points = unsafe { self.rows.rows(rows) };
        core::array::from_fn(|j| if indices[j] < self.length { points[j] } else { NOWHERE })
    }

    #[inline(always)]
    fn entry(self, index: u32) -> tree::Entry {
        tree::Entry { point: self.point(index), index }
    }
}
