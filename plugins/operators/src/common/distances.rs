//! What the fallbacks that measure distances have in common.

use trtmend_sdk::{Builder, Expr};

/// The x, y and z of some points, in float32.
pub type Coordinates<'b> = [Expr<'b>; 3];

/// From (B, N, 3) to three of (B, N).
pub fn coordinates<'b>(b: &'b Builder, points: Expr<'b>) -> Coordinates<'b> {
    let points = points.float();
    [0, 1, 2].map(|axis| points.gather(2, b.scalar(axis)))
}

/// Written out, since a ReduceSum may add in any order.
pub fn squared_length([x, y, z]: Coordinates) -> Expr {
    (x * x + y * y) + z * z
}

/// (B, N, D) with `count` more points, infinitely far away. `count` is a vector of one element.
pub fn padded<'b>(b: &'b Builder, points: Expr<'b>, count: Expr<'b>) -> Expr<'b> {
    let shape = b.concat(&[points.length(0), count, points.length(2)]);
    b.join(1, &[points.float(), b.floats(&[f32::INFINITY]).expand(shape)])
}

/// (B, M, N), for points of (B, N) and queries of (B, M).
pub fn squared_distances<'b>(points: Coordinates<'b>, queries: Coordinates<'b>) -> Expr<'b> {
    squared_length([0, 1, 2].map(|it| points[it].unsqueeze(&[1]) - queries[it].unsqueeze(&[2])))
}
