//! Reads the features of chosen points.

use trtmend_sdk::{Builder, Expr};

/// For features (B, C, N) and indices (B, M, K): (B, M, K, C) in float32. An index outside the N
/// points reads 0.
pub fn features_at<'b>(b: &'b Builder, features: Expr<'b>, indices: Expr<'b>) -> Expr<'b> {
    let [batch, channels, points] = [0, 1, 2].map(|axis| features.length(axis));

    // One row for each point of each cloud, after a row of zeros. Whole rows need only Gather,
    // which every TensorRT has, and no index for each channel.
    let zeros = b.floats(&[0.0]).expand(b.concat(&[b.ints(&[1]), channels]));
    let rows = b.concat(&[zeros, features.float().transpose(&[0, 2, 1]).flatten(2)]);
    let first_row = (batch.range() * points + 1).unsqueeze(&[1, 2]);

    let indices = indices.long();
    let is_inside = indices.is_index_within(points);
    rows.gather(0, b.select(is_inside, first_row + indices, 0))
}

/// For features (B, C, N), and indices and weights (B, M, K): the (B, C, M) sums over K of
/// weight times feature. An index outside the N points reads 0.
pub fn weighted_sum<'b>(
    b: &'b Builder,
    features: Expr<'b>,
    indices: Expr<'b>,
    weights: Expr<'b>,
) -> Expr<'b> {
    let neighbours = features_at(b, features, indices);
    let sums = (neighbours * weights.float().unsqueeze(&[3])).sum(2);
    sums.transpose(&[0, 2, 1]).cast_like(features)
}
