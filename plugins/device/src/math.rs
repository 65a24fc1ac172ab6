//! The arithmetic of `f32` that stable `core` lacks.

use crate::instruction::intrinsics;
use crate::ptx;

intrinsics! {
    /// `a * b + c`, rounded once. The operators are never fused.
    pub fn mul_add(a: f32, b: f32, c: f32) -> f32 {
        core::f32::math::mul_add(a, b, c)
    }

    pub fn floor(value: f32) -> f32 {
        core::f32::math::floor(value)
    }

    pub fn round_ties_even(value: f32) -> f32 {
        core::f32::math::round_ties_even(value)
    }

    pub fn sqrt(value: f32) -> f32 {
        core::f32::math::sqrt(value)
    }
}

/// Rounds a value within the range of `i32` towards zero. That is one instruction, and `as` four.
#[inline(always)]
pub fn truncate(value: f32) -> i32 {
    let whole;
    // SAFETY: a conversion between registers, defined for every operand.
    unsafe {
        ptx!(
            "cvt.rzi.s32.f32 {}, {};",
            out(reg32) whole,
            in(reg32) value,
            options(pure, nomem, nostack),
        );
    }
    whole
}

/// `e` to this power, within 1e-5 of its size.
#[inline(always)]
pub fn exp(power: f32) -> f32 {
    let value;
    // SAFETY: arithmetic between registers, defined for every operand.
    unsafe {
        ptx!(
            "ex2.approx.f32 {}, {};",
            out(reg32) value,
            in(reg32) power * core::f32::consts::LOG2_E,
            options(pure, nomem, nostack),
        );
    }
    value
}

/// The sine and the cosine, within 2e-7 for angles up to 10^4. The GPU's own lose digits past pi.
#[inline(always)]
pub fn sin_cos(angle: f32) -> (f32, f32) {
    use core::f32::consts::{FRAC_2_PI, FRAC_PI_2};
    const REST_OF_A_QUARTER: f32 = (core::f64::consts::FRAC_PI_2 - FRAC_PI_2 as f64) as f32;
    let quarters = round_ties_even(angle * FRAC_2_PI);
    let rest = mul_add(-quarters, REST_OF_A_QUARTER, mul_add(-quarters, FRAC_PI_2, angle));
    // Taylor's series, with `rest` no more than an eighth of a turn.
    let series = |first: f32| {
        [6.0, 4.0, 2.0, 0.0].into_iter().fold(1.0, |sum, power: f32| {
            mul_add(rest * rest * sum, -1.0 / ((first + power) * (first + power + 1.0)), 1.0)
        })
    };
    let (sin, cos, quarters) = (rest * series(2.0), series(1.0), truncate(quarters));
    let (sin, cos) = if quarters & 1 == 0 { (sin, cos) } else { (cos, -sin) };
    if quarters & 2 == 0 { (sin, cos) } else { (-sin, -cos) }
}
