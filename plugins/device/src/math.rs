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
