//! Neighbouring channels, moved by one instruction.

#![expect(
    unsafe_op_in_unsafe_fn,
    reason = "each body is the one access that its function documents"
)]

use core::array;

use crate::float::{Float, Half};
use crate::global::Global;
use crate::ptx;

/// `N` elements that lie together. If there are several, they are sixteen bytes, aligned to as many.
pub trait Channels<const N: usize>: Float {
    /// Run number `index` of the array, through the read-only cache; zeros if `index` is negative.
    ///
    /// # Safety
    /// Unless `index` is negative, that run exists, and nothing writes it while the kernel runs.
    unsafe fn read_run(array: Global<Self>, index: i32) -> [f32; N];

    /// # Safety
    /// That run exists, and no other thread touches it.
    unsafe fn write_run(array: Global<Self>, index: u32, values: [f32; N]);
}

impl<T: Float> Channels<1> for T {
    #[inline(always)]
    unsafe fn read_run(array: Global<Self>, index: i32) -> [f32; 1] {
        [array.read_or_zero(index)]
    }

    #[inline(always)]
    unsafe fn write_run(array: Global<Self>, index: u32, [value]: [f32; 1]) {
        array.at(index).write(value);
    }
}

impl Channels<4> for f32 {
    #[inline(always)]
    unsafe fn read_run(array: Global<Self>, index: i32) -> [f32; 4] {
        words_or_zeros(array.cast(), index).map(f32::from_bits)
    }

    #[inline(always)]
    unsafe fn write_run(array: Global<Self>, index: u32, values: [f32; 4]) {
        array.cast().at(index).store(values.map(f32::to_bits));
    }
}

impl Channels<8> for Half {
    #[inline(always)]
    unsafe fn read_run(array: Global<Self>, index: i32) -> [f32; 8] {
        let pairs = words_or_zeros(array.cast(), index).map(|word| {
            let (low, high): (f32, f32);
            ptx!(
                "{{ .reg .b16 %low, %high; mov.b32 {{%low, %high}}, {word};",
                "cvt.f32.f16 {low}, %low; cvt.f32.f16 {high}, %high; }}",
                low = out(reg32) low,
                high = out(reg32) high,
                word = in(reg32) word,
                options(pure, nomem, nostack),
            );
            [low, high]
        });
        array::from_fn(|at| pairs[at / 2][at % 2])
    }

    #[inline(always)]
    unsafe fn write_run(array: Global<Self>, index: u32, values: [f32; 8]) {
        let words: [u32; 4] = array::from_fn(|at| {
            let word;
            ptx!(
                "{{ .reg .b16 %low, %high; cvt.rn.f16.f32 %low, {low}; cvt.rn.f16.f32 %high, {high};",
                "mov.b32 {word}, {{%low, %high}}; }}",
                word = out(reg32) word,
                low = in(reg32) values[2 * at],
                high = in(reg32) values[2 * at + 1],
                options(pure, nomem, nostack),
            );
            word
        });
        array.cast().at(index).store(words);
    }
}

#[inline(always)]
unsafe fn words_or_zeros(array: Global<[u32; 4]>, index: i32) -> [u32; 4] {
    let (a, b, c, d);
    ptx!(
        "{{ .reg .pred %present; setp.ge.s32 %present, {index}, 0;",
        "mad.wide.s32 {address}, {index}, 16, {array};",
        "mov.b32 {a}, 0; mov.b32 {b}, 0; mov.b32 {c}, 0; mov.b32 {d}, 0;",
        "@%present ld.global.nc.v4.u32 {{{a}, {b}, {c}, {d}}}, [{address}]; }}",
        a = out(reg32) a,
        b = out(reg32) b,
        c = out(reg32) c,
        d = out(reg32) d,
        address = out(reg64) _,
        array = in(reg64) array.address(),
        index = in(reg32) index,
        options(pure, readonly, nostack),
    );
    [a, b, c, d]
}
