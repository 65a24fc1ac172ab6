use trtmend_sdk::{Builder, Expr, Operands};

use crate::common::features::weighted_sum;

pub fn write<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let [features, indices, weights] = call.inputs();
    vec![weighted_sum(b, features, indices, weights)]
}
