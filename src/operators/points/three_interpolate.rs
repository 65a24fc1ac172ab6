use crate::builder::{Builder, Expr};
use crate::graph::Element;
use crate::operators::Implementation;

pub static IMPLEMENTATION: Implementation = Implementation {
    contract: &trtmend_ops::points::three_interpolate::OPERATOR,
    body: |b, inputs, _| vec![weighted_sum(b, inputs[0], inputs[1], inputs[2])],
    native: None,
    cost: None,
};

/// For features (B, C, N), and indices and weights (B, M, K): the (B, C, M) sums over K of
/// weight times feature. An index outside the N points reads 0.
pub fn weighted_sum<'b>(
    b: &'b Builder,
    features: Expr<'b>,
    indices: Expr<'b>,
    weights: Expr<'b>,
) -> Expr<'b> {
    let [batch, channels, points] = [0, 1, 2].map(|axis| features.length(axis));

    // One row for each point of each cloud, after a row of zeros. Whole rows need only Gather,
    // which every TensorRT has, and no index for each channel.
    let zeros = b.floats(&[0.0]).expand(b.concat(&[b.ints(&[1]), channels]));
    let rows = b.concat(&[zeros, features.cast(Element::Float).transpose(&[0, 2, 1]).flatten(2)]);
    let first_row = (batch.range() * points + 1).unsqueeze(&[1, 2]);

    let indices = indices.cast(Element::Int64);
    let is_inside = indices.greater(-1).and(indices.less(points));
    let neighbours = rows.gather(0, b.select(is_inside, first_row + indices, 0));
    let sums = (neighbours * weights.cast(Element::Float).unsqueeze(&[3])).sum(2);
    sums.transpose(&[0, 2, 1]).cast_like(features)
}
