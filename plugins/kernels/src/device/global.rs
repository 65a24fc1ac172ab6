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

/// Sixteen bytes, aligned to as many.
impl Word for [u32; 4] {
    unsafe fn load(array: Address, index: u64) -> Self {
        let (a, b, c, d);
        // SAFETY: the caller's.
        unsafe {
            asm!(
                "ld.global.v4.u32 {{{}, {}, {}, {}}}, [{}];",
                out(reg32) a,
                out(reg32) b,
                out(reg32) c,
                out(reg32) d,
                in(reg64) array + index * size_of::<Self>() as u64,
                options(pure, readonly, nostack),
            );
        }
        [a, b, c, d]
    }

    unsafe fn store(self, array: Address, index: u64) {
        // SAFETY: the caller's.
        unsafe {
            asm!(
                "st.global.v4.u32 [{}], {{{}, {}, {}, {}}};",
                in(reg64) array + index * size_of::<Self>() as u64,
                in(reg32) self[0],
                in(reg32) self[1],
                in(reg32) self[2],
                in(reg32) self[3],
                options(nostack),
            );
        }
    }
}

/// Word `index` if it `exists`, else 0. Unlike an `if`, this cannot make a warp diverge.
///
/// # Safety
/// If it `exists`, as for [`Word::load`].
pub unsafe fn word_if(exists: bool, array: Address, index: u32) -> u32 {
    let word;
    // SAFETY: the caller's.
    unsafe {
        asm!(
            "{{ .reg .pred %exists; setp.ne.u32 %exists, {exists}, 0;",
            "mov.u32 {word}, 0;",
            "@%exists ld.global.u32 {word}, [{address}]; }}",
            word = out(reg32) word,
            exists = in(reg32) u32::from(exists),
            address = in(reg64) array + 4 * u64::from(index),
            options(pure, readonly, nostack),
        );
    }
    word
}

macro_rules! atomics {
    ($($name:ident($($operand:ident),*): $type:ty, $class:ident = $instruction:literal;)*) => {$(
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
                    out($class) before,
                    in(reg64) array + index * size_of::<$type>() as u64,
                    $($operand = in($class) $operand,)*
                    options(nostack),
                );
            }
            before
        }
    )*};
}

atomics! {
    atomic_add(amount): u32, reg32 = "add.u32";
    atomic_max(other): u32, reg32 = "max.u32";
    atomic_max_u64(other): u64, reg64 = "max.u64";
}
