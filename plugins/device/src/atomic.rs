//! Atomic updates of global memory.

#![expect(
    unsafe_op_in_unsafe_fn,
    reason = "each body is the one access that its function documents"
)]

use crate::global::Global;
use crate::ptx;

macro_rules! atomics {
    ($($type:ty, $class:ident: $name:ident($($operand:ident),*) = $instruction:literal;)*) => {$(
        impl Global<$type> {
            #[doc = concat!("`atom.", $instruction, "`, which gives what the element held.")]
            ///
            /// # Safety
            /// The element has been written, and is now only accessed atomically.
            #[inline(always)]
            pub unsafe fn $name(self, $($operand: $type),*) -> $type {
                let before;
                ptx!(
                    concat!("atom.global.", $instruction, " {}, [{}]", $(", {", stringify!($operand), "}",)* ";"),
                    out($class) before,
                    in(reg64) self.address(),
                    $($operand = in($class) $operand,)*
                    options(nostack),
                );
                before
            }
        }
    )*};
}

atomics! {
    u32, reg32: fetch_add(amount) = "add.u32";
    u32, reg32: fetch_max(other) = "max.u32";
    u64, reg64: fetch_max(other) = "max.u64";
    u32, reg32: compare_and_swap(expected, new) = "cas.b32";
}

macro_rules! reductions {
    ($($type:ty: $name:ident = $instruction:literal;)*) => {$(
        impl Global<$type> {
            #[doc = concat!("`red.", $instruction, "`, which does not wait for its result.")]
            ///
            /// # Safety
            /// The element has been written, and is now only accessed atomically.
            #[inline(always)]
            pub unsafe fn $name(self, value: $type) {
                ptx!(
                    concat!("red.global.", $instruction, " [{}], {};"),
                    in(reg64) self.address(),
                    in(reg32) value,
                    options(nostack),
                );
            }
        }
    )*};
}

reductions! {
    f32: reduce_add = "add.f32";
    i32: reduce_max = "max.s32";
    i32: reduce_min = "min.s32";
    u32: reduce_max = "max.u32";
    u32: reduce_min = "min.u32";
}
