use trtmend_sdk::{Builder, Expr, Operands};

use super::Settings;
use crate::knn::fallback::nearest;

pub fn write<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let [queries, points] = call.inputs();
    let Settings { squared } = call.attributes();
    nearest(b, [points, queries], true, b.ints(&[3]), squared)
}
