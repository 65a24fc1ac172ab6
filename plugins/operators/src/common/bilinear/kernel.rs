//! The four pixels around a position.

use core::array;

use trtmend_device::math::{floor, truncate};

/// Beyond this, a float32 position cannot name every pixel.
pub const LONGEST_SIDE: u32 = 1 << f32::MANTISSA_DIGITS;

#[derive(Clone, Copy)]
pub struct Corner {
    pub is_inside: bool,
    /// Its number in the image, row by row, if it is inside. That wraps in an image of 2^32 pixels.
    pub pixel: u32,
    pub weight: f32,
}

/// Pixel centres lie at whole positions. No corner of a position that is NaN is inside.
#[inline(always)]
pub fn corners([x, y]: [f32; 2], [width, height]: [u32; 2]) -> [Corner; 4] {
    let beside = |position: f32, length: u32| {
        let first = floor(position);
        // `max` also turns NaN into a place outside.
        let whole = truncate(first.max(-2.0).min(LONGEST_SIDE as f32)).cast_unsigned();
        let (next, fraction) = (whole.wrapping_add(1), position - first);
        [(whole, whole < length, 1.0 - fraction), (next, next < length, fraction)]
    };
    let (columns, rows) = (beside(x, width), beside(y, height));
    array::from_fn(|corner| {
        let (row, column) = (rows[corner / 2], columns[corner % 2]);
        Corner {
            is_inside: row.1 & column.1,
            pixel: row.0.wrapping_mul(width).wrapping_add(column.0),
            weight: row.2 * column.2,
        }
    })
}
