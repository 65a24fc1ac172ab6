//! Loads and stores. They are written in PTX because Rust has no way to ask for the global
//! address space or for the read-only cache.

use core::arch::asm;

use crate::{Address, Floats, Indices};

/// Reads a `$type`. The address must hold one, and nothing may write it while the kernel runs.
macro_rules! load_read_only {
    ($type:ty, $suffix:literal, $class:ident, $address:expr) => {{
        let value: $type;
        asm!(
            concat!("ld.global.nc.", $suffix, " {}, [{}];"),
            out($class) value,
            in(reg64) $address,
            options(pure, readonly, nostack),
        );
        value
    }};
}

/// Reads element `$index` of an array of `$type`, or 0 if the index is negative.
///
/// From an `if`, LLVM makes a branch and a 64-bit addition. This assembles to one multiply-add
/// and one predicated load.
macro_rules! load_or_zero {
    ($type:ty, $bits:literal, $class:ident, $array:expr, $index:expr) => {{
        let value: $type;
        asm!(
            "{{ .reg .pred %present;",
            "setp.ge.s32 %present, {index}, 0;",
            "mad.wide.s32 {address}, {index}, {bytes}, {array};",
            "mov.b{bits} {value}, 0;",
            "@%present ld.global.nc.b{bits} {value}, [{address}]; }}",
            value = out($class) value,
            address = out(reg64) _,
            array = in(reg64) $array,
            index = in(reg32) $index,
            bits = const $bits,
            bytes = const $bits / 8,
            options(pure, readonly, nostack),
        );
        value
    }};
}

/// A way of storing numbers that are computed in float32.
pub trait Float {
    const BYTES: u64;

    /// # Safety
    /// `address` holds a `Self`, which nothing writes while the kernel runs.
    unsafe fn load(address: Address) -> f32;

    /// # Safety
    /// Either `index` is negative, which gives 0, or that element may be given to `load`.
    unsafe fn load_or_zero(array: Address, index: i32) -> f32;

    /// # Safety
    /// `address` has room for a `Self`, which no other thread touches.
    unsafe fn store(address: Address, value: f32);

    /// Stores without a branch, so that the warp stays together.
    ///
    /// # Safety
    /// If `is_wanted`, as for `store`.
    unsafe fn store_if(is_wanted: bool, address: Address, value: f32);
}

impl Float for f32 {
    const BYTES: u64 = 4;

    unsafe fn load(address: Address) -> f32 {
        // SAFETY: the caller's.
        unsafe { load_read_only!(f32, "f32", reg32, address) }
    }

    unsafe fn load_or_zero(array: Address, index: i32) -> f32 {
        // SAFETY: the caller's.
        unsafe { load_or_zero!(f32, 32, reg32, array, index) }
    }

    unsafe fn store(address: Address, value: f32) {
        // SAFETY: the caller's.
        unsafe {
            asm!("st.global.f32 [{}], {};", in(reg64) address, in(reg32) value, options(nostack));
        }
    }

    unsafe fn store_if(is_wanted: bool, address: Address, value: f32) {
        // SAFETY: the caller's.
        unsafe {
            asm!(
                "{{ .reg .pred %wanted; setp.ne.u32 %wanted, {}, 0;",
                "@%wanted st.global.f32 [{}], {}; }}",
                in(reg32) u32::from(is_wanted),
                in(reg64) address,
                in(reg32) value,
                options(nostack),
            );
        }
    }
}

/// IEEE float16.
pub struct Half;

impl Half {
    fn widen(bits: u16) -> f32 {
        let value;
        // SAFETY: a conversion between registers, defined for every operand.
        unsafe {
            asm!(
                "cvt.f32.f16 {}, {};",
                out(reg32) value,
                in(reg16) bits,
                options(pure, nomem, nostack),
            );
        }
        value
    }
}

impl Float for Half {
    const BYTES: u64 = 2;

    unsafe fn load(address: Address) -> f32 {
        // SAFETY: the caller's.
        Self::widen(unsafe { load_read_only!(u16, "b16", reg16, address) })
    }

    unsafe fn load_or_zero(array: Address, index: i32) -> f32 {
        // SAFETY: the caller's.
        Self::widen(unsafe { load_or_zero!(u16, 16, reg16, array, index) })
    }

    unsafe fn store(address: Address, value: f32) {
        // SAFETY: the caller's.
        unsafe {
            asm!(
                "cvt.rn.f16.f32 {bits}, {value};",
                "st.global.b16 [{address}], {bits};",
                bits = out(reg16) _,
                value = in(reg32) value,
                address = in(reg64) address,
                options(nostack),
            );
        }
    }

    unsafe fn store_if(is_wanted: bool, address: Address, value: f32) {
        // SAFETY: the caller's.
        unsafe {
            asm!(
                "{{ .reg .pred %wanted; setp.ne.u32 %wanted, {is_wanted}, 0;",
                "cvt.rn.f16.f32 {bits}, {value};",
                "@%wanted st.global.b16 [{address}], {bits}; }}",
                is_wanted = in(reg32) u32::from(is_wanted),
                bits = out(reg16) _,
                value = in(reg32) value,
                address = in(reg64) address,
                options(nostack),
            );
        }
    }
}

/// Calls `load` on each address in some rows of a matrix of `N` columns.
#[inline(always)]
fn load_rows<T, const N: usize, const R: usize>(
    array: Address,
    rows: [u32; R],
    bytes: u64,
    load: impl Fn(Address) -> T,
) -> [[T; N]; R] {
    core::array::from_fn(|row| {
        let first = array + u64::from(rows[row]) * N as u64 * bytes;
        core::array::from_fn(|column| load(first + column as u64 * bytes))
    })
}

// Several rows share one branch on the type, so that their loads are in flight together.
impl Floats {
    /// # Safety
    /// This is an input of `N` columns that has these rows.
    #[inline(always)]
    pub(crate) unsafe fn rows<const N: usize, const R: usize>(
        self,
        rows: [u32; R],
    ) -> [[f32; N]; R] {
        // SAFETY: the caller's.
        unsafe {
            if self.is_half {
                load_rows(self.address, rows, Half::BYTES, |at| Half::load(at))
            } else {
                load_rows(self.address, rows, f32::BYTES, |at| f32::load(at))
            }
        }
    }

    /// # Safety
    /// As for `rows`.
    #[inline(always)]
    pub(crate) unsafe fn row<const N: usize>(self, row: u32) -> [f32; N] {
        // SAFETY: the caller's.
        unsafe { self.rows([row])[0] }
    }
}

impl Indices {
    /// Each index as `narrow` makes it.
    ///
    /// # Safety
    /// This is an input of `N` columns that has these rows.
    #[inline(always)]
    pub(crate) unsafe fn rows<T, const N: usize, const R: usize>(
        self,
        rows: [u32; R],
        narrow: impl Fn(i64) -> T,
    ) -> [[T; N]; R] {
        // SAFETY: the caller's.
        unsafe {
            if self.is_wide {
                load_rows(self.address, rows, 8, |at| {
                    narrow(load_read_only!(i64, "s64", reg64, at))
                })
            } else {
                let load = |at: Address| narrow(load_read_only!(i32, "s32", reg32, at).into());
                load_rows(self.address, rows, 4, load)
            }
        }
    }
}
