//! Tensors that carry their type as a flag.
//!
//! That costs one uniform branch, where a kernel for each combination of types would multiply the
//! code. It suits a tensor that a thread reads only once.

#![expect(
    unsafe_op_in_unsafe_fn,
    reason = "each body makes the accesses that its function documents"
)]

use core::array;

use crate::float::{Float, Half};
use crate::global::{Global, load_read_only};

/// An array of float32 or float16.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Floats {
    start: Global<()>,
    is_half: bool,
}

/// An array of int32 or int64.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Indices {
    start: Global<()>,
    is_wide: bool,
}

macro_rules! tagging {
    ($($type:ty => $tagged:ident { $flag:ident: $value:literal };)*) => {$(
        impl From<Global<$type>> for $tagged {
            fn from(start: Global<$type>) -> Self {
                Self { start: start.cast(), $flag: $value }
            }
        }
    )*};
}

tagging! {
    f32 => Floats { is_half: false };
    Half => Floats { is_half: true };
    i32 => Indices { is_wide: false };
    i64 => Indices { is_wide: true };
}

impl Floats {
    #[inline(always)]
    pub fn is_half(self) -> bool {
        self.is_half
    }

    /// The array as `T`, which must be its type before it is accessed.
    #[inline(always)]
    pub fn cast<T: Float>(self) -> Global<T> {
        self.start.cast()
    }

    /// These rows share one branch on the type, so that their loads are in flight together.
    ///
    /// # Safety
    /// This is an input of `N` columns that has these rows.
    #[inline(always)]
    pub unsafe fn rows<const N: usize, const R: usize>(self, rows: [u32; R]) -> [[f32; N]; R] {
        if self.is_half {
            load_rows(self.cast::<Half>(), rows, |it| it.read())
        } else {
            load_rows(self.cast::<f32>(), rows, |it| it.read())
        }
    }

    /// # Safety
    /// This is an input of `N` columns that has this row.
    #[inline(always)]
    pub unsafe fn row<const N: usize>(self, row: u32) -> [f32; N] {
        self.rows([row])[0]
    }

    /// # Safety
    /// This is an input that has this element.
    #[inline(always)]
    pub unsafe fn read(self, index: u32) -> f32 {
        self.row::<1>(index)[0]
    }

    /// # Safety
    /// The element exists, and no other thread touches it.
    #[inline(always)]
    pub unsafe fn write(self, index: u64, value: f32) {
        if self.is_half {
            self.cast::<Half>().at(index).write(value);
        } else {
            self.cast::<f32>().at(index).write(value);
        }
    }

    /// # Safety
    /// If `is_wanted`, as for [`Self::write`].
    #[inline(always)]
    pub unsafe fn write_if(self, is_wanted: bool, index: u64, value: f32) {
        self.cast::<Half>().at(index).write_if(is_wanted & self.is_half, value);
        self.cast::<f32>().at(index).write_if(is_wanted & !self.is_half, value);
    }
}

impl Indices {
    /// Each index as `narrow` makes it.
    ///
    /// # Safety
    /// This is an input of `N` columns that has these rows.
    #[inline(always)]
    pub unsafe fn rows<T, const N: usize, const R: usize>(
        self,
        rows: [u32; R],
        narrow: impl Fn(i64) -> T,
    ) -> [[T; N]; R] {
        if self.is_wide {
            let load = |it: Global<i64>| narrow(load_read_only!(i64, "s64", reg64, it));
            load_rows(self.start.cast(), rows, load)
        } else {
            let load = |it: Global<i32>| narrow(load_read_only!(i32, "s32", reg32, it).into());
            load_rows(self.start.cast(), rows, load)
        }
    }

    /// # Safety
    /// The element exists, and has been written.
    #[inline(always)]
    pub unsafe fn load(self, index: u64) -> i64 {
        if self.is_wide {
            self.start.cast::<i64>().at(index).load()
        } else {
            self.start.cast::<i32>().at(index).load().into()
        }
    }
}

/// Calls `load` on each element in some rows of a matrix of `N` columns.
#[inline(always)]
fn load_rows<E, T, const N: usize, const R: usize>(
    matrix: Global<E>,
    rows: [u32; R],
    load: impl Fn(Global<E>) -> T,
) -> [[T; N]; R] {
    array::from_fn(|row| {
        let first = matrix.at(u64::from(rows[row]) * N as u64);
        array::from_fn(|column| load(first.at(column as u64)))
    })
}
