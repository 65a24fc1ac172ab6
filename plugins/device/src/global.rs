//! Pointers into global memory. Accesses are written in PTX because Rust has no way to ask for
//! that address space.

#![expect(
    unsafe_op_in_unsafe_fn,
    reason = "each body is the one access that its function documents"
)]

use core::marker::PhantomData;

use crate::ptx;

/// The address of a `T` in the GPU's global memory, usually the first of an array.
#[repr(transparent)]
#[derive(Debug, PartialEq, Eq)]
pub struct Global<T> {
    address: u64,
    element: PhantomData<T>,
}

impl<T> Clone for Global<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Global<T> {}

impl<T> Global<T> {
    pub const NULL: Self = Self::new(0);

    #[inline(always)]
    pub const fn new(address: u64) -> Self {
        Self { address, element: PhantomData }
    }

    #[inline(always)]
    pub const fn address(self) -> u64 {
        self.address
    }

    #[inline(always)]
    pub const fn is_null(self) -> bool {
        self.address == 0
    }

    /// Element `index` of the array that starts here.
    #[inline(always)]
    pub fn at(self, index: impl Into<u64>) -> Self {
        Self::new(self.address + index.into() * size_of::<T>() as u64)
    }

    /// `count` strides further on.
    #[inline(always)]
    pub fn step(self, count: u64, stride: Stride<T>) -> Self {
        Self::new(self.address + count * stride.bytes)
    }

    /// The same bytes as another type, for which they must be aligned before they are accessed.
    #[inline(always)]
    pub const fn cast<U>(self) -> Global<U> {
        Global::new(self.address)
    }
}

/// A distance between elements, scaled to bytes once for a loop that steps by it.
#[derive(Clone, Copy, Debug)]
pub struct Stride<T> {
    bytes: u64,
    element: PhantomData<T>,
}

impl<T> Stride<T> {
    #[inline(always)]
    pub const fn of(elements: u64) -> Self {
        Self { bytes: elements * size_of::<T>() as u64, element: PhantomData }
    }
}

impl<W: Word> Global<W> {
    /// # Safety
    /// The element exists, and has been written.
    #[inline(always)]
    pub unsafe fn load(self) -> W {
        W::load(self)
    }

    /// # Safety
    /// The element exists, and no other thread touches it.
    #[inline(always)]
    pub unsafe fn store(self, word: W) {
        word.store(self);
    }

    /// Element `index`, or `otherwise` if the array is null.
    ///
    /// # Safety
    /// Unless the array is null, as for [`Self::load`].
    #[inline(always)]
    pub unsafe fn load_or(self, index: u32, otherwise: W) -> W {
        if self.is_null() { otherwise } else { self.at(index).load() }
    }
}

impl Global<u32> {
    /// The word if it `exists`, else 0. Unlike an `if`, this cannot make a warp diverge.
    ///
    /// # Safety
    /// If it `exists`, as for [`Self::load`].
    #[inline(always)]
    pub unsafe fn load_if(self, exists: bool) -> u32 {
        let word;
        ptx!(
            "{{ .reg .pred %exists; setp.ne.u32 %exists, {exists}, 0;",
            "mov.u32 {word}, 0;",
            "@%exists ld.global.u32 {word}, [{address}]; }}",
            word = out(reg32) word,
            exists = in(reg32) u32::from(exists),
            address = in(reg64) self.address,
            options(pure, readonly, nostack),
        );
        word
    }
}

/// A value that one instruction moves, bit for bit.
pub trait Word: Copy {
    /// # Safety
    /// As for [`Global::load`].
    unsafe fn load(from: Global<Self>) -> Self;

    /// # Safety
    /// As for [`Global::store`].
    unsafe fn store(self, to: Global<Self>);
}

macro_rules! words {
    ($($($type:ty),* as $suffix:literal in $class:ident;)*) => {$($(
        impl Word for $type {
            #[inline(always)]
            unsafe fn load(from: Global<Self>) -> Self {
                let word;
                ptx!(
                    concat!("ld.global.", $suffix, " {}, [{}];"),
                    out($class) word,
                    in(reg64) from.address,
                    options(pure, readonly, nostack),
                );
                word
            }

            #[inline(always)]
            unsafe fn store(self, to: Global<Self>) {
                ptx!(
                    concat!("st.global.", $suffix, " [{}], {};"),
                    in(reg64) to.address,
                    in($class) self,
                    options(nostack),
                );
            }
        }
    )*)*};
}

words! {
    u8 as "u8" in reg16;
    u16 as "u16" in reg16;
    u32, i32, f32 as "u32" in reg32;
    u64, i64 as "u64" in reg64;
}

/// Sixteen bytes, aligned to as many.
impl Word for [u32; 4] {
    #[inline(always)]
    unsafe fn load(from: Global<Self>) -> Self {
        let (a, b, c, d);
        ptx!(
            "ld.global.v4.u32 {{{}, {}, {}, {}}}, [{}];",
            out(reg32) a,
            out(reg32) b,
            out(reg32) c,
            out(reg32) d,
            in(reg64) from.address,
            options(pure, readonly, nostack),
        );
        [a, b, c, d]
    }

    #[inline(always)]
    unsafe fn store(self, to: Global<Self>) {
        ptx!(
            "st.global.v4.u32 [{}], {{{}, {}, {}, {}}};",
            in(reg64) to.address,
            in(reg32) self[0],
            in(reg32) self[1],
            in(reg32) self[2],
            in(reg32) self[3],
            options(nostack),
        );
    }
}

/// Reads a `$type` through the read-only cache. Nothing may write it while the kernel runs.
macro_rules! load_read_only {
    ($type:ty, $suffix:literal, $class:ident, $from:expr) => {{
        let value: $type;
        $crate::ptx!(
            concat!("ld.global.nc.", $suffix, " {}, [{}];"),
            out($class) value,
            in(reg64) $from.address(),
            options(pure, readonly, nostack),
        );
        value
    }};
}

pub(crate) use load_read_only;
