use trtmend_ir::builder::{Builder, Expr};

use super::group_points::features_at;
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
    let neighbours = features_at(b, features, indices);
    let sums = (neighbours * weights.float().unsqueeze(&[3])).sum(2);
    sums.transpose(&[0, 2, 1]).cast_like(features)
}
