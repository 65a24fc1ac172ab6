//! Arrays of plain words in global memory, which a kernel may both read and write.

use core::arch::asm;

use crate::Address;

/// An unsigned integer that one instruction moves.
pub trait Word: Copy {
    /// # Safety
    /// The array has an element `index`, which has been written.
    unsafe fn load(array: Address, index: u64) -> Self;

    /// # Safety
    /// The array has an element `index`, which no other thread touches.
    unsafe fn store(self, array: Address, index: u64);
}

macro_rules! words {
    ($($type:ident in $class:ident),*) => {$(
        impl Word for $type {
            unsafe fn load(array: Address, index: u64) -> Self {

                let value;
                // SAFETY: the caller's.
                unsafe {
                    asm!(
                        concat!("ld.global.", stringify!($type), " {}, [{}];"),
                        out($class) value,
                        in(reg64) array + index * size_of::<Self>() as u64,
                        options(pure, readonly, nostack),
                    );
                }
                value
            }

            unsafe fn store(self, array: Address, index: u64) {
                // SAFETY: the caller's.
                unsafe {
                    asm!(
                        concat!("st.global.", stringify!($type), " [{}], {};"),
                        in(reg64) array + index * size_of::<Self>() as u64,
                        in($class) self,
                        options(nostack),
                    );
                }
            }
        }
    )*};
}

words!(u8 in reg16, u16 in reg16, u32 in reg32, u64 in reg64);

macro_rules! atomics {
    ($($name:ident($($operand:ident),*): $type:ty = $instruction:literal;)*) => {$(
        /// Updates element `index` atomically, and gives what it held.
        ///
        /// # Safety
        /// The array has that element, which has been written and is now only accessed atomically.
        pub unsafe fn $name(array: Address, index: u64, $($operand: $type),*) -> $type {
            let before;
            // SAFETY: the caller's.
            unsafe {
                asm!(
                    concat!("atom.global.", $instruction, " {}, [{}]", $(", {", stringify!($operand), "}",)* ";"),
                    out(reg32) before,
                    in(reg64) array + 4 * index,
                    $($operand = in(reg32) $operand,)*
                    options(nostack),
                );
            }
            before
        }
    )*};
}

atomics! {
    atomic_add(amount): u32 = "add.u32";
    atomic_min(other): u32 = "min.u32";
    atomic_max(other): u32 = "max.u32";
    compare_and_swap(expected, replacement): u32 = "cas.b32";
}
