//! The four pixels around a position, as [`kernel::corners`] finds them.

pub mod kernel;

use trtmend_sdk::Expr;
use trtmend_sdk::launch::{Result, count_up_to};

pub struct Corner<'b> {
    pub is_inside: Expr<'b>,
    /// An int64.
    pub pixel: Expr<'b>,
    pub weight: Expr<'b>,
}

/// The positions are float32, and the lengths int64.
pub fn corners<'b>([x, y]: [Expr<'b>; 2], [width, height]: [Expr<'b>; 2]) -> [Corner<'b>; 4] {
    let beside = |position: Expr<'b>, length: Expr<'b>| {
        let (b, first) = (position.builder, position.floor());
        [(first, 1.0 - (position - first)), (first + 1.0, position - first)].map(|(at, weight)| {
            let is_inside = at.greater(-0.5).and(at.less(length.float()));
            Corner { is_inside, pixel: b.select(is_inside, at, 0.0).long(), weight }
        })
    };
    let (columns, rows) = (beside(x, width), beside(y, height));
    std::array::from_fn(|corner| {
        let (row, column) = (&rows[corner / 2], &columns[corner % 2]);
        Corner {
            is_inside: row.is_inside.and(column.is_inside),
            pixel: row.pixel * width + column.pixel,
            weight: row.weight * column.weight,
        }
    })
}

/// The width and the height of a tensor of (B, C, H, W).
pub fn sides(shape: &[u64]) -> Result<[u32; 2]> {
    let side =
        |axis: usize| count_up_to(kernel::LONGEST_SIDE, "pixels on one axis", &[shape[axis]]);
    Ok([side(3)?, side(2)?])
}
