//! Reads the sizes that PyTorch extensions export as attributes.

use trtmend_contract::LARGEST_INT;
use trtmend_ir::infer::InferredNode;

use crate::engine::{NoPatch, declined};

/// An attribute that is one size.
pub fn integer(node: &InferredNode, name: &str) -> Result<i64, NoPatch> {
    match sizes(node, name)[..] {
        [value] => Ok(value),
        _ => Err(unreadable(name, "one integer")),
    }
}

/// An attribute that gives the height's and the width's size, or one for both.
pub fn pair(node: &InferredNode, name: &str) -> Result<[i64; 2], NoPatch> {
    match sizes(node, name)[..] {
        [both] => Ok([both; 2]),
        [height, width] => Ok([height, width]),
        _ => Err(unreadable(name, "one or two integers")),
    }
}

/// The attribute's integers. There are none unless all are small enough to compute with.
pub fn sizes(node: &InferredNode, name: &str) -> Vec<i64> {
    let values = node.int(name).map(|it| vec![it]).or_else(|| Some(node.ints(name)?.to_vec()));
    values.filter(|values| values.iter().all(|&it| is_size(it))).unwrap_or_default()
}

pub fn is_size(value: i64) -> bool {
    (0..=LARGEST_INT).contains(&value)
}

pub fn unreadable(name: &str, expected: &str) -> NoPatch {
    declined(
        format!("its `{name}` is missing or not valid"),
        format!("Export `{name}` as {expected}, from 0 to 2^31 - 1."),
    )
}
