use std::cmp::Reverse;

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Element::Int32;
use trtmend_ir::infer::RESHAPES;
use trtmend_ir::matching::Term;
use trtmend_operators::bev_pool::{OPERATOR, Settings};

use super::call;
use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, Outcome, Patch, Phase, Rule, mine_if};

pub static RULE: Rule = Rule {
    about: About {
        name: "lifted-features",
        grade: Grade::ChangesRounding,
        why: "The product of each pixel's depths and features is the largest tensor of a Lift-Splat-Shoot network.",
        doc: "\
Where a BevPool with weights of 1 reads such a product, it gets the two factors instead. The product must have a
static shape, and may have been reshaped and transposed.",
    },
    // Shapes behind a sequence are known only once that has been rewritten.
    phase: Phase::Translate,
    repairs: &[],
    apply,
};

const MOST_MOVES: usize = 16;

/// Part of an axis, and how far a step along it leads in each of the two factors.
#[derive(Clone, Copy)]
struct Digit {
    length: i64,
    steps: [i64; 2],
}

fn apply(cx: &Context) -> Outcome {
    mine_if(cx.domain == OPERATOR.contract.namespace && cx.op == OPERATOR.contract.name)?;
    Ok(Patch::new(with_factors(cx).ok_or(NotMine)?, "now reads the depths and the features apart"))
}

fn with_factors<'a>(cx: &Context<'a>) -> Option<Vec<Expr<'a>>> {
    let ([ones, product, depths, rows, cells, starts, lengths], b) = (cx.terms()?, cx.b);
    (super::pairs::number(ones)? == 1.0).then_some(())?;
    let (factors, digits) = digits_of(product, MOST_MOVES)?;
    let [of_rows, of_channels] = grouped(digits, &product.fact().dims()?)?.try_into().ok()?;
    let depth = (0..2).find(|&it| of_channels.iter().all(|digit| digit.steps[it] == 0))?;
    let feature = 1 - depth;

    // The features' axes as they lie, and the order that makes rows of channels of them.
    let of_pixels: Vec<_> = of_rows.iter().filter(|it| it.steps[feature] != 0).collect();
    let wanted: Vec<_> = of_pixels.iter().copied().chain(&of_channels).collect();
    let mut lying: Vec<_> = (0..wanted.len()).collect();
    lying.sort_by_key(|&it| Reverse(wanted[it].steps[feature]));
    let order: Vec<_> = (0..wanted.len())
        .map(|it| Some(lying.iter().position(|&other| other == it)? as i64))
        .collect::<Option<_>>()?;
    let shape: Vec<_> = lying.iter().map(|&it| wanted[it].length).collect();
    (of_pixels.len() < of_rows.len() && !of_pixels.is_empty()).then_some(())?;
    let features = factors[feature]
        .expr()
        .reshape(b.ints(&shape))
        .transpose(&order)
        .flatten(of_pixels.len() as i64);

    let (rows, mut size, mut pixel_step) = (rows.expr().long(), 1, 1);
    let (mut weight, mut pixel) = (b.scalar(0), b.scalar(0));
    for digit in of_rows.iter().rev() {
        let own = (rows / size).remainder(digit.length);
        (weight, size) = (weight + own * digit.steps[depth], size * digit.length);
        if digit.steps[feature] != 0 {
            (pixel, pixel_step) = (pixel + own * pixel_step, pixel_step * digit.length);
        }
    }
    let has_weight = depths.expr().long().is_index_within(ones.expr().length(0));
    let weight = b.select(rows.is_index_within(b.scalar(size)).and(has_weight), weight, -1);
    let inputs = [
        factors[depth].expr().ravel(),
        features,
        weight.cast(Int32),
        pixel.cast(Int32),
        cells.expr(),
        starts.expr(),
        lengths.expr(),
    ];
    let name = Settings::NAMES.cell_count;
    call(b, &OPERATOR, &inputs, &[(name, cx.int(name)?.into())])
}

/// The factors of the product whose elements `value` has, and the digits of an element's position in it.
fn digits_of(value: Term, moves: usize) -> Option<([Term; 2], Vec<Digit>)> {
    if let Some(factors) = value.made_by::<2>(&["Mul"]) {
        let shape = value.fact().dims().filter(|it| !it.contains(&0))?;
        let own = [factors[0].fact().dims()?, factors[1].fact().dims()?];
        let digit = |(axis, &length): (usize, &i64)| {
            let step = |own: &Vec<i64>| match (axis + own.len()).checked_sub(shape.len()) {
                Some(axis) if own[axis] > 1 => own[axis + 1..].iter().product(),
                _ => 0,
            };
            (length > 1).then(|| Digit { length, steps: own.each_ref().map(step) })
        };
        return Some((factors, shape.iter().enumerate().filter_map(digit).collect()));
    }
    let [source] = value.made_by(RESHAPES).or_else(|| value.made_by(&["Transpose"]))?;
    let (factors, digits) = digits_of(source, moves.checked_sub(1)?)?;
    let Some(transpose) = value.inferred(&["Transpose"]) else { return Some((factors, digits)) };
    let axes = grouped(digits, &source.fact().dims()?)?;
    let moved =
        transpose.ints("perm")?.iter().map(|&it| axes.get(usize::try_from(it).ok()?).cloned());
    Some((factors, moved.collect::<Option<Vec<_>>>()?.concat()))
}

/// The digits of each axis of `shape`. One that spans two axes is split.
fn grouped(mut digits: Vec<Digit>, shape: &[i64]) -> Option<Vec<Vec<Digit>>> {
    digits.reverse();
    let axis = |&length: &i64| {
        let (mut own, mut left) = (Vec::new(), length);
        while left > 1 {
            let mut digit = digits.pop()?;
            if digit.length > left && digit.length % left == 0 {
                let rest = digit.length / left;
                digits.push(Digit { length: rest, ..digit });
                digit = Digit { length: left, steps: digit.steps.map(|it| it * rest) };
            }
            (left % digit.length == 0).then_some(())?;
            left /= digit.length;
            own.push(digit);
        }
        Some(own)
    };
    shape.iter().map(axis).collect()
}
