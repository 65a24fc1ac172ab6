//! Sizes from the device, for releases that take none from there but the count of a NonZero.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Tensor;
use trtmend_ir::infer::FAR;

const MOST_COUNTED: usize = 256;

/// A size is counted as two digits in this base.
const BASE: i64 = 1 << 16;

/// `..count` along `axis`, where `count` is on the device, and is a vector of one element.
pub fn first_of<'b>(input: Expr<'b>, axis: usize, count: Expr<'b>) -> Expr<'b> {
    let kept = input.length(axis).range().less(count).unary("NonZero").squeeze(&[0]);
    input.gather(axis as i64, kept)
}

/// The same integers, as far as 32 bits hold them, but made of lengths. Needs a static shape.
pub fn counted(size: Expr) -> Option<Expr> {
    let (b, fact) = (size.builder, size.fact());
    let dims = fact.dims().filter(|_| fact.element.is_some_and(|it| it.is_index()))?;
    let count = Tensor::volume(&dims).filter(|count| (1..=MOST_COUNTED).contains(count))?;
    let (flat, digits) = (size.long().ravel().clamp(-FAR, FAR), b.ints(&[BASE]).range());
    let as_length = |digit| digits.less(digit).unary("NonZero").shape().element(1);
    let element = |position| {
        let number = flat.element(position);
        let low = number.modulo(BASE);
        (as_length((number - low) / BASE + BASE / 2) - BASE / 2) * BASE + as_length(low)
    };
    let elements: Vec<_> = (0..count).map(element).collect();
    Some(b.concat(&elements).reshape(b.ints(&dims)).cast_like(size))
}
