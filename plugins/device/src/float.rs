//! Tensors of numbers that are computed in float32, however they are stored.

#![expect(
    unsafe_op_in_unsafe_fn,
    reason = "each body is the one access that its function documents"
)]

use crate::global::{Global, Word, load_read_only};
use crate::ptx;

impl<T: Float> Global<T> {
    /// Loads an element of an input, through the read-only cache.
    ///
    /// # Safety
    /// The element exists, and nothing writes it while the kernel runs.
    #[inline(always)]
    pub unsafe fn read(self) -> f32 {
        T::read(self)
    }

    /// # Safety
    /// Either `index` is negative, which gives 0, or that element may be [read](Self::read).
    #[inline(always)]
    pub unsafe fn read_or_zero(self, index: i32) -> f32 {
        T::read_or_zero(self, index)
    }

    /// Rounds `value` to `T`, and stores it.
    ///
    /// # Safety
    /// The element exists, and no other thread touches it.
    #[inline(always)]
    pub unsafe fn write(self, value: f32) {
        T::write(self, value);
    }

    /// Writes without a branch, so that the warp stays together.
    ///
    /// # Safety
    /// If `is_wanted`, as for [`Self::write`].
    #[inline(always)]
    pub unsafe fn write_if(self, is_wanted: bool, value: f32) {
        T::write_if(self, is_wanted, value);
    }
}

/// `f32` or [`Half`]. Kernels call the methods of [`Global`] that have the same names.
#[expect(clippy::missing_safety_doc, reason = "it is on those methods")]
pub trait Float: Word {
    unsafe fn read(from: Global<Self>) -> f32;
    unsafe fn read_or_zero(array: Global<Self>, index: i32) -> f32;
    unsafe fn write(to: Global<Self>, value: f32);
    unsafe fn write_if(to: Global<Self>, is_wanted: bool, value: f32);
}

/// From an `if`, LLVM makes a branch and a 64-bit addition. This assembles to one multiply-add
/// and one predicated load.
macro_rules! load_or_zero {
    ($type:ty, $bits:literal, $class:ident, $array:expr, $index:expr) => {{
        let value: $type;
        ptx!(
            "{{ .reg .pred %present;",
            "setp.ge.s32 %present, {index}, 0;",
            "mad.wide.s32 {address}, {index}, {bytes}, {array};",
            "mov.b{bits} {value}, 0;",
            "@%present ld.global.nc.b{bits} {value}, [{address}]; }}",
            value = out($class) value,
            address = out(reg64) _,
            array = in(reg64) $array.address(),
            index = in(reg32) $index,
            bits = const $bits,
            bytes = const $bits / 8,
            options(pure, readonly, nostack),
        );
        value
    }};
}

impl Float for f32 {
    #[inline(always)]
    unsafe fn read(from: Global<Self>) -> f32 {
        load_read_only!(f32, "f32", reg32, from)
    }

    #[inline(always)]
    unsafe fn read_or_zero(array: Global<Self>, index: i32) -> f32 {
        load_or_zero!(f32, 32, reg32, array, index)
    }

    #[inline(always)]
    unsafe fn write(to: Global<Self>, value: f32) {
        ptx!("st.global.f32 [{}], {};", in(reg64) to.address(), in(reg32) value, options(nostack));
    }

    #[inline(always)]
    unsafe fn write_if(to: Global<Self>, is_wanted: bool, value: f32) {
        ptx!(
            "{{ .reg .pred %wanted; setp.ne.u32 %wanted, {}, 0;",
            "@%wanted st.global.f32 [{}], {}; }}",
            in(reg32) u32::from(is_wanted),
            in(reg64) to.address(),
            in(reg32) value,
            options(nostack),
        );
    }
}

/// The bits of an IEEE float16.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Half(pub u16);

impl Half {
    #[inline(always)]
    fn widen(self) -> f32 {
        let value;
        // SAFETY: a conversion between registers, defined for every operand.
        unsafe {
            ptx!(
                "cvt.f32.f16 {}, {};",
                out(reg32) value,
                in(reg16) self.0,
                options(pure, nomem, nostack),
            );
        }
        value
    }
}

impl Word for Half {
    #[inline(always)]
    unsafe fn load(from: Global<Self>) -> Self {
        Self(from.cast().load())
    }

    #[inline(always)]
    unsafe fn store(self, to: Global<Self>) {
        to.cast().store(self.0);
    }
}

impl Float for Half {
    #[inline(always)]
    unsafe fn read(from: Global<Self>) -> f32 {
        Self(load_read_only!(u16, "b16", reg16, from)).widen()
    }

    #[inline(always)]
    unsafe fn read_or_zero(array: Global<Self>, index: i32) -> f32 {
        Self(load_or_zero!(u16, 16, reg16, array, index)).widen()
    }

    #[inline(always)]
    unsafe fn write(to: Global<Self>, value: f32) {
        ptx!(
            "cvt.rn.f16.f32 {bits}, {value};",
            "st.global.b16 [{address}], {bits};",
            bits = out(reg16) _,
            value = in(reg32) value,
            address = in(reg64) to.address(),
            options(nostack),
        );
    }

    #[inline(always)]
    unsafe fn write_if(to: Global<Self>, is_wanted: bool, value: f32) {
        ptx!(
            "{{ .reg .pred %wanted; setp.ne.u32 %wanted, {is_wanted}, 0;",
            "cvt.rn.f16.f32 {bits}, {value};",
            "@%wanted st.global.b16 [{address}], {bits}; }}",
            is_wanted = in(reg32) u32::from(is_wanted),
            bits = out(reg16) _,
            value = in(reg32) value,
            address = in(reg64) to.address(),
            options(nostack),
        );
    }
}
