//! The sites of a sparse grid, and the window that a convolution slides over it.

pub mod kernel;

use trtmend_sdk::contract::{Element, Input};
use trtmend_sdk::{Builder, Expr};

use self::kernel::{Grid, Window};

pub const COORDINATES: Input = Input::new(
    "coordinates",
    "The active sites: an item of the batch, and three more numbers.",
    Element::INDICES,
);

/// With the limits on the other attributes, this keeps every position that a window reaches in an `i32`.
pub const LONGEST_AXIS: i64 = kernel::BEYOND as i64;
pub const LARGEST_KERNEL: i64 = 15;
pub const LARGEST_STEP: i64 = 64;

/// Declares the attributes of an operator that has a window, with `$own` after the input's grid.
macro_rules! window_attributes {
    ($($own:tt)*) => {
        trtmend_sdk::attributes! {
            pub struct Settings {
                /// The batch size, and the three lengths of the grid that `coordinates` lie in.
                grid: Vec<i64>, in 1..=crate::common::sparse::LONGEST_AXIS, count 4..=4;
                $($own)*
                /// The taps along each axis.
                kernel: Vec<i64>, in 1..=crate::common::sparse::LARGEST_KERNEL, count 3..=3;
                /// Cells from one window to the next.
                stride: Vec<i64> = [1, 1, 1], in 1..=crate::common::sparse::LARGEST_STEP, count 3..=3;
                /// Cells before the grid's first, on each axis.
                padding: Vec<i64> = [0, 0, 0], in 0..=crate::common::sparse::LONGEST_AXIS, count 3..=3;
                /// Cells from one tap to the next.
                dilation: Vec<i64> = [1, 1, 1], in 1..=crate::common::sparse::LARGEST_STEP, count 3..=3;
                /// Whether inputs and outputs change places in the window, as in a transposed or an
                /// inverse layer.
                transposed: bool = false;
            }
        }
    };
}
pub(crate) use window_attributes;

pub fn grid(lengths: &[i64]) -> Grid {
    Grid(std::array::from_fn(|axis| lengths[axis] as i32))
}

pub fn window(lists: [&[i64]; 4]) -> Window {
    let [kernel, stride, padding, dilation] =
        lists.map(|it| std::array::from_fn(|axis| it[axis] as i32));
    Window { kernel, stride, padding, dilation }
}

/// The four columns of (N, 4) as int64. A row with a number outside `0..LONGEST_AXIS` is in item -1.
pub fn columns<'b>(b: &'b Builder, sites: Expr<'b>) -> [Expr<'b>; 4] {
    let columns = [0, 1, 2, 3].map(|it| sites.long().gather(1, b.scalar(it)));
    let is_sound = are_inside(columns, b.ints(&[LONGEST_AXIS; 4]));
    std::array::from_fn(|it| b.select(is_sound, columns[it], if it == 0 { -1 } else { 0 }))
}

pub fn are_inside<'b>(columns: [Expr<'b>; 4], grid: Expr<'b>) -> Expr<'b> {
    let each = (0..4).map(|axis| columns[axis].is_index_within(grid.element(axis)));
    each.reduce(Expr::and).expect("there are four axes")
}

/// The number of each cell, or the number of cells for a place outside the grid.
pub fn cell_numbers<'b>(columns: [Expr<'b>; 4], grid: Expr<'b>) -> Expr<'b> {
    let (b, is_inside) = (grid.builder, are_inside(columns, grid));
    let within = |axis: usize| columns[axis].clamp(0, grid.element(axis) - 1);
    let number = (1..4).fold(within(0), |number, axis| number * grid.element(axis) + within(axis));
    b.select(is_inside, number, cell_count(grid))
}

pub fn cell_count(grid: Expr) -> Expr {
    grid.element(0) * grid.element(1) * grid.element(2) * grid.element(3)
}

/// Every triple below `lengths`, with the last running fastest, as three columns of (count, 1).
pub fn triples(lengths: [Expr; 3]) -> [Expr; 3] {
    let all = (lengths[0] * lengths[1] * lengths[2]).range().unsqueeze(&[1]);
    [
        all / (lengths[1] * lengths[2]),
        (all / lengths[2]).remainder(lengths[1]),
        all.remainder(lengths[2]),
    ]
}
