//! Exact sums of integer products in float32, which skips integers from 2^24 on.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::{Element, Number};

/// The greatest difference of two 8-bit integers.
const LARGEST: i64 = 255;
const EXACT: i64 = 1 << f32::MANTISSA_DIGITS;

/// Into how many digits each factor may be split, the cheapest first.
const SPLITS: [[u32; 2]; 6] = [[1, 1], [2, 1], [2, 2], [4, 2], [4, 4], [8, 8]];

/// For sums of any length that int32 is sure to hold, and nearly twice that.
pub const MOST_TERMS: i64 = 1 << 16;

/// `multiply` of two tensors of such differences, in int32. Each of its sums has at most `terms`
/// terms. If that could pass 2^24, the factors are multiplied digit by digit.
pub fn exact_product<'b>(
    factors: [Expr<'b>; 2],
    terms: i64,
    multiply: impl Fn([Expr<'b>; 2]) -> Expr<'b>,
) -> Expr<'b> {
    let fits = |split: &[u32; 2]| {
        terms.saturating_mul(split.iter().map(|&count| radix(count).min(LARGEST)).product())
            <= EXACT
    };
    let split = SPLITS.into_iter().find(fits).unwrap_or([8, 8]);
    let [left, right] = [0, 1].map(|side| digits(factors[side], split[side]));
    let pairs = left.iter().flat_map(|left| right.iter().map(move |right| (left, right)));
    let products = pairs.map(|(&(left, left_worth), &(right, right_worth))| {
        let sums = multiply([left, right]).cast(Element::Int32);
        match left_worth * right_worth {
            1 => sums,
            worth => sums * sums.literal(worth as f64),
        }
    });
    products.reduce(|total, sums| total + sums).expect("each factor has a digit")
}

fn radix(count: u32) -> i64 {
    1 << (8 / count)
}

/// Each digit and what it is worth. The last has the sign.
fn digits(mut rest: Expr, count: u32) -> Vec<(Expr, i64)> {
    let (radix, mut digits) = (radix(count), Vec::new());
    for place in 0..count - 1 {
        let higher = (rest * (radix as f32).recip()).floor();
        digits.push((rest - higher * radix as f32, radix.pow(place)));
        rest = higher;
    }
    digits.push((rest, radix.pow(count - 1)));
    digits
}

/// How many terms of the greatest size one sum amounts to, for stored weights and one zero point.
/// `output_of` says which output an element belongs to, by its position.
pub fn weighed_terms(
    weights: Expr,
    zero: Option<Expr>,
    outputs: usize,
    output_of: impl Fn(usize) -> usize,
) -> Option<i64> {
    let zeros = zero.map_or(Some(vec![0]), |zero| zero.fact().ints())?;
    let (least, most) = (zeros.iter().min()?, zeros.iter().max()?);
    let (fact, mut totals) = (weights.fact(), vec![0; outputs]);
    for (position, weight) in fact.constant()?.all_numbers()?.enumerate() {
        let Number::Int(weight) = weight else { return None };
        totals[output_of(position)] += (weight - least).abs().max((weight - most).abs());
    }
    Some(totals.into_iter().max()? / LARGEST + 1)
}
