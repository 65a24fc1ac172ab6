//! What each version of the standard operators brought, from a table that is generated from ONNX.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

/// An opset, the first IR version that goes with it, and the operators that it added.
fn rows() -> impl Iterator<Item = (i64, i64, impl Iterator<Item = &'static str>)> {
    include_str!("opsets.txt").lines().filter_map(|line| {
        let mut words = line.split(' ');
        Some((words.next()?.parse().ok()?, words.next()?.parse().ok()?, words))
    })
}

/// The oldest opset that has `op`; 1 for one that ONNX does not know.
pub fn first_opset(op: &str) -> i64 {
    static ARRIVALS: LazyLock<FxHashMap<&str, i64>> = LazyLock::new(|| {
        rows().flat_map(|(opset, _, ops)| ops.map(move |op| (op, opset))).collect()
    });
    ARRIVALS.get(op).copied().unwrap_or(1)
}

/// The first IR version that goes with an opset.
pub fn first_ir_version(opset: i64) -> i64 {
    rows().take_while(|row| row.0 <= opset).map(|row| row.1).max().unwrap_or_default()
}
