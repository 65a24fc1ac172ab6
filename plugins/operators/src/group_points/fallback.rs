use trtmend_sdk::{Builder, Expr, Operands};

use crate::common::features::features_at;

pub fn write<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let [features, indices] = call.inputs();
    let groups = indices.shape().part(0, 1, 3);
    let shape = b.concat(&[features.length(0), features.length(1), groups]);
    let taken = features_at(b, features, indices.flatten(1).unsqueeze(&[2]));
    vec![taken.transpose(&[0, 3, 1, 2]).reshape(shape).cast_like(features)]
}
