use trtmend_ir::builder::{Builder, Expr};

use crate::operators::Implementation;

pub static IMPLEMENTATION: Implementation = Implementation {
    contract: &trtmend_ops::points::group_points::OPERATOR,
    body: |b, inputs, _| vec![group(b, inputs[0], inputs[1])],
    native: None,
    cost: None,
};

fn group<'b>(b: &'b Builder, features: Expr<'b>, indices: Expr<'b>) -> Expr<'b> {
    let groups = indices.shape().part(0, 1, 3);
    let shape = b.concat(&[features.length(0), features.length(1), groups]);
    let taken = features_at(b, features, indices.flatten(1).unsqueeze(&[2]));
    taken.transpose(&[0, 3, 1, 2]).reshape(shape).cast_like(features)
}

/// For features (B, C, N) and indices (B, M, K): (B, M, K, C) in float32. An index outside the N
/// points reads 0.
pub(super) fn features_at<'b>(b: &'b Builder, features: Expr<'b>, indices: Expr<'b>) -> Expr<'b> {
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
